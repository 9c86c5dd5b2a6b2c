"""The cells of one repeat of a scenario, in the parts that are tested apart."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.config.analysis import Columns, Comparison
from donorwise.config.benchmark import Scenario
from donorwise.design.build import build_designs
from donorwise.errors import InputError, listing
from donorwise.files import PathLike
from donorwise.notes import note
from donorwise.nulls.relabel import alternate
from donorwise.read.counts import Counts
from donorwise.read.labels import labels
from donorwise.read.tables import read_words
from donorwise.simulate.study import simulate_study
from donorwise.solvers.algebra import codes, first_members, is_nested

GROUP, LOG_CELLS = "benchmark group", "log cells"
GROUPS = Comparison(condition=GROUP, test=[True], reference=[False])


@dataclass(frozen=True)
class Part:
    """`cells` has the cell column `GROUP` and the gene column `is_true`. Parts of one `family` should agree."""

    name: str
    family: str
    cells: anndata.AnnData
    columns: Columns

    @property
    def donor(self) -> np.ndarray:
        return labels(self.cells.obs, self.columns.donor, "donor").codes

    @property
    def is_test(self) -> np.ndarray:
        return self.cells.obs[GROUP].to_numpy(bool)

    def with_column(self, name: str, values: np.ndarray) -> "Part":
        cells = anndata.AnnData(self.cells.X, self.cells.obs.assign(**{name: values}), self.cells.var)
        return replace(self, cells=cells)


def simulated_parts(scenario: Scenario, seed: int) -> Iterator[Part]:
    assert scenario.simulate is not None
    cells = simulate_study(scenario.simulate, seed)
    cells.obs[GROUP], cells.var["is_true"] = cells.obs["condition"] == "treated", cells.var["true_log2fc"] != 0
    batch = scenario.batch or ("batch" if len(scenario.simulate.batches) > 1 else None)
    columns = Columns(donor="donor", batch=batch, sample=None if batch == "sample" else "sample")
    for name, rows in cells.obs.groupby("cell_type", observed=True).indices.items():
        yield Part(str(name), "all", cells if len(rows) == cells.n_obs else cells[rows].copy(), columns)


def study_parts(
    counts: Counts, cells: pd.DataFrame, columns: Columns, comparison: Comparison, truth: PathLike | None
) -> Iterator[Part]:
    """One for each cell type of the comparison. `cells` is QC's table."""
    var = counts.genes.assign(is_true=_listed(counts.genes, truth) if truth else False).set_index("gene")
    for design in build_designs(counts.obs, cells, columns, comparison):
        obs = counts.obs.iloc[design.cell_row].assign(**{GROUP: design.is_test[design.cell_sample]})
        obs = obs.set_axis(design.cell_row.astype(str))
        yield Part(
            design.cell_type, "all", anndata.AnnData(sparse.csr_matrix(counts.take(design.cell_row)), obs, var), columns
        )


def _listed(genes: pd.DataFrame, path: PathLike) -> pd.Series:
    listed = {word.casefold() for word in read_words(Path(path))}
    found = genes["gene"].str.casefold().isin(listed) | genes["symbol"].str.casefold().isin(listed)
    if not found.any():
        raise InputError(f"No gene of `truth`, such as {listing(sorted(listed)[:3])}, is in the data. List symbols.")
    note(f"The data has {found.sum():,} of the {len(listed):,} genes of the truth.")
    return found


def varied(part: Part, scenario: Scenario, rng: np.random.Generator) -> Iterator[Part]:
    """The part as the scenario wants it tested."""
    if scenario.shuffle:
        part = part.with_column(GROUP, _shuffled(part, rng))
        part.cells.var["is_true"] = False
    if scenario.log_cells:
        sample = codes(part.donor, part.is_test)
        part = part.with_column(LOG_CELLS, np.log(np.bincount(sample))[sample])
        part = replace(
            part, columns=part.columns.model_copy(update={"covariates": [*part.columns.covariates, LOG_CELLS]})
        )
    if scenario.subsets != "donors":
        yield part
        return
    donor = codes(part.donor)
    share = np.bincount(donor, part.is_test) / np.bincount(donor)
    batch = labels(part.cells.obs, part.columns.batch, "batch").codes if part.columns.batch else 0 * donor
    half = alternate(rng, np.sign(share) + (share == 1), batch[first_members(donor)])[donor]
    for side in (False, True):
        yield Part(f"{part.name}, half {side + 1}", part.name, part.cells[half == side].copy(), part.columns)


def _shuffled(part: Part, rng: np.random.Generator) -> np.ndarray:
    """Labels move between donors or, where donors are in both groups, between each donor's cells."""
    donor = codes(part.donor)
    if is_nested(donor, part.is_test):
        return rng.permutation(part.is_test[first_members(donor)])[donor]
    return pd.Series(part.is_test).groupby(donor).transform(rng.permutation).to_numpy()
