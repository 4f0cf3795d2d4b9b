"""Advances walkers side by side, so that they share calls to the target and nothing else."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from nsmpi.arrays import Floats, batches
from nsmpi.sampler.density import Density, evaluate
from nsmpi.sampler.walker import Requests, Walker

# Bounds the memory: each walker under way holds a stride of records.
SIDE_BY_SIDE = 16


def advance(
    target: Density,
    walkers: Sequence[Walker],
    until_step: int,
    thin: int,
    interrupt: Callable[[], None] = lambda: None,
) -> Floats:
    """Take walkers that stand at one step to `until_step`, burn-in included.

    Returns the records of the new production steps whose number is a multiple of `thin`, with
    shape (walker, draw, column). `interrupt` is called before each walker's turn; if it raises,
    the walkers are left in no usable state.
    """
    positions = {(walker.step, walker.burn_in) for walker in walkers}
    if len(positions) > 1:
        raise ValueError("walkers that advance together must have the same step and burn-in")
    step, burn_in = positions.pop() if positions else (0, 0)
    new = max(until_step - burn_in, 0) // thin - max(step - burn_in, 0) // thin
    draws = np.empty((len(walkers), max(new, 0), len(target.columns)))
    for part in batches(len(walkers), SIDE_BY_SIDE):
        rows = range(len(walkers))[part]
        # Few walkers make small batches, so each looks further ahead.
        depth = max(2, round(6 / len(rows) ** 0.5))
        runs = [walkers[row].run(until_step, thin, draws[row], depth) for row in rows]
        _serve(target, runs, interrupt)
    return draws


def _serve(target: Density, runs: list[Requests[None]], interrupt: Callable[[], None]) -> None:
    """Answer all the runs' requests with one call to the target, until they are finished."""
    requests = {run: units for run in runs if (units := next(run, None)) is not None}
    while requests:
        asked, requests = requests, {}
        log_likelihoods, records = evaluate(target, np.concatenate(list(asked.values())))
        end = 0
        for run, units in asked.items():
            interrupt()
            start, end = end, end + len(units)
            with suppress(StopIteration):
                requests[run] = run.send((log_likelihoods[start:end], records[start:end]))
