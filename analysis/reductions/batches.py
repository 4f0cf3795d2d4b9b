"""Solving many EOSs again, a batch at a time."""

from collections.abc import Callable

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.batch import Batch
from nsmpi.solver import Solver

BATCH = 2048


def in_batches(solver: Solver, theta: Floats, function: Callable[[Batch], Floats]) -> Floats:
    """`function` of each batch of `theta`, joined along the first axis."""
    starts = range(0, len(theta), BATCH)
    return np.concatenate([function(solver.solve(theta[i : i + BATCH])) for i in starts])
