"""From cell columns and a comparison to one design for each cell type."""

from itertools import groupby

import numpy as np
import pandas as pd

from donorwise.config.analysis import Columns, Comparison
from donorwise.design.checks import require_one_testable
from donorwise.design.design import Design
from donorwise.design.groups import Groups, against_rest, find_groups, halved
from donorwise.errors import InputError, listing
from donorwise.limits import MAX_SAMPLES, require_at_most
from donorwise.notes import note, notes_about
from donorwise.read.labels import column, in_subset, labels, numbers
from donorwise.solvers.algebra import codes, first_members, indicators

MAX_COVARIATE_LEVELS = 200
MAX_CELL_TYPES = 1000
_MANY_NUMBERS = 4


def build_designs(obs: pd.DataFrame, cells: pd.DataFrame, columns: Columns, comparison: Comparison) -> list[Design]:
    """`cells` is QC's table. Raises an `InputError` unless some cell type can be tested."""
    donor = labels(obs, columns.donor, "donor")
    inside, passed = in_subset(obs, comparison.subset), (cells["removed"] == "").to_numpy()
    groups = find_groups(obs, comparison, inside & passed)
    cell_type = _optional_labels(obs, comparison.by, "by", "all")
    batch = _optional_labels(obs, columns.batch, "batch", "")
    sample = _optional_labels(obs, columns.sample, "sample", "")
    covariates = {name: _covariate(obs, name) for name in columns.covariates}

    reasons = {"outside the subset": ~inside, f"with a blank {comparison.by!r}": cell_type.isna()}
    compared = _leave_out(passed, reasons | groups.left_out)
    for role, values in [(columns.batch, batch), (columns.sample, sample), *covariates.items()]:
        _require_values(role, pd.isna(values) & compared, donor)
    library = cells["library_size"].to_numpy(float)

    def design(name: str, rows: np.ndarray, groups: Groups) -> Design:
        factors = [donor.codes, groups.level.codes, batch.codes, sample.codes, groups.step]
        cell_sample = codes(*(factor[rows] for factor in factors if factor is not None))
        first = rows[first_members(cell_sample)]
        require_at_most(len(first), MAX_SAMPLES, f"samples in {name!r}", "Check `donor`, `batch` and `sample`.")
        matrix, names = _covariate_matrix(covariates, rows)
        terms, effect_unit = _terms(groups, rows, cell_sample, library[rows])
        return Design(
            cell_type=name,
            condition_column=" x ".join(
                filter(None, [comparison.condition, getattr(comparison.interaction, "column", "")])
            ),
            batch_column=columns.batch or "",
            library_is_given=columns.library_size is not None,
            mean_library=float(library[passed].mean()),
            is_omnibus=comparison.any_difference,
            effect_unit=effect_unit,
            level_names=np.asarray(groups.level.categories, dtype=str),
            donor=np.asarray(donor[first], dtype=str),
            batch=np.asarray(batch[first], dtype=str),
            sample=np.asarray(sample[first], dtype=str),
            level=groups.level.codes[first].astype(int),
            is_test=groups.is_test[first],
            terms=terms,
            cell_row=rows,
            cell_sample=cell_sample,
            cell_library=library[rows],
            cell_covariates=matrix,
            covariate_names=names,
        )

    designs, cell_types = [], _cell_types(cell_type, inside, comparison.by)
    for level, own in against_rest(groups, comparison, compared) if comparison.against_rest else [("", groups)]:
        expected = _donor_levels(donor, own.level, inside & groups.takes_part)
        for name, members in cell_types.items():
            name = f"{name}: {level}" if comparison.by and level else level or name
            rows = members[compared[members]]
            with notes_about(name):
                if comparison.continuous:
                    designs.append(design(name, *halved(own, donor.codes, rows, comparison.condition)))
                else:
                    designs.append(design(name, rows, own))
                    _list_absent(expected - _donor_levels(donor, own.level, rows))
    require_one_testable(designs)
    return designs


def _terms(groups: Groups, rows: np.ndarray, cell_sample: np.ndarray, library: np.ndarray) -> tuple[np.ndarray, float]:
    """The design's `terms` and `effect_unit`."""
    first = rows[first_members(cell_sample)]
    if groups.value is None and groups.modifier is None:
        return np.empty((len(first), 0)), 1.0
    x, unit = groups.is_test[first] - 0.5, 1.0
    if groups.value is not None and len(rows):
        x = np.bincount(cell_sample, (groups.value[rows] - groups.value[rows].min()) * library) / np.bincount(
            cell_sample, library
        )
        unit = 2 * x.std() or 1.0  # the spread of a balanced indicator, which the methods' priors expect
        x = (x - x.mean()) / unit
    if groups.modifier is None:
        return x[:, None], unit
    other = groups.modifier[first] - 0.5
    return np.column_stack([x, other, x * other]), unit


def _optional_labels(obs: pd.DataFrame, name: str | None, role: str, otherwise: str) -> pd.Categorical:
    if name is None:
        return pd.Categorical.from_codes(np.zeros(len(obs), dtype=int), [otherwise])
    return labels(obs, name, role)


def _leave_out(compared: np.ndarray, reasons: dict[str, np.ndarray]) -> np.ndarray:
    for reason, applies in reasons.items():
        if n := (compared & applies).sum():
            note(f"Left out: {n:,} cells {reason}.")
        compared = compared & ~applies
    if not compared.any():
        raise InputError("No cell that passed QC is in the subset and in one of the groups. Check `subset`.")
    return compared


def _require_values(name: str | None, blank: np.ndarray, donor: pd.Categorical) -> None:
    if blank.any():
        raise InputError(
            f"The column {name!r} is blank in {blank.sum():,} cells of the donors {listing(donor[blank].unique())}. "
            "Fill it in, leave those donors out with `subset`, or don't adjust for it."
        )


def _cell_types(cell_type: pd.Categorical, inside: np.ndarray, by: str | None) -> dict[str, np.ndarray]:
    """The rows of each cell type, including one that QC has emptied: it is listed as untested."""
    present = np.unique(cell_type.codes[inside & ~cell_type.isna()])
    if len(present) > MAX_CELL_TYPES:
        raise InputError(f"`by` allows {MAX_CELL_TYPES} levels, but {by!r} has {len(present):,}. Name the cell types.")
    return {cell_type.categories[code]: np.flatnonzero(cell_type.codes == code) for code in present}


def _donor_levels(donor: pd.Categorical, level: pd.Categorical, which: np.ndarray) -> set[tuple[str, str]]:
    n = len(level.categories)
    pairs = pd.unique(n * donor.codes[which].astype(int) + level.codes[which])
    return {(level.categories[pair % n], donor.categories[pair // n]) for pair in pairs[pairs >= 0]}


def _list_absent(absent: set[tuple[str, str]]) -> None:
    for level, pairs in groupby(sorted(absent), key=lambda pair: pair[0]):
        note(f"no cells in {level!r} from the donors {listing((donor for _, donor in pairs), most=50)}.")


def _covariate(obs: pd.DataFrame, name: str) -> np.ndarray | pd.Categorical:
    """A column of numbers is continuous; any other is a factor."""
    values = column(obs, name, "covariates")
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        return numbers(obs, name, "covariates")
    factor = labels(obs, name, "covariates")
    is_number = pd.to_numeric(factor.categories.str.replace(",", ""), errors="coerce").notna()
    if is_number.sum() > max(_MANY_NUMBERS, 0.75 * len(is_number)) and (
        not is_number.all() or factor.categories.str.contains(",").any()
    ):
        numbers(obs, name, "covariates")  # names the stray text in a measurement
    if len(factor.categories) > MAX_COVARIATE_LEVELS:
        raise InputError(
            f"The covariate {name!r} has {len(factor.categories):,} levels; the limit is {MAX_COVARIATE_LEVELS}. "
            "If it is a measurement, store it as numbers."
        )
    return factor


def _covariate_matrix(
    covariates: dict[str, np.ndarray | pd.Categorical], rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    parts, names = [np.empty((len(rows), 0))], []
    for name, values in covariates.items() if len(rows) else ():
        if isinstance(values, pd.Categorical):
            levels = indicators(values.codes[rows])
            parts.append(levels[:, 1:] if levels.shape[1] > 1 else levels)
        else:
            x = values[rows] - values[rows].min()  # a constant becomes exactly 0
            parts.append((x - x.mean())[:, None] / (x.std() or 1))
        names += [name] * parts[-1].shape[1]
    return np.hstack(parts), np.array(names, dtype=str)
