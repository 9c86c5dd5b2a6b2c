"""Splatter's parameters, estimated from real counts as its splatEstimate does."""

import numpy as np
from scipy import optimize, sparse, special

from donorwise.config.simulation import Splat
from donorwise.errors import InputError
from donorwise.files import PathLike
from donorwise.qc.metrics import cell_metrics
from donorwise.read.source import open_counts
from donorwise.solvers.dispersion import common_dispersion
from donorwise.solvers.threads import serial_blas

_MOST_CELLS = 2000
_DISPERSION_GENES = 500
_FEWEST = 20  # cells, and genes that two of them have


def estimate_splat(path: PathLike, seed: int) -> Splat:
    rng = np.random.default_rng(seed)
    with open_counts(path) as counts:
        cells = np.flatnonzero(cell_metrics(counts, None)["counts"])
        matrix = counts.take(np.sort(rng.permutation(cells)[:_MOST_CELLS]))
    library = matrix.sum(axis=1)
    matrix = matrix[:, np.flatnonzero(np.bincount(matrix.indices) > 1)]
    if min(matrix.shape) < _FEWEST:
        raise InputError(f"`simulate.like` needs {_FEWEST} cells and {_FEWEST} expressed genes. Give a larger file.")
    means = (sparse.diags_array(np.median(library) / library) @ matrix).mean(axis=0)
    logs = np.log(means / np.median(means))
    outliers = logs[logs > 2 * 1.4826 * np.median(np.abs(logs))]
    shape, rate = _gamma(np.clip(means, *np.quantile(means, [0.1, 0.9])))
    # The best-expressed genes say most of the dispersion, so all of them count; an even sample stands for the rest.
    order, step = np.argsort(-means), max(len(means) // _DISPERSION_GENES, 1)
    genes = np.append(order[:_DISPERSION_GENES], order[_DISPERSION_GENES::step])
    weights = np.where(np.arange(len(genes)) < _DISPERSION_GENES, 1, step)
    with serial_blas():
        dispersion, df = common_dispersion(matrix[:, genes].T.toarray(), library, weights)
    return Splat(
        mean_shape=shape,
        mean_rate=rate,
        library_location=np.log(library).mean(),
        library_scale=np.log(library).std(),
        outlier_share=len(outliers) / len(means),
        **({"outlier_location": outliers.mean(), "outlier_scale": outliers.std()} if len(outliers) > 1 else {}),
        bcv=min(0.1 + 0.25 * dispersion, 10),
        bcv_df=np.clip(df, 1, 1e6),
    )


def _gamma(values: np.ndarray) -> np.ndarray:
    """The shape and rate that minimise the Cramer-von Mises distance."""
    values, ranks = np.sort(values), (np.arange(len(values)) + 0.5) / len(values)

    def gaps(logs: np.ndarray) -> np.ndarray:
        return special.gammainc(np.exp(logs[0]), np.exp(logs[1]) * values) - ranks

    return np.exp(optimize.least_squares(gaps, [0, -np.log(values.mean())]).x)
