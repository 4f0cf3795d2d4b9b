"""A sum of multivariate normals: its map from the unit cube, and its fit to samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.inputs.weighted_samples import Samples
from nsmpi.priors.inversion import root_of_rising
from nsmpi.priors.marginal import LOG_ROOT_2PI

_SIZES = (2, 3, 4, 6, 8, 12, 16)  # the numbers of components that are tried
_MOST_POINTS = 20_000
_MOST_ITERATIONS = 100
_SETTLED = 1e-4  # the gain in mean ln density at which iterations stop
_LEAST_SAMPLES = 5  # of a component, for each dimension and one more


@dataclass(frozen=True, eq=False)
class NormalMixture:
    """Weights (component), means (component, axis), and the covariances' Cholesky factors."""

    weights: Floats
    means: Floats
    factors: Floats

    def along(self, axis: int) -> "NormalMixture":
        """The marginal on one axis."""
        sd = np.linalg.norm(self.factors[:, axis], axis=1)
        return NormalMixture(self.weights, self.means[:, [axis]], sd[:, None, None])

    def transform(self, unit: Floats) -> Floats:
        """Rosenblatt's map: each axis's quantile, given the axes before it."""
        return self._axis_by_axis(len(unit), lambda i, *given: _quantile(unit[:, i], *given))[0]

    def to_unit(self, points: Floats) -> Floats:
        """The inverse of `transform`."""
        return self._axis_by_axis(len(points), lambda axis, *_: points[:, axis])[1]

    def log_density(self, points: Floats) -> Floats:
        """For each row."""
        return np.asarray(np.logaddexp.reduce(self._log_terms(points), axis=0))

    def _axis_by_axis(
        self, count: int, choose: Callable[[int, Floats, Floats, Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """Points and their conditional CDFs. `choose` gets the conditional weights, means, sds."""
        from scipy.special import ndtr

        points, unit = np.empty((2, count, self.means.shape[1]))
        log_weights = np.tile(np.log(self.weights), (count, 1))
        means = np.repeat(self.means.T[:, None], count, axis=1)  # (axis, row, component)
        for axis, column in enumerate(self.factors.T):
            weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            weights /= weights.sum(axis=1, keepdims=True)
            points[:, axis] = choose(axis, weights, means[axis], column[axis])
            z = (points[:, axis, None] - means[axis]) / column[axis]
            unit[:, axis] = (weights * ndtr(z)).sum(axis=1)
            log_weights -= 0.5 * z**2 + np.log(column[axis])
            means[axis + 1 :] += column[axis + 1 :, None] * z
        return points, unit

    def _log_terms(self, points: Floats) -> Floats:
        """ln of each component's weighted density, as (component, row)."""
        norms = (np.log(np.diagonal(self.factors, axis1=1, axis2=2)) + LOG_ROOT_2PI).sum(axis=1)
        terms, columns = np.empty((len(norms), len(points))), np.ascontiguousarray(points.T)
        for i, whitening in enumerate(np.linalg.inv(self.factors)):
            scores = whitening @ (columns - self.means[i, :, None])
            terms[i] = math.log(self.weights[i]) - norms[i] - 0.5 * (scores**2).sum(axis=0)
        return terms

    @classmethod
    def fitted(cls, samples: Samples) -> Self:
        """By expectation-maximisation, with the size that has the best information criterion."""
        samples, generator = _at_most(samples, _MOST_POINTS), np.random.default_rng(0)
        dimension, count = samples.points.shape[1], samples.effective
        penalty = 0.25 * (dimension + 1) * (dimension + 2) * math.log(count) / count  # Schwarz
        # No component is narrower than the samples' rounding, or it would sit on a single value.
        gaps = [np.median(np.diff(np.unique(column))) for column in samples.points.T]
        floor = np.diag(np.square(gaps) / 12) + 1e-8 * np.atleast_2d(samples.covariance())
        best = cls._from_members(samples, np.ones((1, len(samples.weights))), floor)
        record, failures = samples.weights @ best.log_density(samples.points) - penalty, 0
        for size in _SIZES:
            failures += 1
            for members in _clusterings(samples, size, generator):
                found, score = cls._maximised(samples, members, floor)
                if found and score - size * penalty > record:
                    best, record, failures = found, score - size * penalty, 0
            if failures == 2:
                break
        return best

    @classmethod
    def _maximised(
        cls, samples: Samples, members: Floats, floor: Floats
    ) -> tuple[Self | None, float]:
        """The mixture and its mean ln density; None if a component holds too few samples."""
        least, score = _LEAST_SAMPLES * (len(floor) + 1) / samples.effective, -math.inf
        for _ in range(_MOST_ITERATIONS):
            if (members @ samples.weights).min() < least:
                return None, -math.inf
            mixture = cls._from_members(samples, members, floor)
            members = mixture._log_terms(samples.points)
            members -= (highest := members.max(axis=0))
            # Subnormal numbers, which a lower limit would give, are slow.
            np.exp(members.clip(-100, None, out=members), out=members)
            total = members.sum(axis=0)
            members /= total
            last, score = score, float(samples.weights @ (highest + np.log(total)))
            if score - last < _SETTLED:
                break
        return mixture, score

    @classmethod
    def _from_members(cls, samples: Samples, members: Floats, floor: Floats) -> Self:
        """`members` is each sample's probability of each component, as (component, sample)."""
        held = members * samples.weights
        weights = held.sum(axis=1)
        held /= weights[:, None]
        means = held @ samples.points
        columns = np.ascontiguousarray(samples.points.T)
        offsets = (columns - mean[:, None] for mean in means)
        covariances = np.array([x * w @ x.T for x, w in zip(offsets, held, strict=True)]) + floor
        return cls(weights / weights.sum(), means, np.linalg.cholesky(covariances).astype(float))


def _quantile(unit: Floats, weights: Floats, means: Floats, sd: Floats) -> Floats:
    """Of one mixture on a line for each row; `weights` and `means` are (row, component)."""
    from scipy.special import ndtr, ndtri

    wanted = ndtri(unit)
    each = means + sd * wanted[:, None]
    if len(sd) == 1:
        return np.asarray(each[:, 0])
    # The upper half is mirrored, since a CDF near 1 has no digits left.
    sign, heights = np.where(unit > 0.5, -1.0, 1.0), weights / sd
    scale = sign[:, None] / sd

    def excess(x: Floats) -> tuple[Floats, Floats]:
        """In the normal score of the CDF, which is nearly linear in x."""
        z = (x[:, None] - means) * scale
        score = sign * ndtri((weights * ndtr(z)).sum(axis=1).clip(max=1))
        slope = (heights * np.exp(-0.5 * z * z)).sum(axis=1) * np.exp(0.5 * score * score)
        return score - wanted, slope

    start = (weights * each).sum(axis=1)
    return root_of_rising(excess, start, (each.min(axis=1), each.max(axis=1)), 1e-7)


def _at_most(samples: Samples, count: int) -> Samples:
    """Systematic resampling, which keeps heavy samples and thins the light ones."""
    if len(samples.weights) <= count:
        return samples
    repeats = np.diff(np.round(count * np.cumsum(samples.weights)), prepend=0)
    return Samples(samples.points[repeats > 0], repeats[repeats > 0] / repeats.sum())


def _clusterings(samples: Samples, size: int, generator: np.random.Generator) -> list[Floats]:
    """Two starts from k-means: one with the axes scaled, and one with them also uncorrelated."""
    from scipy.cluster.vq import kmeans, vq

    covariance, centred = np.atleast_2d(samples.covariance()), samples.points - samples.mean()
    whitening = np.linalg.inv(np.linalg.cholesky(covariance))
    starts = []
    for points in (centred / np.sqrt(np.diag(covariance)), centred @ whitening.T):
        drawn = generator.choice(points, 2000, p=samples.weights)
        centres, _ = kmeans(drawn, drawn[:size], thresh=1e-4)
        nearest = vq(points, centres)[0]
        starts.append((nearest == np.arange(len(centres))[:, None]).astype(float))
    return starts
