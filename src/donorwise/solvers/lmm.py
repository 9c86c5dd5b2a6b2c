"""Weighted linear mixed models with random intercepts, one for each gene."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from donorwise.solvers import lmm_kernel
from donorwise.solvers.algebra import first_members, indicators
from donorwise.solvers.lmm_kernel import KNOWN_SCALE, ML, NO_DF
from donorwise.solvers.threads import over_genes


class LinearFit(NamedTuple):
    """One row for each gene. Variances and `df` are those of the last fixed coefficient."""

    coefficients: np.ndarray
    unscaled: np.ndarray  # the variance, over the residual variance
    rss: np.ndarray  # with the random effects' penalty
    residual_df: np.ndarray
    log_det: np.ndarray  # the criterion's determinants
    df: np.ndarray  # Satterthwaite's, if asked for
    fitted: np.ndarray  # with the random effects
    uncertainty: np.ndarray  # with a known scale: the variance of each row's random part, given the fixed effects
    ratios: np.ndarray  # each term's variance over the residual variance

    @property
    def scale(self) -> np.ndarray:
        return self.rss / self.residual_df

    @property
    def variance(self) -> np.ndarray:
        return self.scale * self.unscaled


@dataclass(frozen=True)
class LinearMixedModel:
    """The structure that all genes share. A row may stand for several observations: `n_obs` counts them all.

    Terms are level codes from 0; `nested` runs from the innermost outwards, and must not be empty.
    """

    fixed: np.ndarray
    nested: list[np.ndarray]
    crossed: list[np.ndarray]
    n_obs: int
    ridge: np.ndarray | float = 0.0  # the fixed coefficients' prior precision

    @property
    def terms(self) -> list[np.ndarray]:
        return self.nested + self.crossed

    def first_columns(self, n: int) -> "LinearMixedModel":
        """The model with only `fixed[:, :n]`."""
        return replace(self, fixed=self.fixed[:, :n], ridge=np.broadcast_to(self.ridge, self.fixed.shape[1])[:n])

    @cached_property
    def _layout(self) -> lmm_kernel.Layout:
        nested, crossed = self.nested, self.crossed
        sizes = [int(term.max()) + 1 for term in nested]
        starts = np.cumsum([0, *sizes])
        outer = [*nested[1:], np.zeros_like(nested[0])]
        parents = [starts[k + 1] + outer[k][first_members(term)] for k, term in enumerate(nested)]
        dummies = [indicators(term) for term in crossed]
        column_term = np.repeat(len(nested) + np.arange(len(crossed)), [d.shape[1] for d in dummies] or 0)
        return lmm_kernel.Layout(
            columns=np.ascontiguousarray(np.hstack([*dummies, self.fixed]), dtype=float),
            leaf=nested[0].astype(np.int64),
            parent=np.concatenate(parents).astype(np.int64),
            node_term=np.repeat(np.arange(len(nested)), sizes),
            column_term=column_term,
            n_leaves=sizes[0],
            ridge=np.append(np.zeros(len(column_term)), np.broadcast_to(self.ridge, self.fixed.shape[1])),
        )

    def fit(
        self,
        response: np.ndarray,
        weights: np.ndarray | float = 1.0,
        within: np.ndarray | float = 0.0,
        ratios: np.ndarray | float | None = None,
        *,
        optimise: bool = True,
        probe: bool = True,
        criterion: int = ML,
        df_rule: int = NO_DF,
        n_obs: np.ndarray | None = None,
        tilt: np.ndarray | float = 0.0,
        prior: float = 0.0,
    ) -> LinearFit:
        """Fit genes x rows, starting from `ratios` or, unless `optimise`, at them. `probe` looks for a second valley.

        `within` is each gene's weighted sum of squares among the observations inside the rows, and `n_obs` its own
        number of observations. With a known scale, the deviance gains `tilt` x ratio - `prior` x log ratio.
        """

        def full(values: np.ndarray | float, *shape: int) -> np.ndarray:
            whole = isinstance(values, np.ndarray) and values.shape == shape
            return np.require(values if whole else np.full(shape, values), float, ["C", "W"])

        (n_genes, n_rows), n_terms = response.shape, len(self.terms)
        out = LinearFit(
            coefficients=np.empty((n_genes, self.fixed.shape[1])),
            **{name: np.full(n_genes, np.nan) for name in ("unscaled", "rss", "residual_df", "log_det", "df")},
            fitted=np.empty(response.shape),
            uncertainty=np.empty((n_genes, n_rows * (criterion == KNOWN_SCALE))),
            ratios=np.full((n_genes, n_terms), 0.0 if ratios is None else ratios, dtype=float),
        )
        data = [full(values, n_genes, n_rows) for values in (response, weights)]
        data += [full(within, n_genes), full(self.n_obs if n_obs is None else n_obs, n_genes)]
        data += [full(tilt, n_genes, n_terms)]
        layout = self._layout

        def task(genes: slice) -> None:
            arrays = [array[genes] for array in (*data, *out)]
            lmm_kernel.fit_genes(layout, optimise, probe, criterion, df_rule, float(prior), *arrays)

        over_genes(task, n_genes)
        return out
