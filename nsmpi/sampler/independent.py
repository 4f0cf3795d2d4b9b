"""The sampler of walkers that each do their own burn-in, and never exchange anything."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.sampler import tallies
from nsmpi.sampler.density import Density
from nsmpi.sampler.mixture import PRIOR_SHARE
from nsmpi.sampler.protocol import Interrupt
from nsmpi.sampler.screen import LEAST_CHANCE_SHARE
from nsmpi.sampler.side_by_side import SIDE_BY_SIDE, advance
from nsmpi.sampler.streams import STRIDE
from nsmpi.sampler.walker import STATE_VERSION, Walker

if TYPE_CHECKING:
    from nsmpi.study import SamplerSettings


@dataclass(frozen=True)
class IndependentTeam:
    """A `protocol.Team`."""

    target: Density
    walkers: Sequence[Walker]
    next_exchange = None

    @property
    def step(self) -> int:
        return self.walkers[0].step

    @property
    def records(self) -> Floats:
        return np.array([walker.record for walker in self.walkers])

    @property
    def tallies(self) -> Floats:
        return np.array([walker.tallies for walker in self.walkers])

    def advance(self, until_step: int, thin: int, interrupt: Interrupt) -> tuple[Self, Floats]:
        walkers = [walker.copy() for walker in self.walkers]
        draws = advance(self.target, walkers, until_step, thin, interrupt)
        return replace(self, walkers=walkers), draws

    def offers(self, interrupt: Interrupt) -> Sequence[Any]:
        return [None] * len(self.walkers)

    def learn(self, offers: Sequence[Any], interrupt: Interrupt) -> Self:
        return self

    def pack(self) -> Floats:
        return np.array([walker.pack() for walker in self.walkers])


@dataclass(frozen=True)
class IndependentSampler:
    """A `protocol.Sampler`."""

    seed: int
    scenario: str
    burn_in: int

    state_version = STATE_VERSION
    side_by_side = SIDE_BY_SIDE
    blind_fraction = PRIOR_SHARE * LEAST_CHANCE_SHARE
    state_size = staticmethod(Walker.state_size)
    evidence = staticmethod(tallies.evidence)
    acceptance = staticmethod(tallies.acceptance)

    def start(self, target: Density, chains: Sequence[int]) -> IndependentTeam:
        walkers = [Walker.start(target, self.seed, self.scenario, k, self.burn_in) for k in chains]
        return IndependentTeam(target, walkers)

    def unpack(self, target: Density, chains: Sequence[int], states: Floats) -> IndependentTeam:
        walkers = [
            Walker.unpack(state, target, self.seed, self.scenario, chain, self.burn_in)
            for chain, state in zip(chains, states, strict=True)
        ]
        return IndependentTeam(target, walkers)


def independent_draw(
    target: Density, settings: "SamplerSettings", label: str, number: int, is_flat: bool
) -> Floats:
    """The record of a draw from `target` that shares nothing with one of another label or number.

    A walker starts at an exact draw if the likelihood `is_flat` wherever it is not zero.
    """
    walker = Walker.start(target, settings.seed, label, number, settings.burn_in)
    if not is_flat:
        advance(target, [walker], settings.burn_in + STRIDE, STRIDE)
    return walker.record
