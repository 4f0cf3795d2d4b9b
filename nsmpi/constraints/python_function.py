"""The user's own likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.constraints.base import Constraint
from nsmpi.errors import InputError
from nsmpi.inputs.settings import Arrays
from nsmpi.inputs.user_code import UserFunction, read_source

if TYPE_CHECKING:
    from nsmpi.stars.batch import Batch


@dataclass(frozen=True, kw_only=True, eq=False)
class PythonFunction(Constraint):
    type = "python"

    file: str | None = None  # None for a callable
    function: str = "log_likelihood"
    options: dict[str, Any] = field(default_factory=dict)  # passed as keywords

    def read(self, path: Path) -> Arrays:
        return read_source(path, self.function)

    @cached_property
    def _function(self) -> UserFunction:
        return UserFunction.from_data(self.data, self.function, self.options)

    def log_likelihood(self, batch: "Batch") -> Floats:
        return checked_likelihood(self._function, batch, self.called)

    @property
    def called(self) -> str:
        """The function and its file, for messages."""
        return f"{self.function} in {self.file}" if self.file else self.function


def checked_likelihood(function: Callable[["Batch"], Any], batch: "Batch", called: str) -> Floats:
    """What a user's function gives, if that is a number or -inf for each EOS."""
    # A copy, so that a function which writes into its arrays harms nothing that is stored.
    result = np.ma.asarray(function(batch.take(np.arange(len(batch)))))
    returned, masked = np.asarray(result), np.ma.getmaskarray(result)
    if returned.shape != (len(batch),) or returned.dtype.kind not in "fiu":
        raise InputError(
            f"{called} must return one log-likelihood for each of {len(batch)} EOSs, "
            f"not {returned.dtype} of shape {returned.shape}"
        )
    faults = np.flatnonzero(masked | ~(returned < np.inf))
    if len(faults):
        row = faults[0]
        at = " ".join(f"{name}={x[row].item()!r}" for name, x in batch.parameters.items())
        if masked[row]:
            raise InputError(
                f"{called} returned a masked value at {at}; to rule such an EOS out, "
                "return np.ma.filled(result, -np.inf)"
            )
        raise InputError(f"{called} returned {'inf' if returned[row] > 0 else 'NaN'} at {at}")
    return returned.astype(np.float64)
