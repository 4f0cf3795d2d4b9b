"""How a walker proposes, and how that changes after each round of burn-in."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.kernels import metropolis
from nsmpi.sampler import rounds, tallies
from nsmpi.sampler.fit import refit
from nsmpi.sampler.mixture import Mixture
from nsmpi.sampler.screen import Screen
from nsmpi.sampler.tempering import temper

# Rates at which the mixture's own draws are accepted. Above the first, local moves are left out;
# below the second, not even a screen can do without them.
GOOD_ACCEPTANCE = 0.1
POOR_ACCEPTANCE = 0.005
FEW_LOCAL_MOVES = 0.1
MANY_LOCAL_MOVES = 0.5
LOCAL_ACCEPTANCE = 0.25
# While beta rises by this factor in a round, earlier rounds say little about the next.
BRISK_COOLING = 1.3
# The share of its effective points for which a fit still counts in the next one.
MEMORY = 0.3
# The fits take a drop in ln L this large for a rejection, which some likelihoods write as -1e300.
HOPELESS = 1e25


@dataclass(frozen=True)
class Proposal:
    """What is proposed in the steps from round_start up to round_end, or after burn-in."""

    mixture: Mixture
    screen: Screen | None
    round_start: int
    round_end: int
    local_share: float
    step_size: float = 0.3
    # The mixture was fitted to prior * L^beta, and counts for `support` effective points.
    beta: float = 0.0
    support: float = 0.0

    @classmethod
    def first(cls, dimension: int, burn_in: int) -> Self:
        share = FEW_LOCAL_MOVES if burn_in else MANY_LOCAL_MOVES
        return cls(Mixture.prior(dimension), None, 0, rounds.first_end(dimension, burn_in), share)

    @cached_property
    def compiled(self) -> metropolis.Mixture:
        return self.mixture.defended().compile()

    def assess(self, points: Floats) -> tuple[Floats, Floats]:
        """ln(prior / mixture) at each point, and the logarithm of its chance to pass the screen."""
        ratios = self.compiled.log_prior_ratios(points)
        if self.screen is None:
            return ratios, np.zeros(len(points))
        return ratios, self.screen.log_chances(points, ratios)

    def adapted(
        self,
        points: Floats,
        log_likelihoods: Floats,
        sums: Floats,
        burn_in: int,
        generator: np.random.Generator,
    ) -> Self:
        """The next round's proposal, given this round's independent proposals and tallies."""
        ratios = self.compiled.log_prior_ratios(points)
        hopeless = log_likelihoods < log_likelihoods.max(initial=-np.inf) - HOPELESS
        log_likelihoods = np.where(hopeless, -np.inf, log_likelihoods)
        fitted, is_cooling, dimension = self, False, self.mixture.dimension
        if (valid := log_likelihoods > -np.inf).any():
            beta, counts = temper(log_likelihoods[valid], ratios[valid], self.beta, dimension)
            is_cooling = beta > BRISK_COOLING * self.beta
            support = 0.0 if is_cooling else self.support
            mixture = refit(self.mixture, support, points[valid], counts, generator)
            support = MEMORY * (support + float(counts.sum()))
            fitted = replace(self, mixture=mixture, beta=beta, support=support)

        independent_rate, local_rate = _acceptance_by_kind(sums)
        screen, share = None, FEW_LOCAL_MOVES
        if self.round_end == burn_in:
            screen = Screen.fit(fitted.compiled, points, log_likelihoods, ratios, generator)
            if screen is None or independent_rate < POOR_ACCEPTANCE:
                share = MANY_LOCAL_MOVES
        steps = self.round_start, self.round_end
        return replace(
            fitted,
            screen=screen,
            round_start=self.round_end,
            round_end=rounds.next_end(*steps, dimension, burn_in, is_cooling),
            local_share=0.0 if independent_rate > GOOD_ACCEPTANCE else share,
            step_size=min(self.step_size * min(max(local_rate / LOCAL_ACCEPTANCE, 0.2), 2), 1.0),
        )

    @classmethod
    def packed_size(cls, dimension: int) -> int:
        return Mixture.packed_size(dimension) + Screen.packed_size(dimension) + len(fields(cls)) - 2

    def pack(self) -> Floats:
        no_screen = np.zeros(Screen.packed_size(self.mixture.dimension))
        screen = self.screen.pack() if self.screen else no_screen
        settings = [getattr(self, field.name) for field in fields(self)[2:]]
        return np.concatenate([self.mixture.pack(), screen, settings])

    @classmethod
    def unpack(cls, vector: Floats, dimension: int) -> Self:
        ends = np.cumsum([Mixture.packed_size(dimension), Screen.packed_size(dimension)])
        mixture, screen, settings = np.split(vector, ends)
        start, end, *rest = settings.tolist()
        parts = Mixture.unpack(mixture, dimension), Screen.unpack(screen, dimension)
        return cls(*parts, int(start), int(end), *rest)


def _acceptance_by_kind(sums: Floats) -> tuple[float, float]:
    """Rates of independent and of local moves. With few local ones, theirs is near its aim."""
    count = tallies.named(sums)
    local_accepted = count["accepted"] - count["independent_accepted"]
    local = count["steps"] - count["independent"]
    return (
        float(count["independent_accepted"] / (count["independent"] + 1)),
        float((local_accepted + 1) / (local + 1 / LOCAL_ACCEPTANCE)),
    )
