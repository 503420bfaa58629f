"""A YAML, JSON or TOML file that remembers its lines, so that a mistake can be pointed at."""

import contextlib
import tomllib
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError, YAMLWarning
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from tuner.errors import InputError
from tuner.files import read_text
from tuner.schema import Location, Mistake

_MOST_BYTES = 1_000_000
_MOST_VALUES = 200_000  # with aliases expanded
_MOST_DEPTH = 20


@dataclass(frozen=True)
class Document:
    name: str
    value: object
    lines: dict[Location, int]

    def has(self, location: Location) -> bool:
        value: Any = self.value
        try:
            for part in location:
                value = value[part]
        except (LookupError, TypeError):
            return False
        return value is not None

    def point_at(self, mistake: Mistake) -> str:
        """The mistake as a sentence that names the file, the line and the key."""
        location = mistake.location
        parents = (location[:length] for length in range(len(location), -1, -1))
        line = next((self.lines[parent] for parent in parents if parent in self.lines), None)
        where = self.name if line is None else f"{self.name}, line {line}"
        key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location)
        return f"{where}: {key.removeprefix('.') or 'the content'} {mistake.message}"

    @contextlib.contextmanager
    def pointing_at_mistakes(self) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            raise InputError(self.point_at(mistake)) from None


def read_document(path: Path) -> Document:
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
        # ruamel lets these escape from impossible dates, tags and version directives.
        raise InputError(f"{path} is not valid YAML: {str(error).partition(chr(10))[0]}") from None


def _index(node: Node, location: Location, lines: dict[Location, int]) -> None:
    """Record the line of everything under `node`."""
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
                key.tag = "tag:yaml.org,2002:str"  # a column called 1 or true keeps its name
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
