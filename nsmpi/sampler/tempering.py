"""Softens the likelihood to L^beta, as far as a mixture can still follow it.

A mixture fitted to a posterior too thin or too curved for it settles on one part, and never learns
of the rest. Fitted to the softened posterior, it covers the whole.
"""

import math

import numpy as np

from nsmpi.arrays import Floats

# The effective sample size that beta must leave, as a share of the valid points.
EFFECTIVE_SHARE = 0.2
# Where more directions than this are constrained, even a perfect fit leaves less: so ask for less.
MANY_DIRECTIONS = 10
LARGEST_RETREAT = 0.8
LEAST_BETA = 1e-20
BISECTIONS = 12


def temper(
    log_likelihoods: Floats, log_prior_ratios: Floats, beta: float, dimension: int
) -> tuple[float, Floats]:
    """The next beta, and weights there that add up to their effective sample size."""
    log_likelihoods = log_likelihoods - log_likelihoods.max()

    def counts_at(beta: float) -> Floats:
        log_weights = beta * log_likelihoods + log_prior_ratios
        weights = np.exp(log_weights - log_weights.max())
        # So that one outlier cannot take over the fit (Ionides 2008).
        weights = np.minimum(weights, weights.mean() * math.sqrt(len(weights)))
        return np.asarray(weights * (weights.sum() / (weights**2).sum()))

    def is_soft_enough(beta: float) -> bool:
        counts = counts_at(beta)
        mean = np.average(log_likelihoods, weights=counts)
        # A normal in k dimensions has var(ln L) = k / 2. The margin between beta and 1 covers the
        # tails, and costs about the same share of the proposals whatever k is.
        constrained = 2 * beta**2 * np.average((log_likelihoods - mean) ** 2, weights=counts)
        highest = 1 / (1 + 1 / math.sqrt(max(constrained, 1)))
        share = EFFECTIVE_SHARE / max(min(constrained, dimension) / MANY_DIRECTIONS, 1) ** 2
        return bool(beta <= highest and counts.sum() >= share * len(counts))

    low, high = max(LARGEST_RETREAT * beta, LEAST_BETA), 1.0
    for _ in range(BISECTIONS):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if is_soft_enough(middle) else (low, middle)
    return low, counts_at(low)
