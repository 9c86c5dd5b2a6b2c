"""What all parts of the schema share: strict keys, and messages that a user can act on."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, ValidationInfo, model_validator

from donorwise.errors import InputError, choices

T = TypeVar("T")


def _as_list(value: Any) -> Any:
    if hasattr(value, "tolist"):  # a numpy or pandas value
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _as_scalar(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    value = value.isoformat() if isinstance(value, date) else value
    if not isinstance(value, bool | int | float | str):
        raise ValueError(f"a level is a word or a number, not {value!r}")
    return value


def existing_file(path: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path())
    found = (folder / Path(path).expanduser()).resolve()
    if not found.exists():
        advice = f" Get it from {source}" if (source := (info.data or {}).get("source")) else ""
        raise ValueError(f"there is no file {found}. Paths start from the config file's folder.{advice}")
    return str(found)


def folder_names(entries: dict[str, Any]) -> dict[str, Any]:
    for name in entries:
        if not re.fullmatch(r"\w([\w .+-]{0,98}[\w+-])?", name):
            raise ValueError(
                f"{name!r} will name a folder: use up to 100 letters, digits, spaces and _ . + -, "
                "starting with a letter or digit."
            )
    if len({name.casefold() for name in entries}) < len(entries):
        raise ValueError("two names differ only in letter case, so their folders can clash. Rename one.")
    return entries


OneOrMore = Annotated[list[T], BeforeValidator(_as_list)]
# A level keeps the type that YAML gave it, so that the match with the data can undo the retyping.
Level = Annotated[bool | int | float | str, BeforeValidator(_as_scalar)]


class Section(BaseModel):
    """A mapping of the config. A key left empty takes its default."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError(f"expected `key: value` pairs, but found {given!r}")
        for key in given:
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {choices(key, cls.model_fields)}")
        return {key: value for key, value in given.items() if value is not None}

    @classmethod
    def parse(cls, given: Any, where: str = "", **context: Any) -> Self:
        """Validate `given`, or raise an `InputError` about its first fault."""
        try:
            return cls.model_validate(given, context=context)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(str(key) for key in (where, *fault["loc"]) if key not in ("", "[key]"))
            if fault["type"] == "missing":
                problem = "this key is required; add it"
            elif fault["type"] == "value_error":
                problem = str(fault["ctx"]["error"])
            else:
                problem = f"{fault['msg']}, but it is {fault['input']!r}"
            raise InputError(f"{place}: {problem}" if place else problem) from None
