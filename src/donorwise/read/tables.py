"""Tables that users type."""

from pathlib import Path

from donorwise.errors import InputError
from donorwise.files import PathLike


def read_words(path: PathLike) -> list[str]:
    try:
        return Path(path).read_text(encoding="utf-8-sig").replace(",", " ").replace(";", " ").replace('"', " ").split()
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
