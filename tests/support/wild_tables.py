"""Tables as rough as users write them: jumps, near jumps, plateaus, kinks, wiggles and rounding.

Each kind maps a random generator to (eps, P) in MeV/fm^3, from below saturation upward.
"""

import numpy as np
from scipy.integrate import cumulative_trapezoid

from nsmpi.eos.barotrope_table import BarotropeTable, builtin_crust


def _rows(rng):
    return np.geomspace(rng.uniform(70, 110), 3000, rng.choice([60, 200, 600]))


def _smooth_cs2(rng, eps):
    """Soft at saturation, then levelling off."""
    return rng.uniform(0.4, 0.85) / (1 + (rng.uniform(300, 600) / eps) ** rng.uniform(2, 3.2))


def _integrated(rng, eps, cs2):
    first = rng.uniform(0.25, 0.55) * (eps[0] / 75) ** 2
    return eps, first + cumulative_trapezoid(cs2, eps, initial=0)


def smooth(rng):
    eps = _rows(rng)
    return _integrated(rng, eps, _smooth_cs2(rng, eps))


def _with_gap(rng, eps, pressure, rise):
    """Opens a gap in eps at a row, over which P rises by a fraction, in one row or several."""
    row = np.searchsorted(eps, rng.uniform(200, 800))
    along = np.linspace(0, 1, rng.choice([2, 2, 5, 30]))[1:]
    gap, lift = eps[row] * rng.uniform(0.02, 0.9), pressure[row] * rise
    above = slice(row + 1, None)
    return (
        np.r_[eps[: row + 1], eps[row] + gap * along, eps[above] + gap],
        np.r_[pressure[: row + 1], pressure[row] + lift * along, pressure[above] + lift],
    )


def jumps(rng):
    table = smooth(rng)
    for _ in range(rng.choice([1, 1, 2])):
        table = _with_gap(rng, *table, 0.0)
    return table


def near_jump(rng):
    return _with_gap(rng, *smooth(rng), 10 ** rng.uniform(-10, -0.5))


def plateau(rng):
    """cs2 falls smoothly, by up to five decades, and recovers."""
    eps = _rows(rng)
    place = np.log(eps / rng.uniform(220, 800)) / rng.uniform(0.04, 0.3)
    dip = 10 ** (-rng.uniform(0.5, 5) * np.exp(-(place ** rng.choice([2, 6]))))
    return _integrated(rng, eps, _smooth_cs2(rng, eps) * dip)


def kinks(rng):
    """A few rows, each with its own power law."""
    bends = np.exp(rng.uniform(np.log(130), np.log(1500), rng.integers(1, 7)))
    eps = np.r_[90, np.sort(bends), 3000]
    exponents = rng.uniform(0, 1, len(eps) - 1) ** 0.5 * np.where(eps[1:] < 600, 4.0, 2.0)
    exponents[0] = rng.uniform(2, 3.5)
    return eps, 0.5 * np.exp(np.r_[0, np.cumsum(exponents * np.diff(np.log(eps)))])


def wiggles(rng):
    """A Gaussian process in the logit of cs2."""
    eps, length = _rows(rng), rng.choice([0.03, 0.1, 0.3])
    waves = np.cos(np.outer(np.log(eps), rng.normal(size=50) / length) + rng.uniform(0, 7, 50))
    noise = rng.uniform(0.5, 2.5) * waves.sum(axis=1) / 5 * np.minimum(np.log(eps / eps[0]), 1)
    mean = _smooth_cs2(rng, eps)
    return _integrated(rng, eps, 0.9 / (1 + (1 / mean - 1) * np.exp(noise)))


def rounded(rng):
    """Printed with three or four digits."""
    eps, pressure = rng.choice([smooth, plateau])(rng)
    digits = rng.choice([3, 4])
    return eps, np.array([float(f"{value:.{digits}g}") for value in pressure])


def own_crust(rng):
    eps, pressure = rng.choice([smooth, near_jump, wiggles])(rng)
    crust = builtin_crust()
    below = (crust.eps < 0.8 * eps[0]) & (crust.pressure < 0.8 * pressure[0])
    return np.r_[crust.eps[below], eps], np.r_[crust.pressure[below], pressure]


def self_bound(rng):
    surface, pressure = rng.uniform(180, 400), np.geomspace(1e-5, 2000, 300)
    table = surface + pressure / rng.uniform(0.3, 0.9), pressure
    return _with_gap(rng, *table, rng.choice([0, 1e-5, 1e-2])) if rng.random() < 0.5 else table


KINDS = (smooth, jumps, near_jump, plateau, kinks, wiggles, rounded, own_crust, self_bound)


def wild_tables(kind, count, seed):
    rng = np.random.default_rng(seed)
    return [BarotropeTable(*kind(rng)) for _ in range(count)]
