"""Strict schemas for what users type, with mistakes worded for them."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from tuner.errors import suggest

Location = tuple[str | int, ...]


class Mistake(Exception):
    """Something wrong in a document. `message` continues a sentence that starts with the key."""

    def __init__(self, location: Location, message: str) -> None:
        super().__init__(location, message)
        self.location = location
        self.message = message

    def under(self, *parents: str | int) -> "Mistake":
        return Mistake((*parents, *self.location), self.message)


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}.")
    return value


AnyCase = BeforeValidator(lambda value: value.casefold() if isinstance(value, str) else value)
Real = Annotated[
    float, Field(allow_inf_nan=False, gt=-1e15, lt=1e15), BeforeValidator(_not_a_switch)
]
Positive = Annotated[Real, Field(gt=0)]
Whole = Annotated[int, BeforeValidator(_not_a_switch)]
Text = Annotated[str, Field(min_length=1, max_length=1000, coerce_numbers_to_str=True)]
LENIENT = ConfigDict(extra="ignore")  # of whatever other tools, or later versions, add


class Schema(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def read(cls, value: object, location: Location = ()) -> Self:
        """`value` as this schema. Raises `Mistake` for the first thing wrong with it."""
        try:
            return cls.model_validate(value)
        except ValidationError as failure:
            # A misspelt key also leaves one missing, and is the more useful thing to report.
            error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise Mistake((*location, *error["loc"]), cls._explain(error)) from None

    @classmethod
    def _explain(cls, error: ErrorDetails) -> str:
        context: dict[str, Any] = error.get("ctx", {})
        given = shown(error["input"])
        match error["type"]:
            case "extra_forbidden" | "invalid_key":
                return f"is not a known key. {suggest(error['loc'][-1], cls.model_fields)}"
            case "missing":
                return "is missing. Add it."
            case "value_error":
                return str(context["error"])
            case "model_type" | "dict_type":
                return f"must be written as `key: value` pairs, not {given}."
            case "list_type":
                return f"must be a list such as [a, b], not {given}."
            case "float_parsing" | "float_type":
                return f"must be a number, not {given}. Write it like 0.5 or 1e-3."
            case "int_parsing" | "int_type" | "int_from_float":
                return f"must be a whole number, not {given}. Write it like 2000 or 1e6."
            case "too_short":
                return f"needs at least {context['min_length']} entries."
            case _:
                return f"{error['msg'].replace('Input should', 'must')}, not {given}."


def shown(value: object) -> str:
    """A user's value, short enough for a message."""
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 60 else f"{text[:59]}…"
