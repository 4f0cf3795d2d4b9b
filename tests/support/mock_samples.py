"""Posterior samples whose true likelihood is known."""

import numpy as np

from support.plain_likelihoods import bivariate_normal, lambda_tilde

CHIRP_MASS = 1.186
MERGER_HEADER = "m1_source m2_source Lambda1 Lambda2"


def pulsar_samples(count, mass=(1.4, 0.1), radius=(11.8, 0.8), correlation=0.6, seed=0):
    return bivariate_normal(mass, radius, correlation).rvs(count, random_state=seed)


def merger_samples(count, likelihood, seed=0):
    """q flat on [0.7, 1] and each Lambda flat, times a likelihood(Lambda-tilde) of at most 1."""
    rng = np.random.default_rng(seed)
    q = rng.uniform(0.7, 1, 40 * count)
    m1 = CHIRP_MASS * (1 + q) ** 0.2 / q**0.6
    draws = np.column_stack([m1, m1 * q, *rng.uniform(0, [[2500], [4500]], (2, len(q)))])
    kept = draws[rng.random(len(q)) < likelihood(lambda_tilde(*draws.T))]
    assert len(kept) >= count
    return kept[:count]


def like_gw170817(tilde):
    return np.exp(-0.5 * ((tilde - 300) / 280) ** 2)
