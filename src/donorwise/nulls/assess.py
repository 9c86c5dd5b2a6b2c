"""Running a method on the nulls and spike-ins of one cell type."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.config.study import Nulls
from donorwise.design.checks import find_problem
from donorwise.design.design import Design
from donorwise.errors import Untestable
from donorwise.methods.options import Options
from donorwise.methods.registry import Method
from donorwise.notes import collect_notes
from donorwise.nulls.relabel import cell_split, donor_splits, exchanged, false_pairs
from donorwise.nulls.scores import null_scores, spike_scores
from donorwise.nulls.spike import LOG2FC, draw_effects, plant
from donorwise.nulls.verdict import MIN_SPLITS, NOT_TESTED, TOO_FEW, TOO_FEW_DRAWS, verdict
from donorwise.sums.accumulate import sum_cells
from donorwise.sums.sums import Sums
from donorwise.table.assemble import fit_cell_type, gene_status

_SIZE_BINS = list(pairwise(np.linspace(*LOG2FC, 5)))
_QUANTILES = 150
_VALUES, _GENES = 60_000, (300, 2000)  # genes x samples in a draw, and bounds on the genes

# Gives a method's p-values, or None where it can't test the design.
Test = Callable[[Sums, Design], np.ndarray | None]


@dataclass(frozen=True)
class Assessment:
    """Each table has a `cell_type` column; docs/calibration.md describes the others."""

    verdict: pd.DataFrame
    draws: pd.DataFrame
    quantiles: pd.DataFrame
    spike_ins: pd.DataFrame


def assess(
    whole: tuple[Design, Sums],
    sketch: tuple[Design, Sums],
    passed_qc: np.ndarray,
    method: Method,
    options: Options,
    settings: Nulls,
    seed: int,
) -> Assessment:
    """Every method meets the same splits, and no cell type's draws depend on which others are present.

    The `sketch` holds cells, and stands in for the `whole` wherever those are needed.
    """
    needs_cells = options.reads or whole[0].has_cell_covariates
    design, sums = _largest_pair(*sketch if needs_cells else whole)
    few, cells = _largest_pair(*sketch)
    streams = np.random.default_rng([seed, *design.cell_type.encode()]).spawn(5)
    for_genes, for_donors, for_pairs, for_cells, for_spikes = streams
    genes = np.flatnonzero(passed_qc & (gene_status(sums, design, options) == "ok"))
    genes = np.sort(
        for_genes.permutation(genes)[: settings.genes or int(np.clip(_VALUES // max(design.n_samples, 1), *_GENES))]
    )
    if len(genes) == 0 or find_problem(design) or (design.has_terms and not method.takes_terms):
        return _tables(design, {}, [], NOT_TESTED)
    # The genes are chosen, and a filter that looks at the groups would keep only the small p-values.
    options = options.unfiltered()
    fitted = sums.fitted and sums.fitted.take(genes)

    def test(sums: Sums, design: Design) -> np.ndarray | None:
        try:
            with collect_notes():  # the real fit has said all that there is to say
                found = fit_cell_type(replace(sums, fitted=fitted), design, method, options, seed=seed)["pvalue"]
        except Untestable:
            return None
        return None if np.isnan(found).all() else found

    sums, by_cell = sums.take(genes), cells.take(genes).counts
    n = settings.permutations
    splits = donor_splits(design, max(n, settings.spike_ins), for_donors)
    nulls: dict[str, Iterable[tuple[Sums, Design]]] = {"donors": ((sums, split) for split in splits[:n])}
    spiked = []
    if not design.has_terms:
        nulls["false_pairs"] = _false_pairs(sums, design, n, for_pairs) if design.paired_donors else ()
        nulls["cells"] = _cell_splits(by_cell, few, n, for_cells)
        spiked = [exchanged(few, split.is_test) for split in splits[: settings.spike_ins]]
    pvalues = {null: [p for draw in draws if (p := test(*draw)) is not None] for null, draws in nulls.items()}
    spikes = list(_spike_ins(test, by_cell, spiked, for_spikes))
    return _tables(design, pvalues, spikes, _without_verdict(len(pvalues["donors"]), n))


def _largest_pair(design: Design, sums: Sums) -> tuple[Design, Sums]:
    """An any-difference test is as sound as the tests of its pairs."""
    for _, samples, pair in design.contrasts() if design.is_omnibus else ():
        if not find_problem(pair):
            return pair, sums.take_samples(samples, design.cell_sample)
    return design, sums


def _without_verdict(n_run: int, n_wanted: int) -> str | None:
    if n_run >= MIN_SPLITS:
        return None
    return TOO_FEW_DRAWS if n_run == n_wanted else TOO_FEW


def _false_pairs(sums: Sums, design: Design, n: int, rng: np.random.Generator) -> Iterator[tuple[Sums, Design]]:
    for number in range(n):
        paired, samples = false_pairs(design, number % 2 == 1, rng)
        yield sums.take_samples(samples, design.cell_sample), paired


def _cell_splits(
    by_cell: sparse.csr_array, design: Design, n: int, rng: np.random.Generator
) -> Iterator[tuple[Sums, Design]]:
    reference = design.take(~design.is_test)
    by_cell = by_cell[:, np.flatnonzero(~design.is_test[design.cell_sample])]
    for _ in range(n):
        split = cell_split(reference, rng)
        yield sum_cells(by_cell, split), split


def _spike_ins(
    test: Test, by_cell: sparse.csr_array, splits: list[Design], rng: np.random.Generator
) -> Iterator[dict[str, float]]:
    """Plant effects between the halves of each split, where the real ones can't be mistaken for them."""
    for split in splits:
        effects = draw_effects(by_cell.shape[0], rng)
        planted = plant(by_cell, effects, split.is_test[split.cell_sample], rng)
        if (pvalues := test(sum_cells(planted, split), split)) is None:
            continue
        for low, high in [LOG2FC, *_SIZE_BINS]:
            if (judged := (low <= abs(effects)) & (abs(effects) <= high)).any():
                yield {"log2fc_from": low, "log2fc_to": high} | spike_scores(pvalues, effects != 0, judged)


def _tables(
    design: Design, pvalues: dict[str, list[np.ndarray]], spikes: list[dict[str, float]], no_verdict: str | None
) -> Assessment:
    draws = pd.DataFrame(
        [
            {"null": null, "draw": number} | null_scores(p)
            for null, each in pvalues.items()
            for number, p in enumerate(each, start=1)
        ],
        columns=["null", "draw", *null_scores(np.zeros(0))],
    )
    quantiles = [_quantiles(np.concatenate(each)).assign(null=null) for null, each in pvalues.items() if each]
    sizes, scores = ["log2fc_from", "log2fc_to"], ["power", "fdr", "average_precision"]
    tables = (
        pd.DataFrame([verdict(draws, no_verdict)]),
        draws,
        pd.concat(quantiles) if quantiles else pd.DataFrame(columns=["expected", "observed", "null"]),
        pd.DataFrame(spikes, columns=sizes + scores).groupby(sizes, as_index=False, sort=False).mean(),
    )
    return Assessment(*(table.assign(cell_type=design.cell_type)[["cell_type", *table]] for table in tables))


def _quantiles(pvalues: np.ndarray) -> pd.DataFrame:
    """Points of the pooled p-values' distribution, evenly spaced in log rank."""
    ordered = np.sort(pvalues[~np.isnan(pvalues)])
    ranks = np.unique(np.geomspace(1, max(len(ordered), 1), _QUANTILES).round().astype(int))[: len(ordered)]
    return pd.DataFrame({"expected": ranks / (len(ordered) + 1), "observed": ordered[ranks - 1]})
