"""How much this run's results owe to the solver's settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.convergence import judged_columns
from nsmpi_analysis.reductions.sizes import solver_draws
from nsmpi_analysis.run import Run, reduction


@dataclass(frozen=True)
class Shifts:
    """By quantity or parameter, the change on solving the same draws with other settings.

    "median", "q99" and "max" are of its size in a draw. "mean_in_sd" is the shift of the posterior
    mean, in posterior sd, with the draws weighted by their change in likelihood.
    `rejected` is the share of the draws that the other settings do not accept.
    """

    draws: int
    rejected: float
    quantities: dict[str, dict[str, float]]


@reduction
def solver_error(run: Run, scenario: str, size: int | None = None) -> dict[str, Shifts]:
    """By setting: the other accuracy, and a crust join on either side of the default."""
    solver = run.study.solver
    other = "default" if solver.accuracy == "fine" else "fine"
    changes: dict[str, dict[str, Any]] = {f"accuracy = {other}": {"accuracy": other}}
    for join in [x for x in (0.99, 0.5, 0.9) if x != solver.join][:2]:
        changes[f"join = {join}"] = {"join": join}

    theta = run.subsample(scenario, size or solver_draws(run))
    target = run.study.target(scenario)
    names = [*judged_columns(solver.quantities), "lnL", *run.free_parameters]
    ln_l, before = target.evaluate(theta)
    results = {}
    for label, change in changes.items():
        new_ln_l, after = run.study.target(scenario, **change).evaluate(theta)
        kept = np.isfinite(new_ln_l) & np.isfinite(ln_l)
        gain, quantities = new_ln_l[kept] - ln_l[kept], {}
        for name in names:
            column = target.columns.index(name)
            rows = np.isfinite(before[kept, column] + after[kept, column])
            old = before[np.isfinite(before[:, column]) & np.isfinite(ln_l), column]
            if rows.any():
                new = after[kept, column][rows]
                quantities[name] = _shift(old, new, new - before[kept, column][rows], gain[rows])
        results[label] = Shifts(len(theta), float(1 - kept.mean()), quantities)
    return results


def _shift(old: Floats, new: Floats, change: Floats, ln_weights: Floats) -> dict[str, float]:
    median, q99, largest = np.quantile(np.abs(change), [0.5, 0.99, 1.0]).tolist()
    moved = np.average(new, weights=np.exp(ln_weights - ln_weights.max())) - old.mean()
    in_sd = float(moved / old.std()) if np.ptp(old) else np.nan
    return {"median": median, "q99": q99, "max": largest, "mean_in_sd": in_sd}
