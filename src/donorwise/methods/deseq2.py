"""DESeq2 on each donor's summed counts, through PyDESeq2."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.ds import DeseqStats
from pydeseq2.utils import nb_nll

from donorwise.design.design import Design
from donorwise.design.units import fixed_effect_units
from donorwise.methods.fit import Fit
from donorwise.methods.pseudobulk import FEWEST_GENES, check_size_factors, pseudobulk
from donorwise.methods.registry import Options
from donorwise.notes import note
from donorwise.solvers.tails import log_p_normal
from donorwise.solvers.threads import n_threads
from donorwise.sums.sums import Sums

_MIN_COMPLETE_GENES = 20  # with a count in every sample, for the median of ratios to rest on
_WORTH_PROCESSES = 200_000  # genes x samples; below it, starting workers takes longer than the fits


class _DataSet(DeseqDataSet):
    """Takes the size factors in the metadata, where there are any."""

    def fit_size_factors(self, *args: Any, **kwargs: Any) -> None:
        if "size_factors" not in self.obs:
            super().fit_size_factors(*args, **kwargs)
            return
        self.layers["normed_counts"] = self.X / self.obs[["size_factors"]].to_numpy()
        self.var["_normed_means"] = self.layers["normed_counts"].mean(axis=0)


def fit(sums: Sums, design: Design, options: Options) -> Fit:
    units = fixed_effect_units(design)
    bulk, matrix = pseudobulk(sums, design, units, design.cell_library), units.model_matrix()
    counts, library = bulk.counts.T.round().astype(np.int64), units.pool(design.library)
    if not design.library_is_given:
        check_size_factors(bulk.counts, library)
    use_library = design.library_is_given or not counts.any(axis=1).all() or counts.shape[1] < FEWEST_GENES

    with warnings.catch_warnings(action="ignore"):
        data = _fit_model(counts, matrix, library if use_library else None)
        test = DeseqStats(
            data, np.eye(matrix.shape[1])[-1], independent_filter=False, inference=data.inference, quiet=True
        )
        test.summary()
        result = test.results_df
        stat = result["stat"].where(result["pvalue"].notna()).to_numpy(copy=True)
        separated = counts[units.is_test].any(axis=0) != counts[~units.is_test].any(axis=0)
        separated &= ~np.isnan(stat)
        if separated.any():  # Wald's test loses its meaning as the effect runs to infinity
            stat[separated] = np.sign(stat[separated]) * np.sqrt(_likelihood_ratio(data, matrix, separated))
    failure = np.select([~counts.any(axis=0), result["stat"].notna()], ["low_expression", "outlier"], "not_converged")
    se = np.sqrt(result["lfcSE"] ** 2 + bulk.effect_variance / np.log(2) ** 2).to_numpy()
    stat *= (result["lfcSE"] / se).to_numpy()
    return Fit(result["log2FoldChange"].to_numpy(), se, stat, np.nan, log_p_normal(stat), failure)


def _fit_model(counts: np.ndarray, matrix: np.ndarray, library: np.ndarray | None) -> DeseqDataSet:
    samples = pd.DataFrame(index=np.arange(len(counts)).astype(str))
    too_sparse = library is None and counts.all(axis=0).sum() < _MIN_COMPLETE_GENES
    if too_sparse:
        note("few genes have a count in every sample, so the size factors use the positive counts.")
    if library is not None:
        samples["size_factors"] = library / np.exp(np.log(library).mean())
    data = _DataSet(
        counts=pd.DataFrame(counts, index=samples.index).rename(columns=str),
        metadata=samples,
        design=pd.DataFrame(matrix, index=samples.index).rename(columns=str),
        size_factors_fit_type="poscounts" if too_sparse else "ratio",
        n_cpus=n_threads() if counts.size > _WORTH_PROCESSES else 1,
        quiet=True,
    )
    data.deseq2()
    return data


def _likelihood_ratio(data: DeseqDataSet, matrix: np.ndarray, genes: np.ndarray) -> np.ndarray:
    counts, dispersion = data.X[:, genes], data.var["dispersions"].to_numpy()[genes]
    size_factors = data.obs["size_factors"].to_numpy()
    full, reduced = (
        nb_nll(counts, data.inference.irls(counts, size_factors, x, dispersion, 1e-6, 1e-8)[1], dispersion)
        for x in (matrix, matrix[:, :-1])
    )
    return np.maximum(2 * (reduced - full), 0)
