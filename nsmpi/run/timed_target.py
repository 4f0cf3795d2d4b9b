"""Bounds the time of each call to a target, whatever a user's model or likelihood costs."""

import time
from collections.abc import Callable

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.posterior.target import Target

CALL_SECONDS = 1.5  # that a call may take beyond its fixed cost
GROWTH = 4  # of the rows in a call, at most, from one call to the next


class TimedTarget:
    """A target that cuts its batches by time, and calls `interrupt` before each piece.

    No row's result depends on its batch, so the cuts have no effect on the chains.
    """

    def __init__(self, target: Target, interrupt: Callable[[], None]) -> None:
        self.target, self.interrupt = target, interrupt
        self.dimension, self.columns = target.dimension, target.columns
        self.rejections = target.rejections
        self._most_rows = 1
        # By whether any row was valid, since otherwise the likelihood may not have been called.
        self._fixed_seconds: dict[bool, float] = {}

    @property
    def fixed_seconds(self) -> float:
        """What a call costs however few rows it has; 0 until that is known."""
        return self._fixed_seconds.get(True, 0.0)

    def __call__(self, unit: Floats) -> tuple[Floats, Floats]:
        pieces = []
        while len(unit):
            self.interrupt()
            piece, unit = unit[: self._most_rows], unit[self._most_rows :]
            began = time.monotonic()
            pieces.append(self.target(piece))
            valid = int(np.count_nonzero(pieces[-1][0] > -np.inf))
            self._note_call(len(piece), valid, time.monotonic() - began)
        if len(pieces) == 1:
            return pieces[0]
        log_likelihoods, records = zip(*pieces, strict=True)
        return np.concatenate(log_likelihoods), np.concatenate(records)

    def _note_call(self, rows: int, valid: int, seconds: float) -> None:
        # A single row measures the fixed cost anew, in case it has risen.
        earlier = self._fixed_seconds.get(valid > 0, seconds) if rows > 1 else seconds
        fixed = self._fixed_seconds[valid > 0] = min(earlier, seconds)
        if GROWTH * rows > self._most_rows or seconds - fixed > CALL_SECONDS:
            # All the time is charged to the valid rows: in the next call every row may be one.
            fitting = max(valid, 1) * CALL_SECONDS / max(seconds - fixed, 1e-9)
            self._most_rows = max(int(min(fitting, GROWTH * rows)), 1)
