"""Softens a likelihood to L^beta, so that a round's importance weights can carry a fit."""

import numpy as np

from nsmpi.arrays import Floats

# When even the old beta leaves too few effective points, a new one may still cost this share.
AFFORDABLE_LOSS = 0.2
LEAST_BETA = 1e-20
BISECTIONS = 10


def effective_counts(log_weights: Floats) -> Floats:
    """Weights that add up to their effective sample size.

    None exceeds sqrt(n) times the mean, so that one outlier cannot take over the fit.
    """
    weights = np.exp(log_weights - log_weights.max())
    weights = np.minimum(weights, weights.mean() * np.sqrt(len(weights)))
    return np.asarray(weights * (weights.sum() / (weights**2).sum()))


def raise_beta(
    log_likelihoods: Floats, log_prior_ratios: Floats, beta: float, enough: float
) -> tuple[float, Floats]:
    """The highest beta that leaves `enough` effective points, and the points' counts there."""

    def counts(beta: float) -> Floats:
        return effective_counts(beta * log_likelihoods + log_prior_ratios)

    wanted = min(enough, (1 - AFFORDABLE_LOSS) * counts(beta).sum())
    if (untempered := counts(1.0)).sum() >= wanted:
        return 1.0, untempered
    low, high = max(beta, LEAST_BETA), 1.0
    for _ in range(BISECTIONS):
        middle = (low * high) ** 0.5
        low, high = (middle, high) if counts(middle).sum() >= wanted else (low, middle)
    return low, counts(low)
