"""Whether a gene set as a whole differs between the groups, with the donor as the replicate.

A set's genes vary together among donors, so a test that draws random genes finds sets in any split of the donors.
"""

from contextlib import suppress

import numpy as np
from scipy import sparse

from donorwise.design.design import Design
from donorwise.design.units import fixed_effect_units
from donorwise.errors import Untestable
from donorwise.methods.pseudobulk import pseudobulk
from donorwise.notes import collect_notes, note
from donorwise.solvers.moderation import moderate
from donorwise.solvers.tails import log_p_t
from donorwise.sums.sums import Sums

_ENOUGH_SETS = 30  # to learn a prior for their variances


def donor_pvalues(members: sparse.csr_array, is_up: np.ndarray, sums: Sums, design: Design) -> np.ndarray:
    """Two-sided, and 1 where the donors lean against `is_up`. `members` is sets x the genes of `sums`.

    It is NaN if the design leaves no replicates. Several groups get Bonferroni's test over their pairs.
    """
    parts = (
        ((sums.take_samples(samples, design.cell_sample), pair) for _, samples, pair in design.contrasts())
        if design.is_omnibus
        else [(sums, design)]
    )
    found = []
    for part in parts:
        with collect_notes(), suppress(Untestable):  # the methods have given these notes
            t, df = _moderated_t(members, *part)
            found.append(np.where(design.is_omnibus | ((t > 0) == is_up), np.exp(log_p_t(t, df)), 1))
    if not found:
        note(f"{design.cell_type}: the design leaves no donors as replicates, so no set gets a p-value.")
        return np.full(len(is_up), np.nan)
    return np.minimum(len(found) * np.min(found, axis=0), 1)


def _moderated_t(members: sparse.csr_array, sums: Sums, design: Design) -> tuple[np.ndarray, np.ndarray]:
    """A set's score in a unit is the mean of its genes' log ratios to their expected counts, less that of all genes."""
    units = fixed_effect_units(design)
    counts, library = pseudobulk(sums, design, units, design.cell_library).counts, units.pool(design.library)
    expected = np.outer(counts.sum(axis=1), library / library.sum())
    values = np.log(counts / np.maximum(expected, 1e-9) + 0.5)
    values -= values.mean(axis=0)
    model = units.model_matrix()

    # The weights are blind to the tested column, so they can't bias its test.
    nuisance = np.linalg.qr(model[:, :-1])[0]
    leverage = (nuisance**2).sum(axis=1)
    noise = (_residuals(values, nuisance) ** 2).mean(axis=0) / np.maximum(1 - leverage, 1e-9)
    weights = 1 / np.sqrt(np.maximum(noise, np.median(noise) / 2 + 1e-9))

    nuisance, sizes = np.linalg.qr(model[:, :-1] * weights[:, None])[0], members.sum(axis=1)
    scores = _residuals(members @ values / sizes[:, None] * weights, nuisance)
    tested = _residuals(model[:, -1] * weights, nuisance)
    effect, df = scores @ tested / np.linalg.norm(tested), np.full(len(sizes), len(model) - model.shape[1])
    variance = np.maximum((scores**2).sum(axis=1) - effect**2, 0) / df
    prior_df = 0.0
    if len(sizes) >= _ENOUGH_SETS:
        variance, prior_df = moderate(variance, df, np.log(sizes))
    return effect / np.sqrt(np.maximum(variance, 1e-12)), df + prior_df


def _residuals(values: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Of each row, on orthonormal columns."""
    return values - values @ basis @ basis.T
