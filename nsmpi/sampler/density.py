"""All that the sampler knows of what it samples."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from nsmpi.arrays import Floats, ceil_div

LARGEST_BATCH = 4096


class Density(Protocol):
    """A likelihood on the unit cube, where the prior is uniform.

    It may also have `rejections`, a running Counter of causes, to explain an empty prior.
    """

    @property
    def dimension(self) -> int: ...

    @property
    def columns(self) -> Sequence[str]: ...

    def __call__(self, unit: Floats, /) -> tuple[Floats, Floats]:
        """Each row's ln L (-inf if rejected) and record, whatever other rows come with it."""


def evaluate(target: Density, units: Floats) -> tuple[Floats, Floats]:
    """Call the target on any number of points."""
    if not len(units):
        return np.empty(0), np.empty((0, len(target.columns)))
    if len(units) > LARGEST_BATCH:
        parts = np.array_split(units, ceil_div(len(units), LARGEST_BATCH))
        likelihoods, records = zip(*(evaluate(target, part) for part in parts), strict=True)
        return np.concatenate(likelihoods), np.concatenate(records)
    log_likelihood, record = target(units)
    # A NaN would otherwise act as a rejection, and cut the posterior in silence.
    if not log_likelihood.max() < np.inf:
        row = np.flatnonzero(~(log_likelihood < np.inf))[0]
        values = ", ".join(f"{n}={v:.9g}" for n, v in zip(target.columns, record[row], strict=True))
        raise FloatingPointError(f"the log-likelihood is {log_likelihood[row]} at {values}")
    return log_likelihood, record
