"""A scenario's posterior with each of its constraints left out, by importance sampling.

Dividing the posterior by one likelihood gives wild weights, and misses whatever that constraint
forbade. So three samples are pooled: the posterior, a widened fit to it, and the prior. A draw's
weight is the wanted density over the pool's (Veach and Guibas' balance heuristic).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp, ndtr, ndtri

from nsmpi.arrays import Floats
from nsmpi.stars.batch import Batch
from nsmpi_analysis.reductions.marginal import QUANTILES, marginal
from nsmpi_analysis.reductions.sizes import affordable, pool_draws
from nsmpi_analysis.run import Run, reduction
from nsmpi_analysis.solving import in_batches

FEWEST_EFFECTIVE = 200
LEAST_EFFECT = 0.01
SHOWN = ("R_1.4", "R_2.0", "M_TOV", "Lambda_1.4")


@dataclass(frozen=True)
class LeftOut:
    """`ln_predictive` is ln Z of all the constraints, less ln Z of the others.

    `effect` is the total variation distance between the posteriors with and without: the most by
    which the constraint changes the probability of any statement about the parameters.
    """

    ess: float
    reliable: bool
    ln_predictive: float
    effect: float
    quantities: dict[str, dict[str, float]]


def leave_one_out(run: Run, scenario: str, size: int | None = None) -> dict[str, LeftOut]:
    """By the name of the constraint left out. Empty for a scenario with fewer than two."""
    several = len(run.study.scenarios[scenario].constraints) > 1
    return _each_left_out(run, scenario, size or pool_draws(run)) if several else {}


def without_effect(run: Run, scenario: str, size: int | None = None) -> list[str] | None:
    """The constraints that change no probability by LEAST_EFFECT; None without an evidence.

    The stored likelihoods cannot tell: a hard cut is constant over the posterior that it shapes.
    """
    results = _each_left_out(run, scenario, size or pool_draws(run))
    if len(results) < len(run.study.scenarios[scenario].constraints):
        return None
    return [name for name, result in results.items() if result.effect < LEAST_EFFECT]


@reduction
def _each_left_out(run: Run, scenario: str, size: int) -> dict[str, LeftOut]:
    constraints, priors = run.study.scenarios[scenario].constraints, run.study.priors
    ln_z = run.file.evidence(scenario)[0]
    if not constraints or not np.isfinite(ln_z):
        return {}
    names, target = [*SHOWN, *run.free_parameters], run.study.target(scenario)

    def solved(batch: Batch) -> Floats:
        table = np.full((len(batch), len(constraints) + len(names)), -np.inf)
        if batch.accepted.any():
            kept = batch.take(np.flatnonzero(batch.accepted))
            table[batch.accepted] = np.column_stack([target.terms(kept), kept.table(names)])
        return table

    posterior = run.subsample(scenario, size)
    fresh = affordable(run, size)
    extra, ln_extra = wider_draws(priors.to_unit(posterior), fresh, run.study.sampler.seed)
    table = in_batches(target.solve, np.vstack([posterior, priors.transform(extra)]), solved)
    terms, values = table[:, : len(constraints)], table[:, len(constraints) :]
    ln_l = target.total(terms)
    rejected = np.isneginf(values[:, -1])  # An accepted draw has its parameters there.
    ln_pool = np.logaddexp(np.log(len(posterior)) + ln_l - ln_z, ln_extra)
    ln_all = logsumexp(ln_l - ln_pool)
    weights_with_all = np.exp(ln_l - ln_pool - ln_all)
    # The chain's draws are correlated, so their weights count for less.
    inflation = np.ones(len(table))
    chain_ess = marginal(run, scenario, "lnL").statistics["ess"]
    inflation[: len(posterior)] = np.fmax(len(posterior) / chain_ess, 1.0)

    results = {}
    for constraint in constraints:
        others = [x.name for x in constraints if x is not constraint]
        ln_weights = target.total(terms, others) - ln_pool
        ln_weights[rejected] = -np.inf  # also when no other constraint is left to say so
        ln_others = logsumexp(ln_weights)
        weights = np.exp(ln_weights - ln_others)
        ess = float(1 / (inflation @ weights**2))
        quantities = _weighted_statistics(names, values, weights, inflation)
        reliable = ess >= FEWEST_EFFECTIVE
        effect = float(np.abs(weights - weights_with_all).sum() / 2)
        ln_predictive = float(ln_all - ln_others)
        results[constraint.name] = LeftOut(ess, reliable, ln_predictive, effect, quantities)
    return results


def wider_draws(posterior: Floats, size: int, seed: int) -> tuple[Floats, Floats]:
    """`size` draws each of the prior and of a widened fit to `posterior`, in the unit cube.

    Also ln of (size x density), summed over the two, at the posterior's draws and then at these.
    The fit is a normal in probit coordinates, where the prior is the standard normal.
    """
    edge = np.finfo(float).epsneg
    z = ndtri(np.clip(posterior, edge, 1 - edge))
    centre = z.mean(axis=0)
    variance, axes = np.linalg.eigh(np.atleast_2d(np.cov(z.T, bias=True)))
    # Twice as wide where the data constrain, but no wider than the prior where they do not.
    width = np.sqrt(np.clip(4 * variance, 1e-12, np.maximum(variance, 1.0)))
    noise = np.random.default_rng([seed, 1]).normal(size=(2, size, len(centre)))
    extra = np.vstack([noise[0], centre + noise[1] * width @ axes.T])
    pool = np.vstack([z, extra])
    exponent = pool**2 - ((pool - centre) @ axes / width) ** 2
    ln_fit = exponent.sum(axis=1) / 2 - np.log(width).sum()
    return ndtr(extra), np.log(size) + np.logaddexp(0.0, ln_fit)


def _weighted_statistics(
    names: Sequence[str], values: Floats, weights: Floats, inflation: Floats
) -> dict[str, dict[str, float]]:
    statistics: dict[str, Any] = {}
    for name, column in zip(names, values.T, strict=True):
        rows = np.isfinite(column) & (weights > 0)
        if rows.any():
            x, w = column[rows], weights[rows] / weights[rows].sum()
            mean = w @ x
            quantiles = np.quantile(x, list(QUANTILES.values()), weights=w, method="inverted_cdf")
            statistics[name] = {
                "mean": float(mean),
                "sd": float(np.sqrt(w @ (x - mean) ** 2)),
                **dict(zip(QUANTILES, quantiles.tolist(), strict=True)),
                "mcse": float(np.sqrt(inflation[rows] @ (w * (x - mean)) ** 2)),
            }
    return statistics
