"""How the samples vary, learned from many genes at once: each one's noisiness, and the factors that they share.

With the nuisance columns projected out and counting noise whitened, a gene's log counts are normal:

    y ~ N(centre + effect x response, counting I + variance Sigma),    Sigma = diag(noise) + factors factors'

`counting` is known and `variance` is the gene's own. Most genes have no effect; the others' is wide. Residuals
show Sigma in every direction but the group's. The genes with no effect show that direction too, which is where the
power comes from: it tells how much of a difference between the groups is the factors' doing.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

_EFFECT_VARIANCE, _EFFECT_DF = 0.5**2, 3  # the t distribution of the natural-log effects that are not 0
_CHANGED_SHARE = (0.02, 0.4)
_GENE_DF = 4  # how firmly a gene's variance is held to the common one
_NOISE_FIRMNESS = 4.0
_GATE = (3, 6)  # standard deviations of chance, between which the factors are phased out
_WIDENING = (0.02, 0.25)  # bounds on how much the factors may add to the effects' error variance
_AMPLE_DF = 6  # with fewer residuals, chance and biology look more alike, and the factors count for less
_SETTLED = 0.02  # a change in log noise that is not worth another step
_NOISE_STEPS, _CONTRAST_STEPS, _FACTOR_STEPS = 5, 25, 6


class SampleNoise(NamedTuple):
    shift: np.ndarray  # to add to the offset
    noise: np.ndarray
    factors: np.ndarray  # samples x factors


class _Contrast(NamedTuple):
    """The genes' differences between the groups, as a mixture."""

    centre: float
    inflation: float  # the unchanged genes' between-sample variance, over what the residuals predict
    changed_share: float
    changed_mean: float


class _View:
    """All genes along the eigenvectors of Sigma, where every gene's covariance is diagonal."""

    def __init__(self, state: "_State", sigma: np.ndarray) -> None:
        values, self.axes = np.linalg.eigh(sigma)
        self.values = np.maximum(values, 0)
        self.samples = state.basis @ self.axes
        self.precision = 1 / (state.counting[:, None] + state.variance[:, None] * self.values)
        self.deviation = (state.y - state.centre) @ self.axes
        self.score = self.deviation * self.precision
        response = state.response @ self.axes
        self.response = self.precision * response
        self.effect_variance = 1 / (self.response @ response)
        self.effect = self.score @ response * self.effect_variance
        self.residual_score = self.score - self.response * self.effect[:, None]
        informed = state.variance[:, None] * self.precision
        self.information = informed.T @ informed  # twice that of each entry of Sigma

    def total_precision(self, weight: np.ndarray, freed: np.ndarray) -> np.ndarray:
        """The weighted sum of the genes' precision matrices, with the share `freed` of each effect estimated."""
        lost = self.response * (weight * freed * self.effect_variance)[:, None]
        return np.diag(weight @ self.precision) - lost.T @ self.response


@dataclass
class _State:
    basis: np.ndarray  # samples x coordinates; the group is the first coordinate
    y: np.ndarray
    counting: np.ndarray
    common_variance: float
    variance: np.ndarray
    noise: np.ndarray
    centre: np.ndarray
    response: np.ndarray
    factors: np.ndarray

    def view(self) -> _View:
        return _View(self, (self.basis.T * self.noise) @ self.basis + self.factors @ self.factors.T)

    def update_variances(self, view: _View) -> None:
        seen = view.residual_score**2 @ view.values
        expected = view.precision @ view.values - view.effect_variance * (view.response**2 @ view.values)
        prior = _GENE_DF * self.common_variance
        self.variance = (self.variance**2 * seen + prior) / (self.variance * expected + _GENE_DF)

    def update_noise(self, view: _View, slope: np.ndarray) -> None:
        """A damped scoring step, given the likelihood's `slope` in Sigma."""
        squares = view.samples**2
        score = self.noise * np.einsum("si,si->s", view.samples @ slope, view.samples)
        information = self.noise**2 * np.einsum("si,si->s", squares @ view.information, squares)
        score -= _NOISE_FIRMNESS * np.log(self.noise / np.median(self.noise))
        # A pair's two samples see the same evidence, and would each take the whole step.
        damping = 0.8 * min(1, (self.basis.shape[1] + 1) / len(self.noise))
        self.noise = self.noise * np.clip(1 + damping * score / (information + _NOISE_FIRMNESS), 0.4, 3)


def learn_sample_noise(
    y: np.ndarray, counting: np.ndarray, nuisance: np.ndarray, group: np.ndarray, most_factors: int
) -> SampleNoise:
    """`y` and its variance from `counting` alone are genes x samples; `nuisance` includes the intercepts."""
    log_counting = np.log(counting)
    sd = np.exp(np.median(log_counting - log_counting.mean(axis=1, keepdims=True), axis=0) / 2)[:, None]
    rotation = np.linalg.qr(np.column_stack([nuisance, group]) / sd, mode="complete")[0][:, nuisance.shape[1] :]
    state = _start(y, (counting / sd.T**2).mean(axis=1), rotation / sd, group)

    structure, residual_df = _fit_noise(state), len(state.centre) - 1
    view = state.view()
    contrast, group = _fit_contrast(view, state.variance), state.response
    state.centre = state.centre + contrast.centre * state.response
    # Groups that differ by far more than random groups would are different for real, in so many genes that the
    # unchanged ones can't be told apart. Factors would then explain the biology away.
    # Chance allows for factors that few residuals can't show, and for error in the estimate.
    chance = np.sqrt(structure**2 + 1 / max(residual_df, _AMPLE_DF) + 0.15**2)
    low, high = np.log1p(chance * np.array(_GATE))
    trust = np.clip((high - np.log(contrast.inflation)) / (high - low), 0, 1) if most_factors else 0.0
    trust *= np.interp(residual_df, [2, _AMPLE_DF], [0, 1])
    noise, centre = state.noise, state.centre
    if trust > 0:
        _fit_factors(state, contrast, most_factors)
        # Many small real effects look like a wider null too, so it may widen only so far.
        widening = np.median(replace(state, response=group).view().effect_variance / view.effect_variance) - 1
        allowed = np.clip(structure, *_WIDENING)
        trust = min(trust, allowed / max(widening, allowed))
    noise, centre = trust * state.noise + (1 - trust) * noise, trust * state.centre + (1 - trust) * centre
    scale = np.exp(np.log(noise).mean())
    return SampleNoise(rotation * sd @ centre, noise / scale, rotation * sd @ state.factors * np.sqrt(trust / scale))


def _start(y: np.ndarray, counting: np.ndarray, basis: np.ndarray, group: np.ndarray) -> _State:
    y, (n_samples, n) = y @ basis, basis.shape
    excess = np.median((y[:, 1:] ** 2).sum(axis=1) - 0.8 * (n - 1) * counting)
    common = max(excess / (basis[:, 1:] ** 2).sum(), 0.003)
    variance, noise = np.full(len(y), common), np.ones(n_samples)
    return _State(basis, y, counting, common, variance, noise, np.zeros(n), group @ basis, np.zeros((n, 0)))


def _fit_noise(state: _State) -> float:
    """Fit the noise to the residuals alone. Returns the relative sd, from what the noise leaves, of random groups' variance."""
    everything = np.ones(len(state.y))
    for step_number in range(_NOISE_STEPS):
        view = state.view()
        pinned = np.outer(view.axes[0], view.axes[0]) * view.precision.sum()  # residuals say nothing of the group
        step = np.linalg.solve(view.total_precision(everything, everything) + pinned, view.residual_score.sum(axis=0))
        state.centre = state.centre + view.axes @ step
        residual = view.residual_score - view.residual_score.mean(axis=0)
        slope = (residual.T * state.variance) @ residual - view.total_precision(state.variance, everything)
        before = state.noise
        state.update_noise(view, slope)
        state.update_variances(view)
        if np.std(np.log(state.noise / before)) < _SETTLED and step_number:
            break
    n = len(view.values)
    unexplained = max((slope**2 / view.information).sum() - n**2, 0)
    return np.sqrt(2 * unexplained) / (view.values @ np.sqrt(np.diag(view.information)))


def _changed(effect: np.ndarray, variance: np.ndarray, contrast: _Contrast, df: int) -> tuple[np.ndarray, _Contrast]:
    """Each gene's chance of having an effect, and the mixture updated for it. The unchanged ones follow a t."""
    wide = variance + _EFFECT_VARIANCE
    log_odds = _log_t(effect - contrast.changed_mean, wide, _EFFECT_DF) - _log_t(effect, variance, df)
    changed = special.expit(special.logit(contrast.changed_share) + log_odds)
    weight = changed * (_EFFECT_DF + 1) / (_EFFECT_DF * wide + (effect - contrast.changed_mean) ** 2)
    mean = weight @ effect / (weight.sum() + 5 / _EFFECT_VARIANCE)
    return changed, contrast._replace(changed_share=np.clip(changed.mean(), *_CHANGED_SHARE), changed_mean=mean)


def _log_t(x: np.ndarray, variance: np.ndarray, df: int) -> np.ndarray:
    return -special.betaln(df / 2, 0.5) - (np.log(df * variance) + (df + 1) * np.log1p(x**2 / variance / df)) / 2


def _fit_contrast(view: _View, gene_variance: np.ndarray) -> _Contrast:
    between = gene_variance * (view.response**2 @ view.values) * view.effect_variance**2
    df = _GENE_DF + len(view.values) - 1
    contrast = _Contrast(float(np.median(view.effect)), 1.0, 0.1, 0.0)
    for _ in range(_CONTRAST_STEPS):
        variance = view.effect_variance + (contrast.inflation - 1) * between
        effect = view.effect - contrast.centre
        changed, contrast = _changed(effect, variance, contrast, df)
        weight = (1 - changed) * (df + 1) / (df * variance + effect**2)
        share = contrast.inflation * between / variance
        score = share @ (weight * effect**2 - (1 - changed)) - 8 * np.log(contrast.inflation)
        contrast = contrast._replace(
            centre=weight @ view.effect / weight.sum(),
            inflation=contrast.inflation * np.clip(1 + score / (share**2 @ (1 - changed) + 8), 0.5, 2),
        )
    return contrast


def _fit_factors(state: _State, contrast: _Contrast, most_factors: int) -> None:
    """Fit all of Sigma, the group's direction included, by EM with scoring steps."""
    group, n = state.response, len(state.response)
    for _ in range(_FACTOR_STEPS):
        view, before = state.view(), state.noise
        changed, contrast = _changed(view.effect, view.effect_variance, contrast, _GENE_DF + n - 1)
        room = (_EFFECT_DF * _EFFECT_VARIANCE + (view.effect - contrast.changed_mean) ** 2) / (_EFFECT_DF + 1)
        freed = room / (room + view.effect_variance)
        effect = freed * view.effect + (1 - freed) * contrast.changed_mean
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
        if not state.factors.size and np.std(np.log(state.noise / before)) < _SETTLED:
            break


def _response(view: _View, group: np.ndarray, changed: np.ndarray, effect: np.ndarray) -> np.ndarray:
    """The pattern that changed genes follow. If donors respond unevenly, that must not pass for a factor."""
    weight = changed * 2.25 / np.maximum(effect**2, 2.25)
    firmness = 10 * len(group) / (group @ group)
    information = (weight * (effect**2 + view.effect_variance)) @ view.precision + firmness
    pattern = view.axes @ (((weight * effect) @ view.score + firmness * group @ view.axes) / information)
    uneven = pattern[1:] / max(abs(pattern[0]), np.linalg.norm(pattern[1:])) * np.sign(pattern[0])
    return group[0] * np.append(1, uneven)


def _split_sigma(state: _State, view: _View, target: np.ndarray, most_factors: int) -> None:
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
