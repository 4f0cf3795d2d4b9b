"""The Student-t mixture in probit space from which a walker proposes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.kernels import metropolis

# A chain sticks wherever the fit is much thinner than the posterior. So some proposals are as wide
# as the whole fit, and some as wide as the prior, which bounds every importance weight.
OVERALL_SHARE = 0.05
PRIOR_SHARE = 0.12
# Covariances widen by this over sqrt(dimension), which costs about the same in any dimension.
WIDENING = 1.0
MOST_COMPONENTS = 6


def outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def tails(dimension: int) -> int:
    """Degrees of freedom. They grow with the dimension, as the radius of a normal sharpens."""
    return 6 + dimension


def parameters_per_component(dimension: int) -> int:
    return (dimension + 1) * (dimension + 2) // 2


@dataclass(frozen=True)
class Mixture:
    weights: Floats
    means: Floats
    covariances: Floats

    @classmethod
    def prior(cls, dimension: int) -> Self:
        return cls(np.ones(1), np.zeros((1, dimension)), np.eye(dimension)[None])

    @property
    def dimension(self) -> int:
        return int(self.means.shape[1])

    def defended(self) -> "Mixture":
        """This mixture, widened, with two broad components."""
        prior = Mixture.prior(self.dimension)
        mean = (self.weights[:, None] * self.means).sum(axis=0, keepdims=True)
        spreads = self.covariances + outer(self.means - mean)
        covariance = (self.weights[:, None, None] * spreads).sum(axis=0, keepdims=True)
        widened = self.covariances * (1 + WIDENING / self.dimension**0.5)
        broad = [OVERALL_SHARE, PRIOR_SHARE]
        return Mixture(
            np.append(self.weights * (1 - sum(broad)), broad),
            np.concatenate([self.means, mean, prior.means]),
            np.concatenate([widened, covariance, prior.covariances]),
        )

    def compile(self) -> metropolis.Mixture:
        return metropolis.Mixture(self.weights, self.means, self.covariances, tails(self.dimension))

    @staticmethod
    def packed_size(dimension: int) -> int:
        return MOST_COMPONENTS * parameters_per_component(dimension)

    def pack(self) -> Floats:
        """A row for each component: weight, mean, lower triangle. Unused rows are zero."""
        rows, columns = np.tril_indices(self.dimension)
        used = np.column_stack([self.weights, self.means, self.covariances[:, rows, columns]])
        return np.pad(used.ravel(), (0, self.packed_size(self.dimension) - used.size))

    @classmethod
    def unpack(cls, vector: Floats, dimension: int) -> Self:
        table = vector.reshape(-1, parameters_per_component(dimension))
        weights, means, triangles = np.split(table[table[:, 0] > 0], [1, 1 + dimension], axis=1)
        rows, columns = np.tril_indices(dimension)
        covariances = np.empty((len(weights), dimension, dimension))
        covariances[:, rows, columns] = covariances[:, columns, rows] = triangles
        return cls(weights.flatten(), means.copy(), covariances)
