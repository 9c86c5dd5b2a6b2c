"""Running every method on one part of a data set."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import anndata
import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.benchmark.parts import GROUPS, Part
from donorwise.config.analysis import QC, Calls
from donorwise.config.benchmark import Entry, Scenario
from donorwise.design.build import build_designs
from donorwise.errors import InputError
from donorwise.files import PathLike, atomic
from donorwise.methods.registry import METHODS
from donorwise.normalize.features import variable_genes
from donorwise.normalize.fitted import Fitted
from donorwise.normalize.names import FITTED
from donorwise.normalize.study import fit_normalization
from donorwise.notes import note
from donorwise.qc.filters import screen
from donorwise.read.source import open_counts
from donorwise.sums.accumulate import sum_counts
from donorwise.table.assemble import result_table
from donorwise.table.calls import CONVENTIONAL, GLIMES, is_de

RULES = {"padj": Calls(), "conventional": CONVENTIONAL, "glimes": GLIMES}


class Trial(NamedTuple):
    """One method on one part. The arrays have an entry for each gene; NaN is no test."""

    part: str
    family: str
    method: str
    seconds: float
    is_true: np.ndarray
    pvalue: np.ndarray
    evidence: np.ndarray  # -log10 p, which does not underflow
    called: np.ndarray  # rules x genes


def trials(
    part: Part, entries: Mapping[str, Entry], scenario: Scenario, min_detection: float, seed: int
) -> list[Trial]:
    """As in the nested benchmark, genes are filtered before any method sees them, and then count as missed."""
    matrix = sparse.csr_array(part.cells.X)
    kept = np.flatnonzero(np.bincount(matrix.indices, minlength=matrix.shape[1]) > min_detection * matrix.shape[0])
    if scenario.variable_genes < 1:
        n_variable = max(int(scenario.variable_genes * len(kept)), 1)
        kept = np.sort(kept[variable_genes(matrix[:, kept].astype(float), n_variable)])
    is_true, found = part.cells.var["is_true"].to_numpy(bool), []
    for name, table, seconds in _tables(part, anndata.AnnData(matrix[:, kept], part.cells.obs), entries, seed):
        table = table.set_axis(kept).reindex(range(matrix.shape[1]))
        called = np.array([is_de(table, calls) for calls in RULES.values()])
        scores = table["pvalue"].to_numpy(), table["neg_log10_p"].to_numpy(np.float32), called
        found.append(Trial(part.name, part.family, name, seconds, is_true, *scores))
    return found


def _tables(
    part: Part, cells: anndata.AnnData, entries: Mapping[str, Entry], seed: int
) -> Iterator[tuple[str, pd.DataFrame, float]]:
    try:
        with open_counts(cells) as counts:
            screened = screen(counts, part.columns, QC())
            designs = build_designs(counts.obs, screened.cells, part.columns, GROUPS)
            ((design, sums),) = sum_counts(counts, designs, keep_cells=True)
    except InputError as error:
        note(f"{part.name} is left out. {error}")
        return
    fitted: dict[str | None, Fitted] = {}
    for name, entry in entries.items():
        method, start = METHODS[entry.method], time.perf_counter()
        options = method.options.parse({"min_detection": 0} | entry.options)
        if options.reads in FITTED and options.reads not in fitted:
            by = part.columns.batch or part.columns.donor
            fitted[options.reads] = fit_normalization(str(options.reads), counts, screened.cells, by)
        own = [(replace(design, cell_type=name), replace(sums, fitted=fitted.get(options.reads)))]
        table = result_table(own, screened.genes, method, options, seed=seed, must_test=False)
        yield name, table, time.perf_counter() - start


def write_trials(found: Sequence[Trial], path: PathLike) -> None:
    arrays = {
        f"{number}/{name}": value for number, trial in enumerate(found) for name, value in trial._asdict().items()
    }
    with atomic(path) as scratch:
        np.savez(scratch, **arrays)


def read_trials(path: PathLike) -> list[Trial]:
    with np.load(path) as archive:
        stored = [[archive[f"{n}/{name}"] for name in Trial._fields] for n in range(len(archive) // len(Trial._fields))]
    return [Trial(*(array if array.ndim else array.item() for array in arrays)) for arrays in stored]
