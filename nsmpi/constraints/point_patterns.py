"""Tells samples from two things that look like them in a file: a grid, and an outline."""

from dataclasses import dataclass

import numpy as np

from nsmpi.arrays import Floats, Ints

_DECIMALS = 8  # coordinates that agree to here are on one line of a grid
_MOST_POINTS = 100_000  # of which an outline is judged


@dataclass(frozen=True)
class Lattice:
    """The two axes of a grid, and each row's place along them."""

    axes: tuple[Floats, Floats]
    places: tuple[Ints, Ints]


def find_lattice(points: Floats) -> Lattice | None:
    """The grid on which (count, 2) points lie, in any order and with any part of it left out.

    Its points have neighbours along both axes, which samples have not. Rounded samples do, but
    they also repeat.
    """
    (x, i), (y, j) = (np.unique(c.round(_DECIMALS), return_inverse=True) for c in points.T)
    stride = len(y) + 1
    nodes = np.unique(i * stride + j)
    if min(len(x), len(y)) < 3 or len(nodes) < 0.9 * len(points):
        return None
    for step in (1, stride):
        if np.mean(np.isin(nodes + step, nodes) | np.isin(nodes - step, nodes)) < 0.9:
            return None
    return Lattice((x, y), (i, j))


def is_outline(points: Floats) -> bool:
    """Whether (count, 2) points trace curves, such as contours, and fill no area."""
    points = points[:: 1 + len(points) // _MOST_POINTS]
    spread = points.std(axis=0)
    if len(points) < 8 or not np.all((spread > 0) & (spread < np.inf)):
        return False
    scaled = (points - points.mean(axis=0)) / spread
    variances, directions = np.linalg.eigh(np.cov(scaled.T))
    if variances[0] < 1e-6:
        return False
    scaled = scaled @ directions / np.sqrt(variances)
    # In their order, the steps along a curve hardly turn; those of a chain go anywhere.
    path = np.flatnonzero(np.r_[True, np.diff(points, axis=0).any(axis=1)])
    steps = np.diff(scaled[path] @ np.array([1, 1j]))
    straight = np.abs(np.angle(steps[1:] * steps[:-1].conj())) < np.pi / 4
    # Sorted samples run straight too, but only where one rounded coordinate stands still.
    straight &= np.diff(points[path[1:]], axis=0).all(axis=1)
    if len(steps) > 6 and straight.mean() > 0.7:
        return True
    distinct = np.unique(points, axis=0, return_index=True)[1]
    few = distinct[:: 1 + len(distinct) // 1000]
    # The wider neighbourhood sees through the jitter of an outline that was traced from a figure.
    return len(distinct) >= 30 and (
        _is_thin(points[distinct], scaled[distinct], 5)
        or _is_thin(points[few], scaled[few], max(len(few) // 12, 5))
    )


def _is_thin(points: Floats, scaled: Floats, count: int) -> bool:
    """Whether most points lie in a row with their `count` nearest, other than by rounding."""
    from scipy.spatial import KDTree

    nearest = KDTree(scaled).query(scaled[:: 1 + len(scaled) // 500], count)[1]
    offsets = scaled[nearest] - scaled[nearest].mean(axis=1, keepdims=True)
    along, across = np.linalg.svd(offsets, compute_uv=False).T
    rounded = (np.ptp(points[nearest], axis=1) == 0).any(axis=1)
    return bool(np.mean((across < 0.2 * along) & ~rounded) > 0.6)
