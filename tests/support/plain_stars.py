"""Families of stars from the plain solver, which shares nothing with the kernels."""

from functools import cached_property

import numpy as np
from scipy.optimize import brentq, minimize_scalar

from nsmpi.testing.plain_stars import KM_PER_SOLAR_MASS, NUCLEON_MASS, PER_KM2, Table, solve_star

__all__ = ["KM_PER_SOLAR_MASS", "NUCLEON_MASS", "PER_KM2", "Family", "Table", "solve_star"]


class Family:
    """The stars of a table, from central density `lowest_eps` to its last row."""

    def __init__(self, table, lowest_eps=150.0, count=40):
        self.table = table
        lowest_eps = min(max(lowest_eps, table.eps[1]), table.eps[-1] / 1.5)
        pressures = table.pressure_at(np.geomspace(lowest_eps, table.eps[-1], count))
        jumps = table.pressure[1:][np.diff(table.pressure) == 0]
        # A branch may end at a jump, and a short unstable stretch may follow it.
        past_jumps = np.outer(jumps, [1, 1.003, 1.01, 1.03, 1.1]).ravel()
        pressures = [*pressures[:-1], *past_jumps[past_jumps > pressures[0]]]
        top = table.pressure[-1]
        pressures = [p for p in np.unique(pressures) if p < top * 0.999] + [top * 0.999, top]
        self._grid = [solve_star(table, pressure) for pressure in pressures]

    def _turning_point(self, before, star, after):
        sign = 1 if star.M > before.M else -1
        found = minimize_scalar(
            lambda pressure: -sign * solve_star(self.table, pressure).M,
            bounds=(before.P_c, after.P_c),
            options={"xatol": 1e-4 * star.P_c},
        )
        return max(star, solve_star(self.table, found.x), key=lambda s: sign * s.M)

    @cached_property
    def stars(self):
        """The grid's stars in order of density, with each maximum and minimum of mass refined."""
        stars = list(self._grid)
        for i in range(1, len(stars) - 1):
            before, star, after = self._grid[i - 1 : i + 2]
            if (star.M - before.M) * (after.M - star.M) < 0:
                stars[i] = self._turning_point(before, star, after)
        return sorted(stars, key=lambda star: star.P_c)

    @property
    def heaviest(self):
        return max(self.stars, key=lambda star: star.M)

    @property
    def ends_before_maximum(self):
        return self.heaviest is self.stars[-1]

    @cached_property
    def branches(self):
        """The stable branches in order of density, each a list of stars of rising mass."""
        branches = [[self.stars[0]]]
        for star in self.stars[1 : [s.P_c for s in self.stars].index(self.heaviest.P_c) + 1]:
            if star.M > branches[-1][-1].M:
                branches[-1].append(star)
            else:
                branches.append([star])
        return [branch for branch in branches if len(branch) > 1]

    def at_mass(self, mass):
        """The least dense stable star of this mass, or None."""
        for branch in self.branches:
            if branch[0].M < mass <= branch[-1].M:
                above = np.searchsorted([star.M for star in branch], mass)
                pressure = brentq(
                    lambda pressure: solve_star(self.table, pressure).M - mass,
                    branch[above - 1].P_c,
                    branch[above].P_c,
                    rtol=1e-8,
                )
                return solve_star(self.table, pressure)
        return None
