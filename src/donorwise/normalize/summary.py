"""What each normalisation does to a study's values, on an even sample of its cells."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from donorwise.normalize.fitted import Fitted
from donorwise.normalize.values import Values, dense, normalized
from donorwise.read.counts import Counts
from donorwise.read.genes import find_genes
from donorwise.solvers.threads import gene_blocks

MOST_CELLS = 5000
ZEROS, NON_ZEROS = "zeros", "non-zeros"
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_BINS = 40
_MOST_VALUES = 500_000  # for a histogram


class Summary(NamedTuple):
    library_sizes: pd.DataFrame
    detection: pd.DataFrame
    histograms: pd.DataFrame


def summarise(
    counts: Counts, cells: pd.DataFrame, variants: Mapping[str, Fitted | None], shown: Sequence[str], seed: int
) -> Summary:
    """`cells` is QC's table, with a `cell_type`. `shown` names the genes that get histograms of their own."""
    rng = np.random.default_rng(seed)
    cells = even_sample(
        cells[(cells["removed"] == "") & cells["cell_type"].notna()], ["cell_type", "donor"], MOST_CELLS, rng
    )
    rows, library = cells.index.to_numpy(), cells["library_size"].to_numpy(float)
    by_gene = counts.take(rows).T.tocsr()
    genes = find_genes(counts.genes, shown, "show_genes") or _typical_gene(by_gene, counts.genes)
    cell_types = cells.groupby("cell_type", observed=True).indices
    detection = {name: np.diff(by_gene[:, own].indptr) / len(own) for name, own in cell_types.items()}

    sizes, histograms = [], []
    for name, fitted in variants.items():
        covered = np.flatnonzero(fitted.covered) if fitted else np.arange(by_gene.shape[0])

        def values_of(which: np.ndarray, name: str = name, fitted: Fitted | None = fitted) -> Values:
            return normalized(name, by_gene[which], rows, library, fitted and fitted.take(which))

        blocks = [covered[block] for block in gene_blocks(len(covered), len(rows))]
        total = sum((values_of(block).sum(axis=0) for block in blocks), np.zeros(len(rows)))
        quantiles = _quantiles(
            pd.Series(total, cells.index).groupby([cells["cell_type"], cells["donor"]], observed=True)
        )
        sizes.append(quantiles.assign(normalization=name))

        some = np.sort(rng.permutation(covered)[: 4 * _MOST_VALUES // len(rows)])
        values, is_zero = dense(values_of(some)), by_gene[some].toarray() == 0
        parts = {ZEROS: values[is_zero][:: 1 + is_zero.sum() // _MOST_VALUES], NON_ZEROS: values[~is_zero]}
        parts |= {symbol: dense(values_of(np.array([gene])))[0] for symbol, gene in genes.items() if gene in covered}
        histograms += [table.assign(normalization=name) for table in _histograms(parts)]
    shares = pd.DataFrame(detection).melt(var_name="cell_type").query("value > 0")
    return Summary(pd.concat(sizes), _quantiles(shares.groupby("cell_type")["value"]), pd.concat(histograms))


def even_sample(cells: pd.DataFrame, strata: list[str], most: int, rng: np.random.Generator) -> pd.DataFrame:
    """Up to `most` rows, in their order, as many from each stratum as can be."""
    shuffled = cells.iloc[rng.permutation(len(cells))]
    turn = shuffled.groupby(strata, observed=True).cumcount()
    return shuffled.iloc[np.argsort(turn.to_numpy(), kind="stable")[:most]].sort_index()


def _typical_gene(by_gene: sparse.csr_array, genes: pd.DataFrame) -> dict[str, int]:
    """Of the genes that a tenth to a half of the cells have, the one with the most counts."""
    share = np.diff(by_gene.indptr) / by_gene.shape[1]
    gene = int(np.argmax(by_gene.sum(axis=1) * ((share > 0.1) & (share < 0.5))))
    return {genes["symbol"][gene]: gene}


def _quantiles(groups: "pd.api.typing.SeriesGroupBy") -> pd.DataFrame:
    return pd.DataFrame(
        {"n": groups.size()} | {name: groups.quantile(q) for name, q in _QUANTILES.items()}
    ).reset_index()


def _histograms(parts: Mapping[str, np.ndarray]) -> Iterator[pd.DataFrame]:
    """The outermost bins also hold the most extreme 0.5% of the values."""
    for name, values in parts.items():
        if len(values):
            low, high = np.quantile(values, [0.005, 0.995], method="nearest")
            whole = (values == np.round(values)).all() and high - low < _BINS
            edges = np.arange(low - 0.5, high + 1) if whole else np.histogram_bin_edges([low, high], _BINS)
            found = np.histogram(np.clip(values, low, high), edges)[0]
            yield pd.DataFrame({"values": name, "from": edges[:-1], "to": edges[1:], "share": found / len(values)})
