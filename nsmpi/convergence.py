"""Convergence diagnostics of Markov chains, on (chain, draw) arrays.

The definitions are those of Vehtari et al. 2021 (arXiv:1903.08008), and the estimators are
ArviZ's. Ranks are taken here, several times faster than there, and against any reference sample,
so that a long chain can be scored a slab at a time.

A draw that is not finite means "this EOS has no such quantity": it adds nothing to a diagnostic.
A diagnostic that does not exist (under four draws, or one value throughout) is NaN.
"""

from collections.abc import Iterable

import numpy as np
from arviz_stats.base.array import array_stats
from scipy.special import ndtri

from nsmpi.arrays import Bools, Floats

R_HAT_LIMIT = 1.01
ESS_LIMIT = 400.0
FEWEST_DRAWS = 4
TAILS = (0.05, 0.95)
# Columns that are 0 or 1: their mean is a probability.
FLAGS = ("twins", "ends_before_maximum")


def judged_columns(names: Iterable[str]) -> list[str]:
    """The parameters and physical quantities among a run's columns."""
    return [name for name in names if name not in FLAGS and name.split("_")[0] != "lnL"]


def stuck_chains(chains: Floats) -> Bools:
    """Those that stay still for a whole half. R-hat can miss one such chain among many."""
    first, second = np.array_split(chains, 2, axis=1)
    return np.asarray((np.ptp(first, axis=1) == 0) | (np.ptp(second, axis=1) == 0))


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
