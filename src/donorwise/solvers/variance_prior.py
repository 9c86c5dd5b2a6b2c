"""Each gene's posterior for its between-sample variance, under a prior learned from all genes."""

import numpy as np

TAIL_DF = 5  # of the prior's t distribution: heavy tails let an erratic gene keep its own variance
_TYPICAL = -3.5  # a log variance to lean on when genes are few
_MIN_LOG_SCALE = -0.7


def variance_posterior(likelihood: np.ndarray, grid: np.ndarray, traits: np.ndarray) -> np.ndarray:
    """Genes x grid. A priori the log variance is t-distributed around a linear function of the genes' `traits`.

    The function and the scale maximise the marginal likelihood, by scoring with the empirical information.
    """
    like = np.exp(likelihood - likelihood.max(axis=1, keepdims=True))
    traits = np.column_stack([np.ones(len(like)), (traits - traits.mean(axis=0)) / (traits.std(axis=0) + 1e-9)])
    centre = np.array([_TYPICAL, *np.zeros(traits.shape[1])])
    firmness = np.array([0.05, *np.full(traits.shape[1] - 1, 2.0), 8.0])
    parameters, step, best = centre.copy(), np.zeros(len(centre)), -np.inf
    for _ in range(40):
        scale = np.exp(parameters[-1])
        distance = grid / scale - (traits @ parameters[:-1] / scale)[:, None]
        closeness = 1 / (TAIL_DF + distance * distance)
        prior = closeness * closeness * closeness  # to the power (TAIL_DF + 1) / 2
        prior /= np.einsum("gk->g", prior)[:, None]
        evidence = np.einsum("gk,gk->g", prior, like)
        reached = np.log(evidence).sum() - firmness @ (parameters - centre) ** 2 / 2
        if reached < best:  # the step overshot
            step /= 2
            parameters -= step
            continue
        posterior = prior * like / evidence[:, None]
        if reached - best < 0.05:
            break
        best, pull = reached, (TAIL_DF + 1) * (posterior - prior) * distance * closeness
        scores = np.column_stack(
            [traits * np.einsum("gk->g", pull)[:, None] / scale, np.einsum("gk,gk->g", pull, distance)]
        )
        information = scores.T @ scores + np.diag(firmness)
        slope = scores.sum(axis=0) - firmness * (parameters - centre)
        if parameters[-1] < _MIN_LOG_SCALE + 1e-9 and slope[-1] < 0:
            information[-1, -1] = 1e30
        step = np.linalg.solve(information, slope)
        step /= max(1, np.abs(step).max() / 0.7)
        step[-1] = max(step[-1], _MIN_LOG_SCALE - parameters[-1])
        parameters += step
    return posterior
