"""Fits a mixture to weighted points by expectation-maximisation, adding components as they pay."""

import numpy as np

from nsmpi.arrays import Floats, Ints
from nsmpi.sampler.mixture import MOST_COMPONENTS, Mixture, outer, parameters_per_component

ITERATIONS = 2
ITERATIONS_AFTER_SPLIT = 8
# Effective points for each parameter of a component: what its old shape counts for at the least,
# and what it must hold to be split.
LEAST_ANCHOR = 0.15
NEEDED_TO_SPLIT = 1.0
# The gain in weighted ln q that each new parameter must bring.
SPLIT_PENALTY = 0.5
# How far the halves of a split component start from its mean, in its sd.
SPLIT_OFFSET = 0.6
NEGLIGIBLE_COUNT = 0.02


def refit(
    mixture: Mixture, support: float, points: Floats, counts: Floats, generator: np.random.Generator
) -> Mixture:
    """Update a mixture that is worth `support` effective points, with points worth `counts`."""
    points, counts = points[counts > NEGLIGIBLE_COUNT], counts[counts > NEGLIGIBLE_COUNT]
    parameters = parameters_per_component(mixture.dimension)
    anchors = LEAST_ANCHOR * parameters + support * mixture.weights
    plain = _maximise(mixture, anchors, points, counts, ITERATIONS)

    room = MOST_COMPONENTS - len(mixture.weights)
    heaviest = np.argsort(-plain.weights, kind="stable")[:room]
    chosen = heaviest[plain.weights[heaviest] * counts.sum() > NEEDED_TO_SPLIT * parameters]
    if not chosen.size:
        return plain
    anchors[chosen] = LEAST_ANCHOR * parameters
    anchors = np.append(anchors, anchors[chosen])
    halves = _split(plain, chosen, generator)
    richer = _maximise(halves, anchors, points, counts, ITERATIONS_AFTER_SPLIT)
    scores = [candidate.compile().moments(points, counts)[-1] for candidate in (plain, richer)]
    return richer if scores[1] - scores[0] > SPLIT_PENALTY * parameters * len(chosen) else plain


def _split(mixture: Mixture, chosen: Ints, generator: np.random.Generator) -> Mixture:
    """Halve the chosen components along random directions, keeping their means and covariances."""
    weights, means = mixture.weights.copy(), mixture.means.copy()
    covariances = mixture.covariances.copy()
    direction = generator.standard_normal(means[chosen].shape)
    shift = (covariances[chosen] * direction[:, None]).sum(axis=2)
    shift *= SPLIT_OFFSET / np.sqrt((shift * direction).sum(axis=1, keepdims=True))
    weights[chosen] /= 2
    means[chosen] += shift
    covariances[chosen] -= outer(shift)
    return Mixture(
        np.append(weights, weights[chosen]),
        np.concatenate([means, means[chosen] - 2 * shift]),
        np.concatenate([covariances, covariances[chosen]]),
    )


def _maximise(
    start: Mixture, anchors: Floats, points: Floats, counts: Floats, iterations: int
) -> Mixture:
    """Each component of `start` joins the points, counting for `anchors` of them.

    That keeps every covariance positive definite, however few the points are.
    """
    mixture = start
    for _ in range(iterations):
        mass, first, second, _ = mixture.compile().moments(points, counts)
        offset = start.means - mixture.means
        first += anchors[:, None] * offset
        second += anchors[:, None, None] * (start.covariances + outer(offset))
        mass += anchors
        shift = first / mass[:, None]
        covariances = second / mass[:, None, None] - outer(shift)
        # Symmetric to the last bit, since a packed state keeps one triangle.
        covariances = (covariances + covariances.swapaxes(1, 2)) / 2
        mixture = Mixture(mass / mass.sum(), mixture.means + shift, covariances)
    return mixture
