"""Whether donors vary log-normally, or mostly downwards: some all but lose a gene that the others share.

A log-normal model takes such a donor for a wide spread in both directions, or for an effect.
"""

from dataclasses import replace

import numpy as np

from donorwise.solvers.algebra import centre_within
from donorwise.solvers.integrated_test import evidence
from donorwise.solvers.negative_binomial import PRIOR_SD, CountModel

_SKEWS = (1, 3)
_VALUES, _GENES = 3000, (20, 300)  # genes x samples on which the models are compared, and bounds on the genes
_LEAST_COUNT = 10  # in the mean sample; below that, counting noise hides the shape
_CLEAR_GAIN = 0.03  # in the median gene's log likelihood, for each residual
_LEAST_SD = 1.0


def with_best_skew(model: CountModel, variance: float, counts: np.ndarray, cell_dispersion: np.ndarray) -> CountModel:
    """The `model` as it is, unless a skewed one clearly fits better. Its `noise` multiplies the typical `variance`."""
    assert model.noise is not None
    order = np.lexsort([(counts**2).sum(axis=1), counts.sum(axis=1)])
    order, n_genes = order[counts.mean(axis=1)[order] > _LEAST_COUNT], np.clip(_VALUES // counts.shape[1], *_GENES)
    if len(order) < _GENES[0]:
        return model
    genes = order[:: max(len(order) // n_genes, 1)]
    data = counts[genes], cell_dispersion[genes]
    # Genes this erratic are no noisier in a noisy sample than others are, so a sample's excess adds to their variance.
    floor = variance * (model.noise - model.noise.min())
    best, reached = model, evidence(model, *data)
    for skew in _SKEWS:
        candidate = replace(model, noise=None, floor=floor, skew=skew)
        found = evidence(candidate, *data)
        if np.median(np.nan_to_num(found - reached)) <= _CLEAR_GAIN * model.residual_df * (best is model):
            break
        best, reached = candidate, found
    if best is model:
        return model
    # The offsets came from mean logs, which lost genes drag down: centre the effects again.
    effects = best.profile(counts[order], cell_dispersion[order], np.array([variance])).effect
    best = replace(best, offset=best.offset + np.nanmedian(effects) * best.columns[:, -1])
    return _with_bounded_nuisance(best, data[0])


def _with_bounded_nuisance(model: CountModel, counts: np.ndarray) -> CountModel:
    """One donor's loss of a gene must not pass for a huge batch effect: these get a prior as wide as the genes show."""
    if model.columns.shape[1] == 1:
        return model
    # Each with the spread of a balanced indicator, however the terms were coded.
    nuisance = np.linalg.qr(centre_within(model.columns[:, :-1], model.strata))[0] * np.sqrt(len(model.strata)) / 2
    columns = np.column_stack([nuisance, model.columns[:, -1]])
    slopes = np.linalg.lstsq(centre_within(columns, model.strata), (np.log(counts + 0.5) - model.offset).T)[0][:-1]
    sd = np.clip(1.4826 * np.median(np.linalg.norm(slopes, axis=0)), _LEAST_SD, PRIOR_SD)
    return replace(model, columns=np.column_stack([nuisance * sd / PRIOR_SD, model.columns[:, -1]]))
