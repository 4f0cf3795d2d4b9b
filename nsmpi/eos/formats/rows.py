"""A table's rows in our units, with where each came from."""

from collections.abc import Callable
from dataclasses import dataclass

from nsmpi.arrays import Floats

MAX_ROWS = 1_000_000
MAX_BYTES = 400 * MAX_ROWS


@dataclass(frozen=True)
class Dip:
    """Where a table's pressure falls furthest, and its rows before that was repaired."""

    place: str
    depth: float  # as a fraction of the pressure before it
    eps: Floats
    pressure: Floats


@dataclass(frozen=True)
class Rows:
    """eps and pressure in MeV/fm^3, n in fm^-3."""

    name: str
    eps: Floats
    pressure: Floats
    n: Floats | None
    place: Callable[[int], str]  # a row as messages call it
    format: str
    notes: tuple[str, ...] = ()
    dip: Dip | None = None
