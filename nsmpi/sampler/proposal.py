"""How a walker proposes, and how that changes after each round of burn-in."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.sampler import tallies
from nsmpi.sampler.fit import refit
from nsmpi.sampler.mixture import Mixture, parameters_per_component
from nsmpi.sampler.tempering import raise_beta

# Local moves are left out where independent ones are accepted more often than this.
GOOD_ACCEPTANCE = 0.3
LOCAL_SHARE_IN_BURN_IN = 0.1
LOCAL_SHARE_IN_PRODUCTION = 0.5
LOCAL_ACCEPTANCE = 0.25

SHORTEST_ROUND = 50
ROUND_PER_DIMENSION = 50
LONGEST_ROUND = 8000
ROUND_GROWTH = 1.5
# Rounds stay short while each raises beta by this factor.
BRISK_COOLING = 1.3
# Effective points that a tempered fit keeps: for each parameter, or else as a share of the round.
ENOUGH_PER_PARAMETER = 3
ENOUGH_SHARE = 0.15
# The share of its effective points for which a fit still counts in the next one.
MEMORY = 0.3


@dataclass(frozen=True)
class Proposal:
    """What is proposed in the steps from round_start up to round_end, or after burn-in."""

    mixture: Mixture
    round_start: float
    round_end: float
    local_share: float
    step_size: float = 0.3
    # The mixture was fitted to prior * L^beta, and counts for `support` effective points.
    beta: float = 0.0
    support: float = 0.0

    @classmethod
    def first(cls, dimension: int, burn_in: int) -> Self:
        length = max(min(ROUND_PER_DIMENSION * dimension, burn_in // 8), SHORTEST_ROUND)
        local_share = LOCAL_SHARE_IN_BURN_IN if burn_in else LOCAL_SHARE_IN_PRODUCTION
        return cls(Mixture.prior(dimension), 0, _round_end(0, length, burn_in), local_share)

    def adapted(
        self,
        points: Floats,
        log_likelihoods: Floats,
        log_prior_ratios: Floats,
        sums: Floats,
        burn_in: int,
        generator: np.random.Generator,
    ) -> Self:
        """The next round's proposal, given this round's independent proposals and tallies."""
        fitted = self
        if (valid := log_likelihoods > -np.inf).any():
            parameters = parameters_per_component(self.mixture.dimension)
            enough = min(ENOUGH_PER_PARAMETER * parameters, ENOUGH_SHARE * len(points))
            beta, counts = raise_beta(
                log_likelihoods[valid], log_prior_ratios[valid], self.beta, enough
            )
            support = self.support if beta == self.beta else 0.0
            mixture = refit(self.mixture, support, points[valid], counts, generator)
            support = MEMORY * (support + float(counts.sum()))
            fitted = replace(self, mixture=mixture, beta=beta, support=support)

        length = self.round_end - self.round_start
        if fitted.beta <= BRISK_COOLING * self.beta:
            length = min(length * ROUND_GROWTH, LONGEST_ROUND)
        independent_rate, local_rate = _acceptance_by_kind(sums)
        share = LOCAL_SHARE_IN_BURN_IN if self.round_end < burn_in else LOCAL_SHARE_IN_PRODUCTION
        return replace(
            fitted,
            round_start=self.round_end,
            round_end=_round_end(self.round_end, length, burn_in),
            local_share=0.0 if independent_rate > GOOD_ACCEPTANCE else share,
            step_size=min(self.step_size * min(max(local_rate / LOCAL_ACCEPTANCE, 0.2), 2), 1.0),
        )

    @classmethod
    def packed_size(cls, dimension: int) -> int:
        return len(fields(cls)) - 1 + Mixture.packed_size(dimension)

    def pack(self) -> Floats:
        return np.append(self.mixture.pack(), [getattr(self, f.name) for f in fields(self)[1:]])

    @classmethod
    def unpack(cls, vector: Floats, dimension: int) -> Self:
        mixture, settings = np.split(vector, [Mixture.packed_size(dimension)])
        return cls(Mixture.unpack(mixture, dimension), *settings.tolist())


def _round_end(start: float, length: float, burn_in: int) -> int:
    """The last round takes in any stub, since it decides the proposal of the whole production."""
    return int(start + length) if start + 2 * length <= burn_in else burn_in


def _acceptance_by_kind(sums: Floats) -> tuple[float, float]:
    """Rates of independent and of local moves. With few local ones, theirs is near its aim."""
    count = tallies.named(sums)
    local_accepted = count["accepted"] - count["independent_accepted"]
    local = count["steps"] - count["independent"]
    return (
        float(count["independent_accepted"] / (count["independent"] + 1)),
        float((local_accepted + 1) / (local + 1 / LOCAL_ACCEPTANCE)),
    )
