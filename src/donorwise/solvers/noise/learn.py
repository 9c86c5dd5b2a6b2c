"""Fitting the model, and deciding how far to trust what it says of the group's direction."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from donorwise.solvers.noise.contrast import fit_contrast
from donorwise.solvers.noise.factors import fit_factors
from donorwise.solvers.noise.state import fit_noise, start

_GATE = (3, 6)  # standard deviations of chance, between which the factors are phased out
_AMPLE_DF = 6  # with fewer residuals, chance and biology look more alike, and the factors count for less
_WIDENING = (0.02, 0.25)  # bounds on how much the factors may add to the effects' error variance
_DOUBTFUL = (7, 20)  # inflations between which chance stops being an explanation at all
_DOUBT_SDS = 2.5


class SampleNoise(NamedTuple):
    shift: np.ndarray  # to add to the offset
    noise: np.ndarray
    factors: np.ndarray  # samples x factors
    variance: float  # the typical gene's, which `noise` multiplies


def learn_sample_noise(
    y: np.ndarray, counting: np.ndarray, nuisance: np.ndarray, group: np.ndarray, most_factors: int
) -> SampleNoise:
    """`y` and its variance from `counting` alone are genes x samples; `nuisance` includes the intercepts."""
    log_counting = np.log(counting)
    sd = np.exp(np.median(log_counting - log_counting.mean(axis=1, keepdims=True), axis=0) / 2)[:, None]
    rotation = np.linalg.qr(np.column_stack([nuisance, group]) / sd, mode="complete")[0][:, nuisance.shape[1] :]
    plain = start(y, (counting / sd.T**2).mean(axis=1), rotation / sd, group)
    structure, residual_df = fit_noise(plain), rotation.shape[1] - 1
    view = plain.view()
    contrast = fit_contrast(view, plain.variance)
    plain.centre = plain.centre + contrast.centre * plain.response

    # Groups that differ by far more than random groups would are different for real, in so many genes that the
    # unchanged ones can't be told apart. Factors would then explain the biology away.
    plausible = _by_chance(contrast.inflation, structure, residual_df)
    trust = plausible * np.interp(residual_df, [2, _AMPLE_DF], [0, 1]) if most_factors else 0.0
    full = replace(plain)
    if trust > 0:
        fit_factors(full, contrast, most_factors)
        # Many small real effects look like a wider null too, so it may widen only so far.
        widening = np.median(replace(full, response=plain.response).view().effect_variance / view.effect_variance) - 1
        allowed = np.clip(structure, *_WIDENING)
        trust = min(trust, allowed / max(widening, allowed))
    # Just past the gate it may still be an unlucky split. A factor along the group widens the null for that.
    doubt = (1 - plausible) * np.interp(np.log(contrast.inflation), np.log(_DOUBTFUL), [1, 0])
    along_group = plain.response * np.sqrt(doubt * _DOUBT_SDS * structure * np.median(view.between))

    noise = trust * full.noise + (1 - trust) * plain.noise
    centre = trust * full.centre + (1 - trust) * plain.centre
    factors = np.column_stack([full.factors * np.sqrt(trust), along_group])
    scale, to_samples = np.exp(np.log(noise).mean()), rotation * sd
    return SampleNoise(
        to_samples @ centre,
        noise / scale,
        to_samples @ factors[:, factors.any(axis=0)] / np.sqrt(scale),
        float(np.median(plain.variance) * scale),
    )


def _by_chance(inflation: float, structure: float, residual_df: int) -> float:
    """1 where random groups could differ this much, falling to 0 where they could not."""
    # Beyond the structure seen: factors that few residuals can't show, and error in the estimate.
    sd = np.sqrt(structure**2 + 1 / max(residual_df, _AMPLE_DF) + 0.15**2)
    return float(np.interp(np.log(inflation), np.log1p(sd * np.array(_GATE)), [1, 0]))
