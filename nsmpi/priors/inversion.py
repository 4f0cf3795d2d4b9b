"""Quantiles of distributions whose CDF has no inverse in closed form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.priors.marginal import Bounds, Marginal, strictly_within

_MOST_ITERATIONS = 200
_KNOTS = 4097
_NEGLIGIBLE_DENSITY = 1e-20  # of the highest


def root_of_rising(
    function: Callable[[Floats], tuple[Floats, Floats]],
    start: Floats,
    bracket: tuple[Floats, Floats],
    tolerance: float,
) -> Floats:
    """Where each element of a rising function, which returns its value and slope, is zero.

    Newton's steps are taken while they halve the value, and otherwise the bracket is halved.
    Each element takes one last step from within `tolerance` of zero, and then stays, so its root
    does not depend on the others. SciPy's vectorised solvers cost a millisecond a call.
    """
    x, (low, high) = start, bracket
    done, last = np.zeros(x.shape, dtype=bool), np.full(x.shape, np.inf)
    with np.errstate(all="ignore"):
        for _ in range(_MOST_ITERATIONS):
            value, slope = function(x)
            low, high = np.where(value < 0, x, low), np.where(value > 0, x, high)
            size, newton, middle = np.abs(value), x - value / slope, 0.5 * (low + high)
            close = ~(size > tolerance) | (middle == low) | (middle == high)
            useful = (low <= newton) & (newton <= high) & (close | (size < 0.5 * last))
            x = np.where(done, x, np.where(useful, newton, np.where(close, x, middle)))
            done, last = done | close, size
            if done.all():
                break
    return x


@dataclass(frozen=True, eq=False)
class IntegratedMarginal(Marginal):
    """A distribution that is known by its density, which a cubic spline integrates.

    Parameters
    ----------
    density
        A smooth function, up to a factor.
    support
        Outside of which the density is zero.
    bulk
        A finite range, outside of which it is negligible.
    """

    density: Callable[[Floats], Floats]
    support: Bounds
    bulk: Bounds

    @property
    def bounds(self) -> Bounds:
        return self.support

    @cached_property
    def _spline(self) -> tuple[Any, Floats]:
        """The density's integral, and its values at the knots."""
        from scipy.interpolate import CubicSpline

        (low, high), (first, last) = self.support, self.bulk
        x = np.linspace(max(low, first), min(high, last), _KNOTS)
        values = self.density(x)
        held = np.flatnonzero(values > _NEGLIGIBLE_DENSITY * values.max())
        x = np.linspace(x[max(held[0] - 1, 0)], x[min(held[-1] + 1, _KNOTS - 1)], _KNOTS)
        integral = CubicSpline(x, self.density(x)).antiderivative()
        return integral, np.maximum.accumulate(integral(x))

    @property
    def integral(self) -> float:
        """Of the density as it was given."""
        return float(self._spline[1][-1])

    def quantile(self, unit: ArrayLike) -> Floats:
        (spline, levels), wanted = self._spline, np.asarray(unit, dtype=float) * self.integral
        above = levels.searchsorted(wanted).clip(1, _KNOTS - 1)
        found = root_of_rising(
            lambda x: (spline(x) - wanted, spline(x, 1)),
            np.asarray(np.interp(wanted, levels, spline.x)),
            (spline.x[above - 1], spline.x[above]),
            1e-14 * self.integral,
        )
        return strictly_within(found, self.support)

    def cdf(self, value: ArrayLike) -> Floats:
        spline = self._spline[0]
        return np.asarray(spline(np.clip(value, *spline.x[[0, -1]])) / self.integral).clip(0, 1)

    def log_pdf(self, value: ArrayLike) -> Floats:
        x, (low, high) = np.asarray(value, dtype=float), self.support
        with np.errstate(divide="ignore", invalid="ignore"):
            density = np.log(self.density(x) / self.integral)
        return np.where((low <= x) & (x <= high) & np.isfinite(x), density, -np.inf)
