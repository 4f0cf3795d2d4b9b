"""Solving stored draws again: each state once, a batch at a time, with the results kept on disk."""

import tempfile
import weakref
from collections.abc import Callable, Sequence

import numpy as np

from nsmpi.arrays import Floats, Ints, batches
from nsmpi.errors import InputError
from nsmpi.outputs.disk import write_at
from nsmpi.stars.batch import Batch

BATCH = 2048
Solve = Callable[[Floats], Batch]


def distinct_states(theta: Floats) -> tuple[Floats, Ints]:
    """The rows that differ from the one before, and how often each stands in a row.

    A rejected proposal repeats a state.
    """
    first = np.flatnonzero(np.r_[True, (theta[1:] != theta[:-1]).any(axis=1)])
    return theta[first], np.diff(first, append=len(theta))


def in_batches(solve: Solve, theta: Floats, function: Callable[[Batch], Floats]) -> Floats:
    """`function` of the solved rows of `theta`, joined along the first axis."""
    states, repeats = distinct_states(theta)
    found = np.concatenate([function(solve(states[x])) for x in batches(len(states), BATCH)])
    return found if len(states) == len(theta) else np.repeat(found, repeats, axis=0)


class ColumnsOnDisk:
    """(chain, draw) columns in a temporary file, which has no name and so outlives no process."""

    def __init__(self, names: Sequence[str], chains: int, draws: int) -> None:
        self._names, self._shape = list(names), (len(names), draws, chains)
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def write(self, first_draw: int, values: Floats) -> None:
        """Keep (chain, draw, name) values."""
        _, draws, chains = self._shape
        try:
            for i, column in enumerate(np.ascontiguousarray(values.T)):
                address = (i * draws + first_draw) * chains * column.itemsize
                write_at(self._file.fileno(), column.data, address)
        except OSError as error:
            raise InputError(
                f"cannot keep the new quantities in {tempfile.gettempdir()}: {error.strerror}; "
                "set TMPDIR to another folder"
            ) from None

    def read(self, name: str, draws: slice) -> Floats:
        """(chain, draw) values, once all have been written."""
        mapped = np.memmap(self._file, float, "r", shape=self._shape)
        return np.array(mapped[self._names.index(name), draws].T, order="C")
