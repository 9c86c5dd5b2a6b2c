"""Tables that users type or export: any common separator, or Excel, with titles and empty rows."""

import csv
import gzip
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

from donorwise.errors import InputError
from donorwise.limits import MAX_TABLE_BYTES, require_at_most

_SEPARATORS = "\t;,|"
_PROBE_ROWS = 50


class Grid(NamedTuple):
    """Text with no stray spaces. Every row is as long as the header."""

    header: list[str]
    rows: list[list[str]]
    lines: list[int]  # each row's number in the file


def read_grid(path: Path, most: int | None = None) -> Grid:
    """`most` limits the rows that are read."""
    require_at_most(path.stat().st_size, MAX_TABLE_BYTES, f"bytes in {path.name}", "Store so large a table as .h5ad.")
    try:
        found = _excel_rows(path, most) if path.suffix.lower() == ".xlsx" else _text_rows(path, most)
    except (OSError, EOFError, KeyError, BadZipFile, csv.Error) as error:
        raise InputError(f"Can't read the table {path} ({error}). Save it as CSV, TSV or .xlsx.") from None
    filled = [(line, row) for line, row in enumerate(found, start=1) if any(row)]
    width = _usual([sum(map(bool, row)) for _, row in filled[:_PROBE_ROWS]])
    start = next((at for at, (_, row) in enumerate(filled) if not _is_title(row, width)), len(filled))
    if start and width == 2 and _starts_with_data([row for _, row in filled[start:]]):
        start -= 1  # no title, but R's header of a single column
    if len(filled) - start < 2:
        raise InputError(f"{path} holds no table. It needs a header, and a row below that.")
    header = _trimmed(filled[start][1])
    body = [(line, row) for line, row in filled[start + 1 :] if _trimmed(row) != header]
    if (
        path.suffix.lower() != ".xlsx"
        and all(len(row) == len(filled[start][1]) + 1 for _, row in body)
        and any(row[-1] for _, row in body)
    ):
        header = ["", *filled[start][1]]  # R gives its row names no heading
    for line, row in body:
        if len(_trimmed(row)) > len(header):
            raise InputError(
                f"Line {line} of {path} has more fields than its header. "
                "Name each column, and quote text that holds the separator."
            )
    rows = [(row + [""] * len(header))[: len(header)] for _, row in body]
    return Grid(header, rows, [line for line, _ in body])


def read_words(path: Path) -> list[str]:
    return re.findall(r'[^\s,;"]+', _text(path))


def _text(path: Path, most: int | None = None) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as stream:
            return "".join(islice(stream, most))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8', or as .xlsx.") from None


def _text_rows(path: Path, most: int | None) -> list[list[str]]:
    text = _text(path, most)

    def rows(separator: str, n: int | None = None) -> list[list[str]]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        return [[field.strip() for field in row] for row in islice(reader, n)]

    def fit(separator: str) -> int:
        """How many rows it cuts into the same number of fields. A tie goes to the separator that text seldom holds."""
        widths = [len(row) for row in rows(separator, _PROBE_ROWS) if len(row) > 1]
        return widths.count(_usual(widths))

    return rows(max(_SEPARATORS, key=fit))


def _excel_rows(path: Path, most: int | None) -> list[list[str]]:
    """The first sheet that holds a table."""
    import openpyxl

    book, found = openpyxl.load_workbook(path, read_only=True, data_only=True), []
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        sheet.reset_dimensions()
        found = [["" if value is None else str(value).strip() for value in row] for row in islice(sheet.values, most)]
        if sum(sum(map(bool, row)) > 1 for row in found) > 1:
            break
    book.close()
    return found


def _usual(widths: list[int]) -> int:
    return max(Counter(widths).items(), key=lambda item: item[::-1], default=(0, 0))[0]


def _is_title(row: list[str], width: int) -> bool:
    n_filled = sum(map(bool, row))
    return n_filled < width - 1 or (width > 1 and n_filled == 1 and bool(row[0]))


def _starts_with_data(rows: list[list[str]]) -> bool:
    """A heading does not recur among its column's values."""
    return any(row[1:] == rows[0][1:] and row != rows[0] for row in rows)


def _trimmed(row: list[str]) -> list[str]:
    end = len(row)
    while end and not row[end - 1]:
        end -= 1
    return row[:end]
