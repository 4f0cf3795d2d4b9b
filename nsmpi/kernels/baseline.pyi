# The stub of cython_src/kernels.pyx; the avx2 and avx512 builds have the same names.
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from nsmpi.arrays import Floats, Ints

SUMMARY: tuple[str, ...]
STAR: tuple[str, ...]
INTERIOR: tuple[str, ...]
SHELL: tuple[str, ...]
PARAMETERS: dict[str, tuple[str, ...]]
VARIABLES: dict[str, int]
SURFACES: tuple[str, ...]
STATUSES: tuple[str, ...]
CONSTANTS: dict[str, float]

class Tables:
    def __init__(self, rows: Floats, starts: Ints, surfaces: Ints) -> None: ...

class Solutions:
    status: NDArray[np.int8]
    summary: Floats
    def __init__(
        self,
        model: str,
        theta: Floats,
        tables: Tables | None,
        skipped: NDArray[np.uint8] | None,
        options: Floats,
        crust: Tables,
        settings: dict[str, float],
        masses: Floats,
    ) -> None: ...
    def stars(self, rows: Ints, masses: Floats) -> Floats: ...
    def interiors(self, rows: Ints, masses: Floats, names: Container[str]) -> Floats: ...
    def profiles(self, rows: Ints, masses: Floats, points: int) -> Floats: ...
    def masses_reaching(self, rows: Ints, log_P_c: Floats) -> Floats: ...
    def matter(self, rows: Ints, name: str, values: Floats) -> Floats: ...
    def steps(self, row: int) -> Floats: ...
    def central_eps(self, rows: Ints, log_P_c: Floats) -> Floats: ...
    def curves(
        self, rows: Ints, points: int, lowest_mass: float
    ) -> tuple[Floats, NDArray[np.int32]]: ...

def nuclear_matter(theta: Floats, n: Floats) -> dict[str, Floats]: ...
def uniform_pressure(theta: Floats, n: Floats, blended: bool) -> Floats: ...
