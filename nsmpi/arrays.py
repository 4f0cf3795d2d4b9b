"""Array types for annotations, and the cutting of long arrays into batches."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]
Words = NDArray[np.str_]


def ceil_div(count: int, size: int) -> int:
    """How many parts of `size` it takes to hold `count`."""
    return -(-count // size)


def batches(count: int, size: int) -> Iterator[slice]:
    """Slices of at most `size` that cover `count` rows, in order."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))
