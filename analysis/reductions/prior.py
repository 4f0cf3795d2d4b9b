"""What the filters did to the prior, and what the data added."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from nsmpi.arrays import Floats
from nsmpi.quantities import STATUSES
from nsmpi.stars.solver import Solver
from nsmpi_analysis.reductions.batches import affordable, in_batches
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.unchanged_code import require_same_model
from nsmpi_analysis.run import Run, reduction

PRIOR_DRAWS = 200_000
INFORMATION_DRAWS = 2**17
# Levels of a distribution function at which it is kept: evenly spaced, and far into the tails.
TAIL_LEVELS = ndtr(np.linspace(-3.3, 3.3, 22))
LEVELS = np.union1d(np.linspace(0, 1, 17), TAIL_LEVELS)


@dataclass(frozen=True)
class Estimate:
    """A number and its Monte Carlo error."""

    value: float
    error: float


@dataclass(frozen=True)
class FilteredPrior:
    """From plain prior draws. `shares` go by status, which is the first filter that applies.

    `physical` counts the draws that no filter rejects but the cut on M_TOV.

    For each free parameter of the accepted draws: a histogram, and the prior probability below
    their quantiles at LEVELS. These are empty if too few draws pass the filters. There are no
    draws at all if the model is untrusted Python.
    """

    draws: int
    accepted: int
    physical: int
    shares: dict[str, Estimate]
    edges: dict[str, Floats]
    density: dict[str, Floats]
    knots: dict[str, Floats]
    bits: dict[str, Estimate]


@dataclass(frozen=True)
class Evidence:
    """ln Z against the whole prior, and against the prior cut down to what the filters accept."""

    whole: Estimate
    filtered: Estimate


@reduction
def filtered_prior(run: Run) -> FilteredPrior:
    if not run.can_solve:
        return FilteredPrior(0, 0, 0, {}, {}, {}, {}, {})
    require_same_model(run)
    priors, size = run.study.priors, affordable(run, PRIOR_DRAWS)
    unit = np.random.default_rng(run.study.sampler.seed).random((size, len(priors.free)))
    theta = priors.transform(unit)
    status = _statuses(run.study.solver, theta)
    counts = np.bincount(status.astype(int), minlength=len(STATUSES))
    shares = {
        name: Estimate(count / size, np.sqrt(max(count, 1) * (1 - count / size)) / size)
        for name, count in zip(STATUSES, counts.tolist(), strict=True)
        if count or name in run.study.solver.model.statuses
    }
    light = _only_too_light(run.study.solver, theta[status == STATUSES.index("too_light")])
    prior = FilteredPrior(size, int(counts[0]), int(counts[0]) + light, shares, {}, {}, {}, {})
    if prior.accepted < 10 * len(LEVELS):
        return prior
    for name, values in zip(priors.free, unit[status == 0].T, strict=True):
        physical = theta[status == 0, priors.names.index(name)]
        bins = min(round(len(values) ** (1 / 3)), 40)
        prior.density[name], prior.edges[name] = np.histogram(physical, bins, density=True)
        prior.knots[name] = np.r_[0.0, np.quantile(values, LEVELS[1:-1]), 1.0]
        prior.bits[name] = divergence(values, len(values), LEVELS)
    return prior


@reduction
def information(run: Run, scenario: str) -> dict[str, dict[str, Estimate]]:
    """Bits gained on each free parameter: Kullback-Leibler divergences of its marginals.

    "filters" is from the prior to the filtered prior, "data" from there to the posterior, and
    "total" from the prior to the posterior. Divergences do not add, so neither do these.
    """
    prior, unknown = filtered_prior(run), Estimate(np.nan, np.nan)
    unit = run.study.priors.to_unit(run.subsample(scenario, INFORMATION_DRAWS))
    gains = {}
    for name, values in zip(run.free_parameters, unit.T, strict=True):
        ess = float(np.minimum(marginal(run, scenario, name).statistics["ess"], len(values)))
        data = unknown
        if name in prior.knots:
            data = divergence(values, ess, prior.knots[name], prior.accepted)
        total = divergence(values, ess, LEVELS)
        gains[name] = {"filters": prior.bits.get(name, unknown), "data": data, "total": total}
    return gains


def divergence(unit: Floats, ess: float, knots: Floats, knot_draws: float = np.inf) -> Estimate:
    """KL divergence, in bits, of draws in (0, 1) from the distribution with quantiles `knots`.

    Bins follow both distributions, so a narrow one is resolved. The error includes the upward
    bias of a histogram: a value within two errors of zero is no gain.
    """
    edges = np.union1d(knots, np.quantile(unit, TAIL_LEVELS))
    p = np.histogram(unit, edges)[0] / len(unit)
    q = np.diff(np.interp(edges, knots, LEVELS))[p > 0]
    p = p[p > 0]
    ratio = np.log2(p / q)
    bits = float(p @ ratio)
    bias = (len(p) / ess + len(knots) / knot_draws) / (2 * np.log(2))
    scatter = np.sqrt(p @ (ratio - bits) ** 2 * (1 / ess + 1 / knot_draws))
    return Estimate(bits, float(bias + scatter))


def evidence(run: Run, scenario: str) -> Evidence:
    whole, passed = Estimate(*run.file.evidence(scenario)), _ln_accepted(run)
    error = float(np.hypot(whole.error, passed.error))
    return Evidence(whole, Estimate(whole.value - passed.value, error))


def filter_information(run: Run) -> Estimate:
    """Bits that the filters added on all parameters together."""
    passed = _ln_accepted(run)
    return Estimate(-passed.value / np.log(2), passed.error / np.log(2))


def joint_information(run: Run, scenario: str) -> Estimate:
    """Bits that the data added on all parameters together: the mean of ln L, less ln Z."""
    likelihood = marginal(run, scenario, "lnL").statistics
    ln_z = evidence(run, scenario).filtered
    error = np.hypot(np.nan_to_num(likelihood["mcse"]), ln_z.error)  # a constant has no error
    return Estimate(float((likelihood["mean"] - ln_z.value) / np.log(2)), float(error / np.log(2)))


def _statuses(solver: Solver, theta: Floats) -> Floats:
    return in_batches(solver, theta, lambda batch: batch.status.astype(float))


def _only_too_light(solver: Solver, too_light: Floats) -> int:
    """How many of these pass the filters that are tested after the cut on M_TOV."""
    filters = solver.filters
    if not len(too_light) or not (filters.positive_symmetry_energy or filters.reaches_maximum_mass):
        return len(too_light)
    status = _statuses(replace(solver, filters=replace(filters, min_M_TOV=0.0)), too_light)
    return int(np.isin(status, [STATUSES.index("ok"), STATUSES.index("too_light")]).sum())


def _ln_accepted(run: Run) -> Estimate:
    share = filtered_prior(run).shares.get("ok")
    if not share or not share.value:
        return Estimate(np.nan, np.nan)
    return Estimate(float(np.log(share.value)), share.error / share.value)
