"""Where a study's data comes from."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    ValidationInfo,
    model_validator,
)

from donorwise.config.base import Section
from donorwise.errors import choices, listing

# Each reader of a published layout, and the files that it needs.
READERS = {"kang": ("ctrl", "stim", "genes", "cells"), "spinal_cord": ("counts", "annotations", "metadata")}


def existing_file(path: str, info: ValidationInfo) -> str:
    folder = (info.context or {}).get("folder", Path())
    found = (folder / Path(path).expanduser()).resolve()
    if not found.is_file():
        advice = f" Get it from {source}" if (source := (info.data or {}).get("source")) else ""
        raise ValueError(f"there is no file {found}. Paths start from the config file's folder.{advice}")
    return str(found)


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ftp://")):
        raise ValueError(f"{url!r} must start with https://, http:// or ftp://.")
    return url


Url = Annotated[str, AfterValidator(_web_address)]


class Simulation(Section):
    """A simulated study: see `donorwise.simulate.study`."""

    donors: int = Field(default=8, ge=2, le=1000)
    paired: bool = True
    cell_types: int = Field(default=2, ge=1, le=50)
    cells: int = Field(default=100, ge=1, le=10_000)
    genes: int = Field(default=2000, ge=50, le=15_000)
    term: str = "GO:0051607"
    planted: NonNegativeInt = 80
    log2fc: float = 1.5
    donor_sd: NonNegativeFloat = 0.25
    sample_sd: NonNegativeFloat = 0.15


class File(Section):
    """A file on disk, or one to download."""

    source: str | None = None  # where to get a `path` that is missing
    path: Annotated[str, AfterValidator(existing_file)] | None = None
    url: Url | None = None
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$")

    @property
    def alternatives(self) -> tuple[str, ...]:
        return ("path", "url")

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(getattr(self, key) is not None for key in self.alternatives) != 1:
            *others, last = (f"`{key}`" for key in self.alternatives)
            raise ValueError(f"give exactly one of {', '.join(others)} and {last}.")
        if self.sha256 and not self.url:
            raise ValueError("`sha256` checks a download: give it with `url`, or remove it.")
        return self


class Data(File):
    simulate: Simulation | None = None
    reader: str | None = None
    files: dict[str, File] = Field(default={})
    layer: str | None = None

    @property
    def alternatives(self) -> tuple[str, ...]:
        return ("path", "url", "simulate", "reader")

    @model_validator(mode="after")
    def _readers_files(self) -> Self:
        if self.reader is not None and self.reader not in READERS:
            raise ValueError(f"unknown reader {self.reader!r}. {choices(self.reader, READERS)}")
        if set(self.files) != set(needed := READERS.get(self.reader or "", ())):
            raise ValueError(
                f"the reader needs the `files` {listing(needed)}." if needed else "`files` needs a `reader`."
            )
        return self
