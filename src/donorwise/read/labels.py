"""Cell columns as text labels, and the levels that a user names in them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import yaml

from donorwise.errors import InputError, choices, listing
from donorwise.schema import Level


def column(obs: pd.DataFrame, name: str, role: str) -> pd.Series:
    """The cell column `name`, which the user gave as the setting `role`."""
    found = np.flatnonzero(obs.columns.astype(str) == name)
    if len(found) == 0:
        raise InputError(f"The data has no cell column {name!r} (given as `{role}`). {choices(name, obs.columns)}")
    if len(found) > 1:
        raise InputError(f"The data has {len(found)} cell columns called {name!r}. Rename all but one.")
    return obs.iloc[:, found[0]]


def labels(obs: pd.DataFrame, name: str, role: str) -> pd.Categorical:
    """A column as text with sorted levels, whatever its type. Blanks are missing."""
    codes, values = pd.factorize(column(obs, name, role))
    text = [as_text(value) for value in values]
    levels = pd.Index(sorted(set(text) - {""}), dtype=object)
    return pd.Categorical.from_codes(np.append(levels.get_indexer(text), -1)[codes], levels)


def numbers(obs: pd.DataFrame, name: str, role: str) -> np.ndarray:
    """A column that must hold numbers, even if stored as text. Blanks are NaN."""
    values = column(obs, name, role)
    if not pd.api.types.is_numeric_dtype(values):
        text = pd.Series(labels(obs, name, role))
        values = pd.to_numeric(text.astype(object), errors="coerce")
        if len(wrong := text[values.isna() & text.notna()].unique()):
            raise InputError(
                f"The column {name!r} must hold numbers, but has {listing(wrong, 4)}. Write them as 1234.5."
            )
    found = values.to_numpy(float, na_value=np.nan)
    return np.where(np.isfinite(found), found, np.nan)


def has_level(cells: pd.Categorical, wanted: Sequence[Level], name: str) -> np.ndarray:
    """Which cells carry one of the `wanted` levels of the column `name`."""
    return np.asarray(cells.isin([_match(level, list(cells.categories), name) for level in wanted]))


def in_subset(obs: pd.DataFrame, subset: Mapping[str, Sequence[Level]]) -> np.ndarray:
    """Which cells have one of the wanted levels in every column."""
    inside = np.ones(len(obs), dtype=bool)
    for name, levels in subset.items():
        inside &= has_level(labels(obs, name, "subset"), levels, name)
    return inside


def as_text(value: object) -> str:
    if isinstance(value, float | np.floating) and float(value).is_integer():  # ids beside a blank turn float
        return str(int(value))
    return str(value).strip()


def _match(level: Level, levels: list[str], name: str) -> str:
    if isinstance(level, str):
        text = level.strip().capitalize() if set(levels) <= {"True", "False"} else level.strip()
        found = [text] if text in levels else []
    else:
        found = [text for text in levels if text == as_text(level) or _yaml_reads_as(text, level)]
    if not found:
        raise InputError(f"The column {name!r} has no level {level!r}. {choices(level, levels)}")
    if len(found) > 1:
        raise InputError(f"The level {level} of {name!r} may mean any of {listing(found)}. Put it in quotes.")
    return found[0]


def _yaml_reads_as(text: str, value: Level) -> bool:
    """Whether an unquoted `text`, such as `no` or `01`, would have reached us as `value`."""
    try:
        read = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        return False
    return type(read) is type(value) and read == value
