"""Whether the chains have converged, and the numbers for trace and rank plots."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from nsmpi.arrays import Floats
from nsmpi.convergence import (
    ESS_LIMIT,
    FEWEST_DRAWS,
    R_HAT_LIMIT,
    judged_columns,
    normal_scores,
    stuck_chains,
)
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.run import SLAB, Run, reduction

TRACED_CHAINS, TRACED_DRAWS = 16, 120
RANK_BINS = 20


@dataclass(frozen=True)
class Verdict:
    """Converged means no problems. The figures are the worst over the parameters and quantities."""

    converged: bool
    problems: list[str]
    r_hat: float
    ess: float
    ess_tail: float


@dataclass(frozen=True)
class Mixing:
    """`trace` is (chain, len(draw)); `ranks` is each chain's share in each bin of pooled rank."""

    draw: Floats
    trace: Floats
    ranks: Floats


def quantity_names(run: Run, scenario: str) -> list[str]:
    """The stored parameters and physical quantities."""
    return judged_columns(run.columns(scenario))


@reduction
def verdict(run: Run, scenario: str) -> Verdict:
    """Converged if no chain is stuck, every R-hat is below 1.01 and every ESS is 400 or more.

    A quantity that most draws lack (the radius of a very heavy star, say) does not count.
    """
    if run.shape(scenario)[1] < FEWEST_DRAWS:
        return Verdict(
            False, [f"too short to judge: under {FEWEST_DRAWS} draws a chain"], *[np.nan] * 3
        )
    statistics = {x: marginal(run, scenario, x).statistics for x in quantity_names(run, scenario)}
    judged = {name: s for name, s in statistics.items() if s["defined"] >= 0.5}

    def worst(key: str, sign: int) -> tuple[float, str]:
        found = [(s[key], name) for name, s in judged.items() if not np.isnan(s[key])]
        return max(found, key=lambda pair: sign * pair[0], default=(np.nan, ""))

    r_hat, bulk, tail = worst("r_hat", 1), worst("ess", -1), worst("ess_tail", -1)
    problems = []
    still = [stuck_chains(run.thinned(scenario, name, SLAB)) for name in run.free_parameters]
    if stuck := np.flatnonzero(np.any(still, axis=0)).tolist():
        listed = ", ".join(map(str, stuck[:8])) + (" ..." if len(stuck) > 8 else "")
        problems.append(f"stuck for half of the run or more: chain {listed}")
    if r_hat[0] >= R_HAT_LIMIT:
        problems.append(f"R-hat of {r_hat[1]} is {r_hat[0]:.3f}, not below {R_HAT_LIMIT}")
    for kind, (ess, name) in (("bulk", bulk), ("tail", tail)):
        if ess < ESS_LIMIT:
            problems.append(f"{kind} ESS of {name} is {int(ess)}, below {ESS_LIMIT:.0f}")
    return Verdict(not problems, problems, r_hat[0], bulk[0], tail[0])


@reduction
def mixing(run: Run, scenario: str, name: str) -> Mixing:
    """Thinned traces of the first chains, and the rank histograms of all."""
    chains, draws = run.shape(scenario)
    stride = -(-draws // TRACED_DRAWS)
    trace = run.draws(scenario, name, slice(None, None, stride))[:TRACED_CHAINS]
    sample = run.thinned(scenario, name, max(2**15, 200 * chains))
    rank_bin = (ndtr(normal_scores(sample)) * RANK_BINS).astype(int)
    cell = (np.arange(chains)[:, None] * RANK_BINS + rank_bin)[np.isfinite(sample)]
    ranks = np.bincount(cell, minlength=chains * RANK_BINS).reshape(chains, RANK_BINS)
    return Mixing(np.arange(0.0, draws, stride), trace, ranks / sample.shape[1])
