"""Solving many EOSs again, a batch at a time."""

from collections.abc import Callable

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.stars.batch import Batch
from nsmpi.stars.solver import Solver
from nsmpi_analysis.run import Run

BATCH = 2048


def in_batches(solver: Solver, theta: Floats, function: Callable[[Batch], Floats]) -> Floats:
    """`function` of each batch of `theta`, joined along the first axis."""
    starts = range(0, len(theta), BATCH)
    return np.concatenate([function(solver.solve(theta[i : i + BATCH])) for i in starts])


def affordable(run: Run, size: int) -> int:
    """`size` fresh draws, or down to a tenth of it if the run itself took fewer steps."""
    steps = sum(chains * draws for chains, draws in run.shapes.values()) * run.study.sampler.thin
    return int(min(size, max(steps, size // 10)))


def densest_centre(batch: Batch) -> Floats:
    """eps_c of the densest stable star: the heaviest, unless a lighter twin lies beyond it."""
    eps = batch["eps_c_TOV"].copy()
    if (rows := np.flatnonzero(batch["twins"] > 0)).size:
        eps[rows] = np.fmax(eps[rows], batch.take(rows).curves().eps_c[:, -1])
    return eps
