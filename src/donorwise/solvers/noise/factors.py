"""Latent factors, and their link to the group."""

import numpy as np
from scipy import linalg

from donorwise.solvers.noise.contrast import Contrast, changed_genes, effect_if_changed, null_df
from donorwise.solvers.noise.state import SETTLED, State, View

_FACTOR_STEPS = 6


def fit_factors(state: State, contrast: Contrast, most_factors: int) -> None:
    """Fit all of Sigma, the group's direction included, by EM with scoring steps."""
    group, n = state.response, len(state.response)
    for _ in range(_FACTOR_STEPS):
        view, before = state.view(), state.noise
        changed, contrast = changed_genes(view.effect, view.effect_variance, contrast, null_df(view))
        effect, freed = effect_if_changed(view, contrast)
        # A gene's expected score, and what the doubt over whether it has changed adds to its square.
        score = view.score - view.response * (changed * effect)[:, None]
        doubt = changed * (1 - changed) * effect**2
        size = (
            np.einsum("gi,gi->g", view.score, view.deviation) - changed * freed * view.effect**2 / view.effect_variance
        )
        weight = 3 * n / np.maximum(size, 3 * n)  # an erratic gene counts for less
        everything = np.ones(len(weight))
        state.centre = state.centre + view.axes @ np.linalg.solve(
            view.total_precision(everything, changed * freed), weight @ score
        )
        state.response = _response(view, group, changed, effect)
        slope = (score.T * (state.variance * weight)) @ score - view.total_precision(
            state.variance, changed * freed + weight * doubt / view.effect_variance
        )
        _split_sigma(state, view, np.diag(view.values) + slope / view.information, most_factors)
        state.update_variances(view)
        if not state.factors.size and np.std(np.log(state.noise / before)) < SETTLED:
            break


def _response(view: View, group: np.ndarray, changed: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """The pattern that changed genes follow. If donors respond unevenly, that must not pass for a factor."""
    weight = changed / np.maximum((effect / 1.5) ** 2, 1)  # no huge effect may set the pattern alone
    firmness = 10 * len(group) / (group @ group)
    information = (weight * (effect**2 + view.effect_variance)) @ view.precision + firmness
    pattern = view.axes @ (((weight * effect) @ view.score + firmness * group @ view.axes) / information)
    uneven = pattern[1:] / max(abs(pattern[0]), np.linalg.norm(pattern[1:])) * np.sign(pattern[0])
    return group[0] * np.append(1, uneven)


def _split_sigma(state: State, view: View, target: np.ndarray, most_factors: int) -> None:
    """Bring noise + factors near `target`, keeping only factors that stand out of its sampling error."""
    n, scale = len(target), np.diag(view.information)[:, None] ** 0.25
    for _ in range(2):
        excess = target - (view.samples.T * state.noise) @ view.samples
        values, vectors = linalg.eigh(scale * excess * scale.T, subset_by_index=[max(n - most_factors, 0), n - 1])
        kept = values > 2.2 * np.sqrt(n)  # errors alone reach 2 sqrt(n)
        debiased = (values[kept] + np.sqrt(values[kept] ** 2 - 4 * n)) / 2
        factors = vectors[:, kept] * np.sqrt(debiased) / scale
        state.update_noise(view, (excess - factors @ factors.T) * view.information)
    state.factors = view.axes @ factors
