"""Cell columns from a user's table, joined by id."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from donorwise.config.data import Metadata
from donorwise.errors import InputError, choices, listing
from donorwise.notes import note
from donorwise.read.labels import labels
from donorwise.read.tables import Grid, read_grid

_MISSING = {"", "na", "n/a", "nan", "#n/a", "<na>", "null"}
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)([.,]\d+)?|\.\d+)([eE][+-]?\d+)?")


def as_frame(grid: Grid, path: Path) -> pd.DataFrame:
    """All text. An unnamed column is called `id` if it comes first, and is otherwise left out."""
    table = pd.DataFrame(grid.rows, grid.lines, grid.header, dtype=object)
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    table.columns = [table.columns[0] or "id", *table.columns[1:]]
    table = table.loc[:, table.columns != ""]
    if (repeated := table.columns.duplicated()).any():
        raise InputError(f"{path} has two columns called {table.columns[repeated][0]!r}. Rename one.")
    return table


def typed(text: pd.Series, is_by_cell: bool = False) -> pd.Series:
    """Numbers where all are numbers, and otherwise labels, each in the letter case that it mostly has."""
    values = [value for value in text.unique() if value.lower() not in _MISSING]
    if values and all(map(_NUMBER.fullmatch, values)):
        numbers = {value: float(value.replace(",", ".")) for value in values}
        if any(re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", value) for value in values):
            return text.astype("category")  # a thousands mark or a decimal one: an error names it, if it is used so
        if (
            len(set(numbers.values())) == len({re.sub(r"[.,]0+$", "", value) for value in values})
            and max(map(abs, numbers.values())) < 2**53
        ):
            return text.map(numbers).astype(float)
    if marks := [value for value in text.unique() if value and value.lower() in _MISSING]:
        # Among cells it is how R writes a blank; a donor or a sample may well be called so.
        meaning = "blank" if is_by_cell else "a label; for a blank, write nothing"
        note(f"In {text.name!r}, {listing(marks)} is read as {meaning}.")
        text = text.mask(text.isin(marks), "") if is_by_cell else text
    usual = {value.casefold(): value for value in text.value_counts().index[::-1]}
    is_genotype = any(re.fullmatch(r"(.)/?\1", value) for value in usual)  # AA is not Aa
    if len(usual) < text.nunique() and not is_genotype:
        other = sorted(set(text) - set(usual.values()))
        note(f"In {text.name!r}, {listing(other)} is read as {listing(usual[value.casefold()] for value in other)}.")
        text = text.str.casefold().map(usual)
    return text.astype("category")


def with_metadata(obs: pd.DataFrame, metadata: Metadata) -> pd.DataFrame:
    path = Path(metadata.path)
    table = as_frame(read_grid(path), path)
    keys = _keys(obs, table, metadata.by, path)
    ours, theirs = _matched(obs, table, keys)
    is_known = theirs.isin(ours)
    for name in keys if len(keys) > 1 and not metadata.by and not is_known.all() else ():
        some, own = _matched(obs, table, {name: keys[name]})
        if own.is_unique and (differs := own.isin(some) & ~is_known).any():
            raise InputError(
                f"Line {table.index[differs][0]} of {path} has a {name!r} of the data, but disagrees with it in "
                f"{listing(set(keys) - {name})}. Correct it or, to replace the data's labels, set `by: {name}`."
            )
    wanted = is_known & ~table.duplicated().to_numpy()
    table, theirs = table[wanted], theirs[wanted]
    if not len(table):
        raise InputError(
            f"No id in {listing(keys)} of {path} is the data's, such as {listing(ours[0])}. Check the ids."
        )
    if (repeated := theirs.duplicated(keep=False)).any():
        raise InputError(
            f"Lines {listing(table.index[repeated], 4)} of {path} give one {listing(keys)} different labels. "
            "Keep one row for each, or name the columns that together tell the rows apart as `by`."
        )
    if None in keys.values() and not obs.index.is_unique:
        raise InputError(
            f"Cells of the data share names, so {path} can't be joined by them. Name more columns as `by`."
        )
    row = theirs.get_indexer(ours)
    if (row < 0).any():
        absent = listing(map(" ".join, ours[row < 0].unique()), 6)
        note(f"{path.name} has no row for {(row < 0).sum():,} cells, so its columns are blank there: {absent}.")
    new = [name for name in table if name not in keys]
    if replaced := [name for name in new if name in obs]:
        note(f"{path.name} replaces the data's own {listing(replaced)}.")
    is_by_cell = None in keys.values() or "barcode" in keys.values()
    return obs.assign(**{name: typed(table[name], is_by_cell).array.take(row, allow_fill=True) for name in new})


def _matched(
    obs: pd.DataFrame, table: pd.DataFrame, keys: dict[str, str | None]
) -> tuple[pd.MultiIndex, pd.MultiIndex]:
    """The cells' ids and the rows', spelled alike."""
    ours = pd.MultiIndex.from_arrays([_ids(obs, name) for name in keys.values()])
    theirs = pd.MultiIndex.from_frame(table[list(keys)])
    if not ours.isin(theirs).all() and _folded(ours).nunique() == ours.nunique():
        return _folded(ours), _folded(theirs)
    return ours, theirs


def cell_ids(metadata: Sequence[Metadata]) -> pd.Index:
    """Words among which are the first cells' names, if a table has those."""
    return pd.Index([field for each in metadata for row in read_grid(Path(each.path), 200).rows for field in row])


def _ids(obs: pd.DataFrame, name: str | None) -> np.ndarray:
    return (
        obs.index.to_numpy(object)
        if name is None
        else labels(obs, name, "metadata").add_categories("").fillna("").astype(object)
    )


def _folded(ids: pd.MultiIndex) -> pd.MultiIndex:
    """Without what typing and spreadsheets change: letter case, and a number's leading zeros and empty decimals."""
    levels = (ids.get_level_values(n).str.casefold() for n in range(ids.nlevels))
    return pd.MultiIndex.from_arrays([level.str.replace(r"^0*(\d+)([.,]0*)?$", r"\1", regex=True) for level in levels])


def _keys(obs: pd.DataFrame, table: pd.DataFrame, by: list[str], path: Path) -> dict[str, str | None]:
    """The table's columns to join by, each with the data's column, or None for the cells' names."""
    known = {str(name).casefold(): str(name) for name in obs}
    shared: dict[str, str | None] = {
        name: name if name in obs else known[name.casefold()] for name in table if name.casefold() in known
    }
    for name in by:
        if name not in table:
            raise InputError(f"{path} has no column {name!r} (given as `by`). {choices(name, table)}")
    if by:
        return {name: shared.get(name) for name in by}
    matches = table.apply(lambda values: values.isin(obs.index).sum() * (values.nunique() > len(values) / 2))
    # Cells that are only numbered would match any column of small numbers.
    if matches.max() and not (shared and obs.index[:100].str.isdigit().all()):
        return {matches.idxmax(): None}
    if not shared:
        raise InputError(
            f"{path} has no column of the data's cell names, such as {obs.index[0]!r}, and none called as one of the "
            f"data's: {listing(obs)}. Rename the column of ids."
        )
    return shared
