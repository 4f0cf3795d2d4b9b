# The stub of cython_src/kernels.pyx; the avx2 and avx512 builds have the same names.
import numpy as np
from numpy.typing import NDArray

from nsmpi.arrays import Floats, Ints

SUMMARY: tuple[str, ...]
STAR: tuple[str, ...]
INTERIOR: tuple[str, ...]
VARIABLES: tuple[str, ...]

class Tables:
    def __init__(self, rows: Floats, starts: Ints, surfaces: Ints) -> None: ...

class Solutions:
    status: NDArray[np.int8]
    summary: Floats
    def __init__(
        self,
        model: str,
        theta: Floats,
        options: Floats,
        tables: Tables | None,
        crust: Tables,
        settings: dict[str, float],
        masses: Floats,
    ) -> None: ...
    def stars(self, rows: Ints, masses: Floats) -> Floats: ...
    def interiors(self, rows: Ints, masses: Floats) -> Floats: ...
    def profiles(self, rows: Ints, mass: float, points: int) -> Floats: ...
    def matter(self, rows: Ints, variable: int, values: Floats) -> Floats: ...
    def steps(self, row: int) -> Floats: ...
    def central_eps(self, rows: Ints, log_P_c: Floats) -> Floats: ...
    def curves(
        self, rows: Ints, points: int, lowest_mass: float
    ) -> tuple[Floats, NDArray[np.int32]]: ...

def nuclear_matter(theta: Floats, n: Floats) -> Floats: ...
def uniform_pressure(theta: Floats, n: Floats, blended: bool) -> Floats: ...
def hadronic_eps(theta: Floats, n: Floats) -> Floats: ...
