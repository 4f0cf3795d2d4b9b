"""The Student-t mixture in probit space from which a walker proposes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.kernels import metropolis

# The share of proposals drawn as wide as the prior. It bounds every importance weight.
DEFENSIVE_SHARE = 0.04


def tails(dimension: int) -> int:
    """Degrees of freedom. They grow with the dimension, as the radius of a normal sharpens."""
    return 10 + dimension


def parameters_per_component(dimension: int) -> int:
    return (dimension + 1) * (dimension + 2) // 2


def most_components(dimension: int) -> int:
    return min(max(2000 // parameters_per_component(dimension), 4), 16)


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
        """This mixture with a component as wide as the prior."""
        prior = Mixture.prior(self.dimension)
        return Mixture(
            np.append(self.weights * (1 - DEFENSIVE_SHARE), DEFENSIVE_SHARE),
            np.concatenate([self.means, prior.means]),
            np.concatenate([self.covariances, prior.covariances]),
        )

    def compile(self) -> metropolis.Mixture:
        return metropolis.Mixture(self.weights, self.means, self.covariances, tails(self.dimension))

    @staticmethod
    def packed_size(dimension: int) -> int:
        return most_components(dimension) * parameters_per_component(dimension)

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
