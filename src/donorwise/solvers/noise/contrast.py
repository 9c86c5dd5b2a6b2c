"""The genes' differences between the groups, as a mixture of unchanged and changed genes."""

from typing import NamedTuple

import numpy as np
from scipy import special

from donorwise.solvers.noise.state import View

_EFFECT_VARIANCE, _EFFECT_DF = 0.5**2, 3  # the t distribution of the natural-log effects that are not 0
_CHANGED_SHARE = (0.02, 0.4)
_TAIL_DF = 6  # of an unchanged gene's t distribution, beyond its residual degrees of freedom
_CONTRAST_STEPS = 25


class Contrast(NamedTuple):
    centre: float
    inflation: float  # the unchanged genes' between-sample variance, over what the residuals predict
    changed_share: float
    changed_mean: float


def changed_genes(effect: np.ndarray, variance: np.ndarray, contrast: Contrast, df: int) -> tuple[np.ndarray, Contrast]:
    """Each gene's chance of having an effect, and the mixture updated for it. The unchanged ones follow a t."""
    wide = variance + _EFFECT_VARIANCE
    log_odds = _log_t(effect - contrast.changed_mean, wide, _EFFECT_DF) - _log_t(effect, variance, df)
    changed = special.expit(special.logit(contrast.changed_share) + log_odds)
    weight = changed * (_EFFECT_DF + 1) / (_EFFECT_DF * wide + (effect - contrast.changed_mean) ** 2)
    mean = weight @ effect / (weight.sum() + 5 / _EFFECT_VARIANCE)
    return changed, contrast._replace(changed_share=np.clip(changed.mean(), *_CHANGED_SHARE), changed_mean=mean)


def _log_t(x: np.ndarray, variance: np.ndarray, df: int) -> np.ndarray:
    return -special.betaln(df / 2, 0.5) - (np.log(df * variance) + (df + 1) * np.log1p(x**2 / variance / df)) / 2


def fit_contrast(view: View, gene_variance: np.ndarray) -> Contrast:
    between = gene_variance * view.between
    df = null_df(view)
    contrast = Contrast(float(np.median(view.effect)), 1.0, 0.1, 0.0)
    for _ in range(_CONTRAST_STEPS):
        variance = view.effect_variance + (contrast.inflation - 1) * between
        effect = view.effect - contrast.centre
        changed, contrast = changed_genes(effect, variance, contrast, df)
        weight = (1 - changed) * (df + 1) / (df * variance + effect**2)
        share = contrast.inflation * between / variance
        score = share @ (weight * effect**2 - (1 - changed)) - 8 * np.log(contrast.inflation)
        contrast = contrast._replace(
            centre=weight @ view.effect / weight.sum(),
            inflation=contrast.inflation * np.clip(1 + score / (share**2 @ (1 - changed) + 8), 0.5, 2),
        )
    return contrast


def null_df(view: View) -> int:
    return _TAIL_DF + len(view.values) - 1


def effect_if_changed(view: View, contrast: Contrast) -> tuple[np.ndarray, np.ndarray]:
    """A changed gene's expected effect, and the share of it that comes from the gene's own data."""
    room = (_EFFECT_DF * _EFFECT_VARIANCE + (view.effect - contrast.changed_mean) ** 2) / (_EFFECT_DF + 1)
    freed = room / (room + view.effect_variance)
    return freed * view.effect + (1 - freed) * contrast.changed_mean, freed
