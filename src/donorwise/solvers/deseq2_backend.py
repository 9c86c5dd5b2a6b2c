"""PyDESeq2, with its gene-by-gene fits replaced by batched ones, and its dispersion trend by R's."""

from typing import Any

import numpy as np
import pandas as pd
from pydeseq2.dds import DeseqDataSet
from pydeseq2.default_inference import DefaultInference

from donorwise.solvers.glm import Glm
from donorwise.solvers.spline import peaks

LEAST_MEAN = 0.5
_LEAST_TELLING = 1e-6  # a smaller dispersion says only that the gene looks Poisson


class _Batched(DefaultInference):
    """PyDESeq2's arrays are samples x genes."""

    def __init__(self, model: Glm) -> None:
        super().__init__(n_cpus=1)
        self.model = model

    def lin_reg_mu(self, counts: np.ndarray, size_factors: np.ndarray, min_mu: float, **_: Any) -> np.ndarray:
        fitted = self.model.regress(counts.T / size_factors, np.ones(counts.T.shape)).fitted
        return np.maximum(fitted * size_factors, min_mu).T

    def irls(self, counts: np.ndarray, design_matrix: np.ndarray, disp: np.ndarray, **_: Any) -> tuple[np.ndarray, ...]:
        eta = self.model.fit(counts.T.astype(float), disp[:, None])
        leverage = self.model.describe(eta, disp[:, None]).leverage
        return eta @ np.linalg.pinv(design_matrix).T, np.exp(eta + self.model.offset).T, leverage.T, np.isfinite(disp)

    def alpha_mle(
        self,
        counts: np.ndarray,
        mu: np.ndarray,
        alpha_hat: np.ndarray,
        min_disp: float,
        max_disp: float,
        prior_disp_var: float | None = None,
        **_: Any,
    ) -> tuple[np.ndarray, np.ndarray]:
        knots = np.linspace(np.log(_LEAST_TELLING) - 0.5, np.log(max_disp), 18)
        if prior_disp_var is None:
            counts, mean = counts.T.astype(float, order="C"), np.maximum(mu.T, LEAST_MEAN, order="C")
            curves = np.column_stack([self.model.adjusted_likelihood(counts, mean, value) for value in np.exp(knots)])
            self._curves = curves
        else:  # PyDESeq2 asks for the posterior modes next, with the same genes and means
            curves = self._curves - (knots - np.log(alpha_hat)[:, None]) ** 2 / (2 * prior_disp_var)
        found = np.exp(peaks(knots, curves))
        # R climbs from the moment estimate, and at the lower bound the curve is too flat for it to move.
        stuck = (found < _LEAST_TELLING) | (alpha_hat <= min_disp)
        return np.where(stuck, min_disp, found), np.isfinite(found)


class _DataSet(DeseqDataSet):
    def fit_size_factors(self, *args: Any, **kwargs: Any) -> None:
        """They are in the metadata already."""
        self.layers["normed_counts"] = self.X / self.obs[["size_factors"]].to_numpy()
        self.var["_normed_means"] = self.layers["normed_counts"].mean(axis=0)

    def fit_dispersion_trend(self, vst: bool = False) -> None:
        """As R, which leaves the Poisson-like genes out from the start. With them, the trend comes out too low."""
        means, found = self.var["_normed_means"], self.var["genewise_dispersions"]
        telling = found > _LEAST_TELLING
        coefficients = _gamma_trend(1 / means[telling].to_numpy(), found[telling].to_numpy())
        if coefficients is None:
            typical = found[telling].mean() if telling.any() else _LEAST_TELLING
            coefficients = np.array([typical, 0])
        self.uns["trend_coeffs"] = pd.Series(coefficients, index=["a0", "a1"])
        self.uns["disp_function_type"] = "parametric"
        self.var["fitted_dispersions"] = self.disp_function(means.where(means > 0))

    def fit_dispersion_prior(self) -> None:
        super().fit_dispersion_prior()
        if np.isnan(self.uns["prior_disp_var"]):  # every gene looks Poisson
            self.uns["_squared_logres"], self.uns["prior_disp_var"] = 0.0, np.float64(0.25)


def fit_deseq2(model: Glm, counts: np.ndarray, matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    """Linear predictors, dispersions, Cook's outliers and replaced genes. `matrix` is the model written out."""
    samples = pd.DataFrame({"size_factors": np.exp(model.offset)}).rename(index=str)
    data = _DataSet(
        counts=pd.DataFrame(counts.T.astype(np.int64), index=samples.index).rename(columns=str),
        metadata=samples,
        design=pd.DataFrame(matrix, index=samples.index).rename(columns=str),
        inference=_Batched(model),
        quiet=True,
    )
    data.deseq2()
    outlier = np.asarray(data.cooks_outlier())
    replaced = data.var["replaced"].to_numpy(dtype=bool)
    if replaced.any():  # an outlier was a gene's only count
        outlier = outlier | data.var_names.isin(data.new_all_zeroes_genes)
    return data.varm["LFC"].to_numpy() @ matrix.T, data.var[["dispersions"]].to_numpy(), outlier, replaced


def _gamma_trend(inverse_means: np.ndarray, dispersions: np.ndarray) -> np.ndarray | None:
    """a0 + a1 / mean, by gamma regression without the genes far from the curve; None unless both are positive."""
    basis, coefficients = np.column_stack([np.ones(len(dispersions)), inverse_means]), np.array([0.1, 1])
    for _ in range(12):
        ratio = dispersions / (basis @ coefficients)
        near, before = (ratio > 1e-4) & (ratio < 15), coefficients
        for _ in range(25):
            trend = basis[near] @ coefficients
            coefficients = np.maximum(
                np.linalg.lstsq(basis[near] / trend[:, None], dispersions[near] / trend)[0], coefficients / 4
            )
        if (coefficients < 1e-10).any():
            return None
        if (np.log(coefficients / before) ** 2).sum() < 1e-6:
            break
    return coefficients
