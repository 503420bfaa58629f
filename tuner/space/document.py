"""Parses a YAML, JSON or TOML file, and remembers its lines so that a mistake can be pointed at.

The code that checks the content raises a `Mistake` with a *location*, which is a path of keys and
positions such as ("problems", 0, "arms"). A `Document` turns that into a message that names the
file and the line. Space files and configurations are both read in this way.
"""

import contextlib
import tomllib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tuner.errors import InputError
from tuner.files import read_text
from tuner.schema import Location, Mistake

_MOST_BYTES = 1_000_000
# Values are counted with YAML's aliases expanded, since through them a tiny file can stand for a
# huge number of values.
_MOST_VALUES = 200_000
_MOST_DEPTH = 20


@dataclass(frozen=True)
class Document:
    """The parsed `value` of a file, with the line number of each location if that is known."""

    name: str
    value: object
    lines: dict[Location, int]

    def point_at(self, mistake: Mistake) -> str:
        """Word the mistake as a sentence that names the file, the line and the key."""
        location = mistake.location
        # A missing key has no line, so the line of the nearest key that encloses it is used.
        parents = (location[:length] for length in range(len(location), -1, -1))
        line = next((self.lines[parent] for parent in parents if parent in self.lines), None)
        where = self.name if line is None else f"{self.name}, line {line}"
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
        return f"{where}: {key.removeprefix('.') or 'the content'} {mistake.message}"

    @contextlib.contextmanager
    def pointing_at_mistakes(self) -> Iterator[None]:
        """Within this block, turn any `Mistake` into an `InputError` that points into the file."""
        try:
            yield
        except Mistake as mistake:
            raise InputError(self.point_at(mistake)) from None


def read_document(path: Path) -> Document:
    """Parse a file as TOML if its name says so, and otherwise as YAML, which includes JSON."""
    text = read_text(path, _MOST_BYTES)
    if path.suffix.casefold() == ".toml":
        try:
            return Document(str(path), tomllib.loads(text), {})
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"{path} is not valid TOML: {error}.") from None
    outline = Document(str(path), None, {(): 1})
    yaml = YAML(typ="safe", pure=True)
    try:
        with warnings.catch_warnings(action="ignore", category=YAMLWarning):
            root = yaml.compose(text)
        if root is None:
            raise InputError(f"{path} is empty.")
        with outline.pointing_at_mistakes():
            _index(root, (), outline.lines)
        return Document(outline.name, yaml.constructor.construct_document(root), outline.lines)
    except InputError:
        raise
    except MarkedYAMLError as error:
        raise InputError(_explain_syntax(path, error)) from None
    except RecursionError:
        raise InputError(f"{path} is nested more than {_MOST_DEPTH} levels deep.") from None
    except (YAMLError, ValueError, LookupError, AssertionError) as error:
        # ruamel raises Python's own errors for an impossible date, tag or version directive.
        raise InputError(f"{path} is not valid YAML: {str(error).partition(chr(10))[0]}") from None


def _index(node: Node, location: Location, lines: dict[Location, int]) -> None:
    """Record the line of everything under `node`, and refuse repeated keys and huge content."""
    if len(location) > _MOST_DEPTH:
        raise Mistake(location[:1], f"is nested more than {_MOST_DEPTH} levels deep.")
    if len(lines) > _MOST_VALUES:
        raise Mistake(location[:1], f"expands to more than {_MOST_VALUES:,} values.")
    if isinstance(node, SequenceNode):
        for position, item in enumerate(node.value):
            lines[(*location, position)] = item.start_mark.line + 1
            _index(item, (*location, position), lines)
    elif isinstance(node, MappingNode):
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise Mistake(
                    location, "has a list or mapping as a key. Remove the extra brackets."
                )
            if key.value != "<<":
                # Every key is read as text, so that a column called 1 or true keeps its name. Only
                # `<<`, with which YAML merges mappings, keeps its meaning.
                key.tag = "tag:yaml.org,2002:str"
            inner = (*location, key.value)
            earlier, lines[inner] = lines.get(inner), key.start_mark.line + 1
            if earlier is not None:
                raise Mistake(inner, f"is given twice, first on line {earlier}. Delete one.")
            _index(value, inner, lines)


def _explain_syntax(path: Path, error: MarkedYAMLError) -> str:
    mark = error.problem_mark or error.context_mark
    start = error.context_mark or mark
    context = f" ({error.context} from line {start.line + 1})" if start.line < mark.line else ""
    return (
        f"{path}, line {mark.line + 1}: this is not valid YAML: {error.problem}{context}. "
        "Indent with spaces, put a space after each colon, and close brackets and quotes."
    )
