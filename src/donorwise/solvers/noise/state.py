"""The model's parameters, and their fit to the residuals alone."""

from dataclasses import dataclass

import numpy as np

_GENE_DF = 4  # how firmly a gene's variance is held to the common one
_NOISE_FIRMNESS = 12.0  # and a sample's noise to the median
_NOISE_STEPS = 5
SETTLED = 0.02  # a change in log noise that is not worth another step


class View:
    """All genes along the eigenvectors of Sigma, where every gene's covariance is diagonal."""

    def __init__(self, state: "State", sigma: np.ndarray) -> None:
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

    @property
    def between(self) -> np.ndarray:
        """The part of each effect's variance that comes from Sigma, for a gene variance of 1."""
        return self.response**2 @ self.values * self.effect_variance**2

    def total_precision(self, weight: np.ndarray, freed: np.ndarray) -> np.ndarray:
        """The weighted sum of the genes' precision matrices, with the share `freed` of each effect estimated."""
        lost = self.response * (weight * freed * self.effect_variance)[:, None]
        return np.diag(weight @ self.precision) - lost.T @ self.response


@dataclass
class State:
    basis: np.ndarray  # samples x coordinates; the group is the first coordinate
    y: np.ndarray
    counting: np.ndarray
    common_variance: float
    variance: np.ndarray
    noise: np.ndarray
    centre: np.ndarray
    response: np.ndarray
    factors: np.ndarray

    def view(self) -> View:
        return View(self, (self.basis.T * self.noise) @ self.basis + self.factors @ self.factors.T)

    def update_variances(self, view: View) -> None:
        seen = view.residual_score**2 @ view.values
        expected = view.precision @ view.values - view.between / view.effect_variance
        prior = _GENE_DF * self.common_variance
        self.variance = (self.variance**2 * seen + prior) / (self.variance * expected + _GENE_DF)

    def update_noise(self, view: View, slope: np.ndarray) -> None:
        """A damped scoring step, given the likelihood's `slope` in Sigma."""
        squares = view.samples**2
        score = self.noise * np.einsum("si,si->s", view.samples @ slope, view.samples)
        information = self.noise**2 * np.einsum("si,si->s", squares @ view.information, squares)
        score -= _NOISE_FIRMNESS * np.log(self.noise / np.median(self.noise))
        # A pair's two samples see the same evidence, and would each take the whole step.
        damping = 0.8 * min(1, (self.basis.shape[1] + 1) / len(self.noise))
        self.noise = self.noise * np.clip(1 + damping * score / (information + _NOISE_FIRMNESS), 0.4, 3)


def start(y: np.ndarray, counting: np.ndarray, basis: np.ndarray, group: np.ndarray) -> State:
    y, (n_samples, n) = y @ basis, basis.shape
    excess = np.median((y[:, 1:] ** 2).sum(axis=1) - 0.8 * (n - 1) * counting)
    common = max(excess / (basis[:, 1:] ** 2).sum(), 0.003)
    variance, noise = np.full(len(y), common), np.ones(n_samples)
    return State(basis, y, counting, common, variance, noise, np.zeros(n), group @ basis, np.zeros((n, 0)))


def fit_noise(state: State) -> float:
    """Fit the noise, in place, and return the structure that it leaves in the residuals.

    That is the relative sd, over random splits into groups, of the genes' variance between the groups.
    """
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
        if np.std(np.log(state.noise / before)) < SETTLED and step_number:
            break
    n = len(view.values)
    unexplained = max((slope**2 / view.information).sum() - n**2, 0)
    return np.sqrt(2 * unexplained) / (view.values @ np.sqrt(np.diag(view.information)))
