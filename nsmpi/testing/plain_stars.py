"""Stars from a table, the textbook way: slow, plain, and sharing nothing with the kernels.

Classical Runge-Kutta steps run from the centre outwards in s = sqrt(ln(P_c / P)), in which the
radius starts linearly. Every table row is a step boundary, so no step straddles a kink or a jump.
Units: MeV/fm^3, fm^-3, km, solar masses.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from nsmpi.arrays import Floats

Numbers = Sequence[float]

KM_PER_SOLAR_MASS = 1.476625
PER_KM2 = 1.3238333e-6  # 1 MeV/fm^3 in km^-2
NUCLEON_MASS = 939.0  # MeV; the baryon mass of a star is this times its baryon number


@dataclass(frozen=True)
class Table:
    """Power laws between rows; equal pressures are a density jump; the first row is the surface."""

    eps: Floats
    pressure: Floats
    n: Floats | None = None  # without it, baryon masses are NaN

    def pressure_at(self, eps: Floats) -> Floats:
        return np.asarray(np.exp(np.interp(np.log(eps), np.log(self.eps), np.log(self.pressure))))


@dataclass(frozen=True)
class Profile:
    """From the centre to the surface."""

    radius: Floats
    mass: Floats
    eps: Floats
    pressure: Floats


@dataclass(frozen=True)
class Star:
    P_c: float
    eps_c: float
    M: float
    R: float
    k2: float
    Lambda: float
    moment_of_inertia: float  # Msun km^2
    M_baryon: float
    profile: Profile


def _slopes(
    state: Numbers, s: float, pressure: float, eps: float, deps_dp: float, rest_mass_density: float
) -> Numbers:
    """d/ds of (r, m, y, w, baryon mass), with y = r H'/H and w = r omega'/omega; G = c = 1."""
    r, m, y, w, _ = state
    shell = 4 * np.pi * r * r
    metric = 1 / (1 - 2 * m / r)
    gravity = (m + shell * r * pressure) * metric / (r * r)
    dr_ds = 2 * s * pressure / ((eps + pressure) * gravity)
    friction = metric * (1 + shell * (pressure - eps))
    source = (
        metric * (shell * (5 * eps + 9 * pressure + (eps + pressure) * deps_dp) - 6)
        - (2 * r * gravity) ** 2
    )
    return (
        dr_ds,
        dr_ds * shell * eps,
        -dr_ds * (y * y + y * friction + source) / r,
        dr_ds * ((4 + w) * shell * (eps + pressure) * metric - w * (w + 3)) / r,
        dr_ds * shell * rest_mass_density * metric**0.5,
    )


def _runge_kutta_step(state: Numbers, start: Numbers, middle: Numbers, end: Numbers) -> list[float]:
    def moved(slopes: Numbers, distance: float) -> list[float]:
        return [value + distance * slope for value, slope in zip(state, slopes, strict=True)]

    h = end[0] - start[0]
    k1 = _slopes(state, *start)
    k2 = _slopes(moved(k1, h / 2), *middle)
    k3 = _slopes(moved(k2, h / 2), *middle)
    k4 = _slopes(moved(k3, h), *end)
    return moved([a + 2 * b + 2 * c + d for a, b, c, d in zip(k1, k2, k3, k4, strict=True)], h / 6)


def _step_matter(table: Table, central_pressure: float, fineness: int) -> Floats:
    """(step, start | middle | end, 5): s, P, eps, d eps/dP and rest-mass density, in km^-2."""
    depth = np.log(central_pressure / table.pressure)
    rows = np.sqrt(depth[depth > 0])
    near_centre = np.geomspace(min(1e-4, rows[-1] / 10), 0.4, 150 * fineness)
    # In very soft matter eps changes much while s hardly does.
    log_eps = np.log(table.eps)
    soft = np.interp(np.arange(log_eps[0], log_eps[-1], 0.08 / fineness), log_eps, depth)
    even = np.arange(0.4, rows[0], 0.02 / fineness)
    edges = np.concatenate([near_centre, even, np.sqrt(soft[soft > 0]), rows])
    edges = np.unique(edges[edges <= rows[0]])
    s = np.stack([edges[:-1], (edges[:-1] + edges[1:]) / 2, edges[1:]], axis=1)

    # Each step lies between one pair of rows, and takes that pair's power law at both its ends.
    below = len(rows) - 1 - np.searchsorted(rows[::-1], s[:, :1], side="right")
    fraction = (depth[below] - s**2) / (depth[below] - depth[below + 1])
    n = np.full_like(table.eps, np.nan) if table.n is None else table.n
    pressure, eps, n = (
        column[below] * (column[below + 1] / column[below]) ** fraction
        for column in (table.pressure, table.eps, n)
    )
    exponent = np.log(table.eps[below + 1] / table.eps[below]) / (depth[below] - depth[below + 1])
    deps_dp = exponent * eps / pressure
    columns = [s, pressure * PER_KM2, eps * PER_KM2, deps_dp, n * NUCLEON_MASS * PER_KM2]
    return np.stack(columns, axis=2)


def love_number(compactness: float, y: float) -> float:
    """k2 from y just outside the surface."""
    c = compactness
    outer = (1 - 2 * c) ** 2 * (2 - y + 2 * c * (y - 1))
    denominator = (
        2 * c * (6 - 3 * y + 3 * c * (5 * y - 8))
        + 4 * c**3 * (13 - 11 * y + c * (3 * y - 2) + 2 * c**2 * (1 + y))
        + 3 * outer * np.log1p(-2 * c)
    )
    return float(1.6 * c**5 * outer / denominator)


def solve_star(table: Table, central_pressure: float, fineness: int = 1) -> Star:
    """One star, to about 1e-6; `fineness` divides the step."""
    if not table.pressure[0] < central_pressure <= table.pressure[-1]:
        raise ValueError(f"central pressure {central_pressure} is outside the table")
    steps = _step_matter(table, central_pressure, fineness).tolist()
    s, pressure, eps, _, rest_mass_density = steps[0][0]
    r = s * (3 * pressure / (2 * np.pi * (eps + pressure) * (eps + 3 * pressure))) ** 0.5
    volume = 4 / 3 * np.pi * r**3
    state = [r, volume * eps, 2.0, 0.0, volume * rest_mass_density]
    path = [(0.0, 0.0, eps, central_pressure * PER_KM2)]

    eps_outside = [start[2] for start, _, _ in steps[1:]] + [0.0]
    for (start, middle, end), outside in zip(steps, eps_outside, strict=True):
        state = _runge_kutta_step(state, start, middle, end)
        (r, m, *_), (_, pressure, inside, *_) = state, end
        # The delta function in d eps/dP at a density jump, the surface included.
        state[2] -= (inside - outside) / (m / (4 * np.pi * r**3) + pressure)
        path.append((r, m, inside, pressure))

    r, m, y, w, baryon_mass = state
    k2 = love_number(m / r, y)
    profile = Profile(*(np.array(path) / [1, KM_PER_SOLAR_MASS, PER_KM2, PER_KM2]).T)
    return Star(
        P_c=central_pressure,
        eps_c=profile.eps[0],
        M=m / KM_PER_SOLAR_MASS,
        R=r,
        k2=k2,
        Lambda=2 / 3 * k2 * (r / m) ** 5,
        moment_of_inertia=r**3 * w / (6 + 2 * w) / KM_PER_SOLAR_MASS,
        M_baryon=baryon_mass / KM_PER_SOLAR_MASS,
        profile=profile,
    )
