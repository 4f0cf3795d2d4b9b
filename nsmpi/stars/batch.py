"""Solved EOSs and their star families, and everything that can be asked of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nsmpi.arrays import Bools, Floats, Ints
from nsmpi.errors import InputError
from nsmpi.inputs.settings import require_known
from nsmpi.kernels import compiled
from nsmpi.quantities import split_mass

if TYPE_CHECKING:
    from nsmpi.stars.solver import Solver

_HEAVIEST = -1.0  # the mass by which the kernels know the heaviest star
_OF_A_STAR = (*compiled.STAR, *compiled.INTERIOR)


class Matter(NamedTuple):
    eps: Floats
    pressure: Floats
    cs2: Floats
    n: Floats


class Profile(NamedTuple):
    radius: Floats
    mass: Floats
    eps: Floats
    pressure: Floats


@dataclass(frozen=True)
class Curves:
    """Polylines along the stable branches, as (EOS, point), in order of central density.

    Neighbouring points are joined only where `branch` is equal.
    """

    mass: Floats
    radius: Floats
    log_lambda: Floats
    log_P_c: Floats
    branch: NDArray[np.int32]
    _source: tuple[compiled.Solutions, Ints]

    @cached_property
    def eps_c(self) -> Floats:
        return self._source[0].central_eps(self._source[1], self.log_P_c)


class Batch:
    """Rows that a filter rejects have NaN for everything but their parameters and status."""

    def __init__(
        self, solver: "Solver", solutions: compiled.Solutions, theta: Floats, rows: Ints
    ) -> None:
        self.solver = solver
        self.theta = theta
        self.status = solutions.status[rows]
        self.accepted: Bools = self.status == 0
        self._solutions = solutions
        self._rows = rows
        self._columns: dict[str, Floats] = {}
        self._stars: dict[tuple[float, bool], Floats] = {}
        self._curves: dict[tuple[int, float], Curves] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def take(self, rows: Ints | Bools | slice | Sequence[int]) -> "Batch":
        """Some of the rows, without solving them again."""
        return Batch(self.solver, self._solutions, self.theta[rows], self._rows[rows].copy())

    def __getitem__(self, name: str) -> Floats:
        """A parameter or quantity of each row: M_TOV, R_1.4, Lambda_1.25, P_c_TOV ..."""
        if not self._columns:
            summary = self._solutions.summary.take(self._rows, axis=0)
            summary[~self.accepted] = np.nan
            self._columns.update(zip(compiled.SUMMARY, summary.T, strict=True))
            self._columns.update(zip(self.solver.model.parameters, self.theta.T, strict=True))
        if name in self._columns:
            return self._columns[name]
        if not (star := _star_column(name)):
            known = (*self.solver.model.parameters, *self.solver.quantities)
            require_known("quantity", name, known)
            raise KeyError(name)
        key, place = star
        if key not in self._stars:
            mass, inside = key
            self._stars[key] = self._solve_stars(inside, np.full((len(self), 1), mass))[:, :, 0]
        column: Floats = self._stars[key][place]
        return column

    def table(self, names: Sequence[str]) -> Floats:
        """The named columns, as (EOS, name)."""
        return np.array([self[name] for name in names]).T

    def at_mass(self, name: str, masses: ArrayLike) -> Floats:
        """R, Lambda, eps_c ... of the least dense stable star of each mass, as (EOS, mass)."""
        require_known("quantity of a star", name, _OF_A_STAR)
        grid = self._grid(masses)
        stars = self._solve_stars(name in compiled.INTERIOR, np.where(grid > 0, grid, np.nan))
        values: Floats = stars[_place(name)]
        return values

    def curves(self, points: int = 64, lowest_mass: float = 0.5) -> Curves:
        """Every stable branch from `lowest_mass`, or from the lightest solved star, upward."""
        if (points, lowest_mass) not in self._curves:
            columns, branch = self._solutions.curves(self._rows, _points(points), lowest_mass)
            mass, radius, log_lambda, log_P_c = columns
            self._curves[points, lowest_mass] = Curves(
                mass, radius, log_lambda, log_P_c, branch, (self._solutions, self._rows)
            )
        return self._curves[points, lowest_mass]

    def matter(self, **grid: ArrayLike) -> Matter:
        """Matter at values of one of eps, pressure or n, as (EOS, value); NaN outside the EOS."""
        if len(grid) != 1:
            raise InputError("matter() takes one of eps=, pressure= or n=")
        ((variable, values),) = grid.items()
        require_known("variable", variable, compiled.VARIABLES)
        index = compiled.VARIABLES.index(variable)
        return Matter(*self._solutions.matter(self._rows, index, self._grid(values)))

    def profile(self, mass: float, points: int = 64) -> Profile:
        """The least dense stable star of a mass, from centre to surface, as (EOS, point)."""
        mass = mass if mass > 0 else np.nan
        return Profile(*self._solutions.profiles(self._rows, mass, _points(points)))

    def findings(self, row: int) -> dict[str, float]:
        """What was known of a row when it was accepted or rejected."""
        summary = self._solutions.summary[self._rows[row]]
        return dict(zip(compiled.SUMMARY, summary.tolist(), strict=True))

    def _solve_stars(self, inside: bool, masses: Floats) -> Floats:
        solve = self._solutions.interiors if inside else self._solutions.stars
        return solve(self._rows, masses)

    def _grid(self, values: ArrayLike) -> Floats:
        """Values shared by all rows, or a row of them for each, as (EOS, value)."""
        grid = np.array(values, dtype=float, ndmin=1, copy=None)
        return np.broadcast_to(grid, (len(self), grid.shape[-1]))


def _place(name: str) -> int:
    return (compiled.STAR if name in compiled.STAR else compiled.INTERIOR).index(name)


@lru_cache(maxsize=4096)
def _star_column(name: str) -> tuple[tuple[float, bool], int] | None:
    """A name's mass, whether it needs the star's interior, and its place in the kernel's answer."""
    base, mass = split_mass(name) or (name.removesuffix("_TOV"), _HEAVIEST)
    if base == name or base not in _OF_A_STAR:
        return None
    return (mass, base in compiled.INTERIOR), _place(base)


def _points(points: int) -> int:
    if points < 2:
        raise InputError(f"points must be at least 2, not {points}")
    return points
