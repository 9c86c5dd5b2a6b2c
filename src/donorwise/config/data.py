"""Where a study's data comes from."""

import os
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    model_validator,
)

from donorwise.config.simulation import Simulation
from donorwise.errors import choices, listing
from donorwise.schema import OneOrMore, Section, existing_file

# Each reader of a published layout, and the files that it needs.
READERS = {
    "kang": ("ctrl", "stim", "genes", "cells"),
    "spinal_cord": ("counts", "annotations", "metadata"),
    "lung_atlas": ("subsets",),
}


def _web_address(url: str) -> str:
    if not url.startswith(("http://", "https://", "ftp://")):
        raise ValueError(f"{url!r} must start with https://, http:// or ftp://.")
    return url


Url = Annotated[str, AfterValidator(_web_address)]


class File(Section):
    """A file on disk, or one to download."""

    source: str | None = Field(default=None, description="where to get a missing `path`, for the error message")
    path: Annotated[str, AfterValidator(existing_file)] | None = Field(default=None, description="a file or folder")
    url: Url | None = Field(
        default=None, description="a file to download, with three retries; it is kept only if whole"
    )
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-fA-F]{64}$", description="the download's checksum")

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


class Metadata(Section):
    path: Annotated[str, AfterValidator(existing_file)] = Field(description="a CSV, TSV or Excel table")
    by: OneOrMore[str] = Field(default=[], description="its columns of ids; by default they are looked for")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"path": os.fspath(given)} if isinstance(given, str | os.PathLike) else given


class Reading(Section):
    """How to open the data, whichever way it comes in."""

    layer: str | None = Field(default=None, description="the matrix of raw counts; by default it is looked for")
    metadata: OneOrMore[Metadata] = Field(default=[], description="tables of cell, sample or donor labels to join")


class Data(File, Reading):
    samples: Annotated[str, AfterValidator(existing_file)] | None = Field(default=None, description="a sample sheet")
    simulate: Simulation | None = Field(default=None, description="a simulated study")
    reader: str | None = Field(default=None, description="a published layout: `kang`, `spinal_cord` or `lung_atlas`")
    files: dict[str, File] = Field(default={}, description="the reader's files, by name")

    @property
    def alternatives(self) -> tuple[str, ...]:
        return ("path", "url", "samples", "simulate", "reader")

    @model_validator(mode="after")
    def _readers_files(self) -> Self:
        if self.reader is not None and self.reader not in READERS:
            raise ValueError(f"unknown reader {self.reader!r}. {choices(self.reader, READERS)}")
        if set(self.files) != set(needed := READERS.get(self.reader or "", ())):
            raise ValueError(
                f"the reader needs the `files` {listing(needed)}." if needed else "`files` needs a `reader`."
            )
        return self
