"""From a published layout to an .h5ad file."""

from collections.abc import Mapping
from importlib import import_module
from zipfile import BadZipFile

from donorwise.errors import InputError
from donorwise.files import PathLike, atomic


def convert(reader: str, files: Mapping[str, str], path: PathLike) -> None:
    try:
        adata = import_module(f"donorwise.read.published.{reader}").read(files)
    except (OSError, EOFError, KeyError, ValueError, BadZipFile) as error:
        raise InputError(
            f"The `files` are not in the layout that the reader {reader!r} knows: {error}. "
            "Check each against docs/glimes.md."
        ) from None
    with atomic(path) as scratch:
        adata.write_h5ad(scratch)
