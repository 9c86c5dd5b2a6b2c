"""From cell columns and a comparison to one design for each cell type."""

import numpy as np
import pandas as pd

from donorwise.config.analysis import Columns, Comparison
from donorwise.design.algebra import codes, first_members, indicators
from donorwise.design.checks import require_one_testable
from donorwise.design.design import Design
from donorwise.errors import InputError, listing
from donorwise.notes import note, notes_about
from donorwise.read.labels import column, has_level, in_subset, labels

MAX_COVARIATE_LEVELS = 200
MAX_CELL_TYPES = 1000


def build_designs(obs: pd.DataFrame, cells: pd.DataFrame, columns: Columns, comparison: Comparison) -> list[Design]:
    """`cells` is QC's table. Raises an `InputError` unless some cell type can be tested."""
    condition = labels(obs, comparison.condition, "condition")
    is_test, is_reference = _groups(condition, comparison)
    cell_type = _optional_labels(obs, comparison.by, "by", "all")
    donor = labels(obs, columns.donor, "donor")
    batch = _optional_labels(obs, columns.batch, "batch", "")
    sample = _optional_labels(obs, columns.sample, "sample", "")
    covariates = {name: _covariate(obs, name) for name in columns.covariates}

    inside = in_subset(obs, comparison.subset)
    compared = _leave_out(
        (cells["removed"] == "").to_numpy(),
        {
            "outside the subset": ~inside,
            f"with a blank {comparison.condition!r}": condition.isna(),
            f"with a blank {comparison.by!r}": cell_type.isna(),
            f"in other levels of {comparison.condition!r}": ~(is_test | is_reference),
        },
    )
    for role, values in [(columns.batch, batch), (columns.sample, sample), *covariates.items()]:
        _require_values(role, pd.isna(values) & compared, donor)

    library = cells["library_size"].to_numpy(float)
    mean_library = float(library[cells["removed"] == ""].mean())
    expected = _donor_groups(donor, is_test, inside & (is_test | is_reference))
    designs = []
    for name, members in _cell_types(cell_type, inside, comparison.by).items():
        rows = members[compared[members]]
        cell_sample = codes(donor.codes[rows], is_test[rows], batch.codes[rows], sample.codes[rows])
        first = rows[first_members(cell_sample)]
        matrix, names = _covariate_matrix(covariates, rows)
        design = Design(
            cell_type=name,
            condition_column=comparison.condition,
            batch_column=columns.batch or "",
            library_is_given=columns.library_size is not None,
            mean_library=mean_library,
            donor=np.asarray(donor[first], dtype=str),
            batch=np.asarray(batch[first], dtype=str),
            sample=np.asarray(sample[first], dtype=str),
            is_test=is_test[first],
            cell_row=rows,
            cell_sample=cell_sample,
            cell_library=library[rows],
            cell_covariates=matrix,
            covariate_names=names,
        )
        with notes_about(name):
            _list_absent(expected - _donor_groups(donor, is_test, first), comparison)
        designs.append(design)
    require_one_testable(designs)
    return designs


def _optional_labels(obs: pd.DataFrame, name: str | None, role: str, otherwise: str) -> pd.Categorical:
    if name is None:
        return pd.Categorical.from_codes(np.zeros(len(obs), dtype=int), [otherwise])
    return labels(obs, name, role)


def _groups(condition: pd.Categorical, comparison: Comparison) -> tuple[np.ndarray, np.ndarray]:
    name = comparison.condition
    for side in ("test", "reference"):
        if not getattr(comparison, side):
            raise InputError(f"Give the `{side}` level of {name!r}. Its levels are {listing(condition.categories)}.")
    is_test = has_level(condition, comparison.test, name)
    is_reference = has_level(condition, comparison.reference, name)
    if (both := is_test & is_reference).any():
        raise InputError(f"{listing(condition[both].unique())} is both `test` and `reference`. Keep it in one.")
    return is_test, is_reference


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


def _donor_groups(donor: pd.Categorical, is_test: np.ndarray, which: np.ndarray) -> set[tuple[str, bool]]:
    pairs = np.unique(2 * donor.codes[which].astype(int) + is_test[which])
    return {(donor.categories[pair // 2], bool(pair % 2)) for pair in pairs[pairs >= 0]}


def _list_absent(absent: set[tuple[str, bool]], comparison: Comparison) -> None:
    for side, in_test in (("test", True), ("reference", False)):
        if donors := sorted(donor for donor, is_test in absent if is_test == in_test):
            note(f"no cells in {comparison.label(side)!r} from the donors {listing(donors, most=50)}.")


def _covariate(obs: pd.DataFrame, name: str) -> np.ndarray | pd.Categorical:
    """A column of numbers is continuous; any other is a factor."""
    values = column(obs, name, "covariates")
    if pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values):
        numbers = values.to_numpy(float, na_value=np.nan)
        return np.where(np.isfinite(numbers), numbers, np.nan)
    factor = labels(obs, name, "covariates")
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
            numbers = values[rows] - values[rows].min()  # a constant becomes exactly 0
            parts.append((numbers - numbers.mean())[:, None] / (numbers.std() or 1))
        names += [name] * parts[-1].shape[1]
    return np.hstack(parts), np.array(names, dtype=str)
