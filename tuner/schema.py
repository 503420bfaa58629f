"""Checks what users write, in space files and in arguments, and explains mistakes plainly.

Each kind of input is described by a subclass of `Schema`, which is a strict pydantic model. The
first thing that is wrong with an input is raised as a `Mistake`. The caller then adds where that
is, such as the file and the line.
"""

from typing import Annotated, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from tuner.errors import suggest

Location = tuple[str | int, ...]
"""A location is the path to a value in a document, such as ("problems", 0, "arms")."""


class Mistake(Exception):
    """A mistake is something wrong at one `location` in a document.

    Its `message` continues a sentence that starts with the key, such as "must be a number, not
    'x'."
    """

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(location, message)
        self.location = location
        self.message = message

    def under(self, *parents: str | int) -> "Mistake":
        """Return the same mistake, located in a larger document in which `parents` lead to it."""
        return Mistake((*parents, *self.location), self.message)


def _not_a_switch(value: object) -> object:
    """Refuse true and false, which pydantic would otherwise take for the numbers 1 and 0."""
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


# These are types for the schemas' fields. `AnyCase` puts a text in lower case before it is checked.
AnyCase = BeforeValidator(lambda value: value.casefold() if isinstance(value, str) else value)
Real = Annotated[
    float, Field(allow_inf_nan=False, gt=-1e15, lt=1e15), BeforeValidator(_not_a_switch)
]
Positive = Annotated[Real, Field(gt=0)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Text = Annotated[str, Field(min_length=1, max_length=1000, coerce_numbers_to_str=True)]
# A schema with this setting accepts unknown keys, which other tools or later releases may add.
LENIENT = ConfigDict(extra="ignore")

# These replace pydantic's messages, by its type of error. The fields in braces are the value that
# was `given`, and whatever pydantic puts into the error's context.
_MESSAGES = {
    "missing": "is missing. Add it.",
    "value_error": "{error}",
    "too_short": "needs at least {min_length} entries.",
    "list_type": "must be a list such as [a, b], not {given}.",
    **dict.fromkeys(
        ["model_type", "dict_type"], "must be written as `key: value` pairs, not {given}."
    ),
    **dict.fromkeys(
        ["float_parsing", "float_type"], "must be a number, not {given}. Write it like 0.5 or 1e-3."
    ),
    **dict.fromkeys(
        ["int_parsing", "int_type", "int_from_float"],
        "must be a whole number, not {given}. Write it like 2000 or 1e6.",
    ),
}


class Schema(BaseModel):
    """A schema is a model that refuses unknown keys, and cannot be changed once it is read."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, value: object, location: Location = ()) -> Self:
        """Return `value` as this schema, or raise a `Mistake` for the first thing wrong with it.

        `location` says where the value lies in its document.
        """
        try:
            return cls.model_validate(value)
        except ValidationError as failure:
            # A misspelt key also leaves one missing, and is the more useful thing to report.
            error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise Mistake((*location, *error["loc"]), cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        """Say what is wrong, in words that can follow the name of the key."""
        given = shown(error["input"])
        if error["type"] in ("extra_forbidden", "invalid_key"):
            return f"is not a known key. {suggest(error['loc'][-1], cls.model_fields)}"
        if message := _MESSAGES.get(error["type"]):
            return message.format(given=given, **error.get("ctx", {}))
        return f"{error['msg'].replace('Input should', 'must')}, not {given}."


def shown(value: object) -> str:
    """Format a user's value for a message, cut short if it is long."""
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"
