"""Shrunken effects and local false sign rates, by adaptive shrinkage."""

import numpy as np
from scipy import special

_PRIOR_SDS = np.array([0, *2.0 ** np.arange(-4, 4)])
_NULL_COUNT = 10  # pseudo-genes with no effect, which keep the estimated share of such genes on the high side
_STEPS = 200


def shrink(effect: np.ndarray, se: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Posterior means, and the chance that a sign is wrong or the effect is 0, under a mixture of centred normals."""
    variance = _PRIOR_SDS**2 + se[:, None] ** 2
    log_like = -(np.log(variance) + effect[:, None] ** 2 / variance) / 2
    like = np.exp(log_like - log_like.max(axis=1, keepdims=True))
    shares = np.where(_PRIOR_SDS == 0, 1, 1 / len(effect))
    for _ in range(_STEPS):
        shares = shares * ((1 / (like @ shares)) @ like) + _NULL_COUNT * (_PRIOR_SDS == 0)
    posterior = like * shares / (like @ shares)[:, None]
    kept = _PRIOR_SDS**2 / variance
    wrong_sign = special.ndtr(-np.abs(effect / se)[:, None] * np.sqrt(kept))
    wrong_sign[:, 0] = 1
    return effect * (posterior * kept).sum(axis=1), np.minimum((posterior * wrong_sign).sum(axis=1), 1)
