"""Weighted linear mixed models with random intercepts, one for each gene."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from donorwise.design.algebra import first_members, indicators
from donorwise.solvers import lmm_kernel
from donorwise.solvers.threads import over_genes


class LinearFit(NamedTuple):
    """One row for each gene. `variance` and `df` are those of the last fixed coefficient."""

    coefficients: np.ndarray
    variance: np.ndarray
    scale: np.ndarray  # the residual variance
    df: np.ndarray  # Satterthwaite's, if asked for
    fitted: np.ndarray  # with the random effects
    ratios: np.ndarray  # each term's variance over the residual variance


@dataclass(frozen=True)
class LinearMixedModel:
    """The structure that all genes share. A row may stand for several observations: `n_obs` counts them all."""

    layout: lmm_kernel.Layout
    n_terms: int

    @classmethod
    def of(
        cls, fixed: np.ndarray, nested: list[np.ndarray], crossed: list[np.ndarray], n_obs: int
    ) -> "LinearMixedModel":
        """Terms are level codes from 0; `nested` runs from the innermost outwards, and must not be empty."""
        sizes = [int(term.max()) + 1 for term in nested]
        starts = np.cumsum([0, *sizes])
        outer = [*nested[1:], np.zeros_like(nested[0])]
        parents = [starts[k + 1] + outer[k][first_members(term)] for k, term in enumerate(nested)]
        dummies = [indicators(term) for term in crossed]
        layout = lmm_kernel.Layout(
            columns=np.ascontiguousarray(np.hstack([*dummies, fixed]), dtype=float),
            leaf=nested[0].astype(np.int64),
            parent=np.concatenate(parents).astype(np.int64),
            node_term=np.repeat(np.arange(len(nested)), sizes),
            column_term=np.repeat(len(nested) + np.arange(len(crossed)), [d.shape[1] for d in dummies] or 0),
            n_leaves=sizes[0],
            n_obs=n_obs,
        )
        return cls(layout, len(nested) + len(crossed))

    def fit(
        self,
        response: np.ndarray,
        weights: np.ndarray,
        within: np.ndarray,
        ratios: np.ndarray | None = None,
        *,
        optimise: bool = True,
        reml: bool = False,
        satterthwaite: bool = False,
    ) -> LinearFit:
        """Fit genes x rows by maximum likelihood, starting from `ratios` or, unless `optimise`, at them.

        `within` is each gene's weighted sum of squares among the observations inside the rows.
        """
        n_genes, n_fixed = len(response), self.layout.columns.shape[1] - len(self.layout.column_term)
        out = LinearFit(
            coefficients=np.empty((n_genes, n_fixed)),
            variance=np.empty(n_genes),
            scale=np.empty(n_genes),
            df=np.full(n_genes, np.nan),
            fitted=np.empty(response.shape),
            ratios=np.zeros((n_genes, self.n_terms)) if ratios is None else ratios.copy(),
        )
        data = [np.ascontiguousarray(array, dtype=float) for array in (response, weights, within)]

        def task(genes: slice) -> None:
            arrays = [array[genes] for array in (*data, *out)]
            lmm_kernel.fit_genes(self.layout, optimise, reml, satterthwaite, *arrays)

        over_genes(task, n_genes)
        return out
