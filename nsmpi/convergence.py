"""Whether Markov chains have converged: the rule, and its diagnostics of (chain, draw) arrays.

The definitions are those of Vehtari et al. 2021 (arXiv:1903.08008), and the estimators are
ArviZ's. Ranks are taken here, several times faster than there, and against any reference sample,
so that a long chain can be scored a slab at a time.

A draw that is not finite means "this EOS has no such quantity": it adds nothing to a diagnostic.
A diagnostic that does not exist (under four draws, or one value throughout) is NaN.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from arviz_stats.base.array import array_stats
from scipy.special import ndtri

from nsmpi.arrays import Floats

R_HAT_LIMIT = 1.01
ESS_LIMIT = 400.0
FEWEST_DRAWS = 4
TAILS = (0.05, 0.95)
# Columns that are 0 or 1: their mean is a probability.
FLAGS = ("twins", "ends_before_maximum")


class Diagnostics(NamedTuple):
    """Of one column: the fraction of draws that have it, R-hat, ESSs, and the stuck chains."""

    defined: float
    r_hat: float
    ess: float
    ess_tail: float
    stuck: tuple[int, ...] = ()


@dataclass(frozen=True)
class Verdict:
    """Converged means no problems. The figures are the worst over the parameters and quantities."""

    converged: bool
    problems: list[str]
    r_hat: float = np.nan
    ess: float = np.nan
    ess_tail: float = np.nan


def judge(
    columns: Mapping[str, Diagnostics],
    draws: int,
    least_ess: float = ESS_LIMIT,
    most_r_hat: float = R_HAT_LIMIT,
) -> Verdict:
    """The convergence rule: no chain is stuck, and every R-hat and ESS is within its limit.

    Parameters
    ----------
    columns
        The diagnostics of each parameter and quantity. One that most draws lack (the radius of
        a very heavy star, say) does not count.
    draws
        The length of each chain.
    least_ess, most_r_hat
        Bulk and tail ESS must reach the first, and R-hat must stay below the second.

    Returns
    -------
    Verdict
        With a line for each part of the rule that fails.
    """
    if draws < FEWEST_DRAWS:
        return Verdict(False, [f"too short to judge: under {FEWEST_DRAWS} draws a chain"])
    judged = {name: column for name, column in columns.items() if column.defined >= 0.5}

    def worst(field: str, sign: int) -> tuple[float, str]:
        values = ((getattr(column, field), name) for name, column in judged.items())
        found = (pair for pair in values if not np.isnan(pair[0]))
        return max(found, key=lambda pair: sign * pair[0], default=(np.nan, ""))

    highest, bulk, tail = worst("r_hat", 1), worst("ess", -1), worst("ess_tail", -1)
    problems = []
    if stuck := sorted({chain for column in judged.values() for chain in column.stuck}):
        listed = ", ".join(map(str, stuck[:8])) + (" ..." if len(stuck) > 8 else "")
        problems.append(f"stuck for half of the run or more: chain {listed}")
    if highest[0] >= most_r_hat:
        problems.append(f"R-hat of {highest[1]} is {highest[0]:.3f}, not below {most_r_hat}")
    for kind, (ess, name) in (("bulk", bulk), ("tail", tail)):
        if ess < least_ess:
            problems.append(f"{kind} ESS of {name} is {int(ess)}, below {least_ess:.0f}")
    return Verdict(not problems, problems, highest[0], bulk[0], tail[0])


def diagnose(chains: Floats, is_free_parameter: bool) -> Diagnostics:
    """What `judge` needs of one column's (chain, draw) values.

    Only a free parameter can show a stuck chain: other columns may be constant by nature.
    """
    stuck = stuck_chains(chains) if is_free_parameter else ()
    defined = float(np.isfinite(chains).mean())
    return Diagnostics(defined, r_hat(chains), bulk_ess(chains), tail_ess(chains), stuck)


def verdict_lines(verdicts: Mapping[str, Verdict]) -> list[str]:
    """The verdict on all scenarios in one line, and then a line for each problem."""
    if failed := [name for name, verdict in verdicts.items() if not verdict.converged]:
        problems = [f"  {name}: {line}" for name in failed for line in verdicts[name].problems]
        return [f"UNCONVERGED: {', '.join(failed)}. Do not quote these results.", *problems]
    return [
        f"Converged: every R-hat is below {R_HAT_LIMIT}, and every ESS is {ESS_LIMIT:.0f} or more."
    ]


def judged_columns(names: Iterable[str]) -> list[str]:
    """The parameters and physical quantities among a run's columns."""
    return [name for name in names if name not in FLAGS and name.split("_")[0] != "lnL"]


def stuck_chains(chains: Floats) -> tuple[int, ...]:
    """Those that stay still for a whole half. R-hat can miss one such chain among many."""
    if chains.shape[1] < FEWEST_DRAWS:
        return ()
    still = [np.ptp(half, axis=1) == 0 for half in np.array_split(chains, 2, axis=1)]
    return tuple(np.flatnonzero(np.any(still, axis=0)).tolist())


def r_hat(chains: Floats) -> float:
    """Rank-normalised split R-hat: the larger of bulk and folded. One chain is enough."""
    if not _varies(chains):
        return np.nan
    halves = _split(chains)
    folded = np.abs(halves - np.median(halves[np.isfinite(halves)]))
    with np.errstate(divide="ignore", invalid="ignore"):  # chains that never move give infinity
        both = [array_stats.rhat(normal_scores(x), method="identity") for x in (halves, folded)]
    return float(np.fmax(*both))


def bulk_ess(chains: Floats) -> float:
    """Effective sample size of the rank-normalised draws."""
    if not _varies(chains):
        return np.nan
    return mean_ess(np.where(np.isfinite(chains), normal_scores(chains), np.nan))


def tail_ess(chains: Floats) -> float:
    """The smaller effective sample size of the 5% and the 95% quantile."""
    if not _varies(chains):
        return np.nan
    defined = np.isfinite(chains)
    limits = np.quantile(chains[defined], TAILS)
    low, high = (mean_ess(np.where(defined, chains <= x, np.nan)) for x in limits)
    return float(np.fmin(low, high))


def mean_ess(chains: Floats) -> float:
    """Effective sample size of the mean."""
    if not _varies(chains):
        return np.nan
    defined = np.isfinite(chains)
    values = chains[defined]
    # Standardised, as ArviZ takes a spread below 1e-15 for a constant, whatever the unit.
    centred = np.where(defined, (chains - values.mean()) / values.std(), 0.0)
    return float(array_stats.ess(centred, method="mean") * defined.mean())


def normal_scores(values: Floats, reference: Floats | None = None) -> Floats:
    """Each value's rank in the sorted `reference` (default: among `values`), as a normal quantile.

    Ties share their mean rank. A value that is not finite scores 0.
    """
    flat = values.ravel()
    order = np.argsort(flat)  # sorted keys make the searches below sequential in memory
    order = order[np.isfinite(flat[order])]
    ordered = flat[order]
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    ties = np.diff(starts, append=ordered.size)
    if reference is None:
        rank, size = starts + ties / 2, ordered.size
    else:
        left, right = (reference.searchsorted(ordered[starts], side) for side in ("left", "right"))
        rank, size = (left + right) / 2, reference.size
    scores = np.zeros(flat.size)
    scores[order] = np.repeat(ndtri((rank + 1 / 8) / (size + 1 / 4)), ties)  # Blom's offsets
    return scores.reshape(values.shape)


def _split(chains: Floats) -> Floats:
    half = chains.shape[1] // 2
    return np.concatenate([chains[:, :half], chains[:, -half:]])


def _varies(chains: Floats) -> bool:
    if chains.shape[1] < FEWEST_DRAWS:
        return False
    halves = _split(chains)
    values = halves[np.isfinite(halves)]
    return bool(values.size and values.min() < values.max())
