"""How a walker proposes, and how that changes after each round of burn-in."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.sampler.mixture import Mixture


@dataclass(frozen=True)
class Proposal:
    mixture: Mixture
    local_share: float = 0.25
    step_size: float = 0.3
    inverse_temperature: float = 0.0
    support: float = 0.0

    @staticmethod
    def packed_size(dimension: int) -> int:
        return 4 + Mixture.packed_size(dimension)

    def pack(self) -> Floats:
        settings = self.local_share, self.step_size, self.inverse_temperature, self.support
        return np.concatenate([settings, self.mixture.pack()])

    @classmethod
    def unpack(cls, vector: Floats, dimension: int) -> Self:
        return cls(Mixture.unpack(vector[4:], dimension), *vector[:4].tolist())
