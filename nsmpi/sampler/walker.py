"""One Markov chain: its state, and the steps that change it."""

from collections.abc import Generator
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from nsmpi.arrays import Floats, Ints
from nsmpi.errors import InputError
from nsmpi.kernels import metropolis
from nsmpi.sampler import tallies
from nsmpi.sampler.density import Density
from nsmpi.sampler.proposal import Proposal
from nsmpi.sampler.start import first_valid_draw
from nsmpi.sampler.streams import Purpose, Streams, strides
from nsmpi.sampler.stride import Stride

STATE_VERSION = 1
"""Rises whenever the packed state, or the chain that a seed gives, changes."""

Result = TypeVar("Result")
Requests = Generator[Floats, tuple[Floats, Floats], Result]
"""Yields points of the unit cube, and is sent their log-likelihoods and records."""


@dataclass(eq=False)
class Walker:
    """A chain that shares nothing with any other."""

    streams: Streams
    burn_in: int
    step: int
    point: Floats
    log_likelihood: float
    record: Floats
    sums: Floats
    proposal: Proposal
    # ln L of this round's independent proposals. Not packed: they can be evaluated again.
    _round: list[Floats] = field(default_factory=list, repr=False)

    @classmethod
    def start(cls, target: Density, seed: int, scenario: str, number: int, burn_in: int) -> Self:
        """A walker at its first prior draw that the target accepts."""
        streams = Streams(seed, scenario, number)
        state = first_valid_draw(target, streams, burn_in)
        proposal = Proposal.first(target.dimension, burn_in)
        return cls(streams, burn_in, 0, *state, np.zeros(tallies.SIZE), proposal)

    def copy(self) -> Self:
        """A walker that can step on without changing this one."""
        return replace(self, sums=self.sums.copy(), _round=list(self._round))

    @property
    def tallies(self) -> Floats:
        """Sums over the production steps so far, for `nsmpi.sampler.tallies`."""
        return self.sums.copy() if self.step > self.burn_in else np.zeros_like(self.sums)

    @staticmethod
    def state_size(target: Density) -> int:
        return sum(_section_sizes(target))

    def pack(self) -> Floats:
        """The whole state. The step number is also the position in the random stream."""
        position = self.step, self.log_likelihood
        return np.concatenate([position, self.point, self.record, self.sums, self.proposal.pack()])

    @classmethod
    def unpack(
        cls, vector: Floats, target: Density, seed: int, scenario: str, number: int, burn_in: int
    ) -> Self:
        if len(vector) != cls.state_size(target):
            raise InputError(
                f"scenario {scenario!r}: the saved state of walker {number} does not fit this"
                " study and this version of nsmpi"
            )
        sections = np.split(np.array(vector, float), np.cumsum(_section_sizes(target))[:-1])
        (step, log_likelihood), point, record, sums, packed = sections
        proposal = Proposal.unpack(packed, target.dimension)
        streams = Streams(seed, scenario, number)
        return cls(streams, burn_in, int(step), point, log_likelihood, record, sums, proposal)

    def run(self, until_step: int, thin: int, draws: Floats, depth: int) -> Requests[None]:
        """Step to `until_step`, and fill `draws` with every thin-th production record."""
        stored = 0
        while self.step < until_step:
            burning = self.step < self.burn_in
            pause = self.proposal.round_end if burning else until_step
            for first, last in strides(self.step, min(pause, until_step)):
                records, path = yield from self._walk(last, depth)
                if not burning:
                    kept = path[thin - (first - self.burn_in) % thin :: thin]
                    draws[stored : stored + len(kept)] = records[kept]
                    stored += len(kept)
            if burning and self.step == pause:
                yield from self._adapt()

    def _walk(self, last: int, depth: int) -> Requests[tuple[Floats, Ints]]:
        """Step to `last`. Gives records, and the chain's row in them at the start and each step."""
        proposal = self.proposal
        stride = Stride(self.streams, proposal, self.step, last)
        moves = metropolis.Moves(proposal.compiled, proposal.step_size, stride.numbers)
        log_likelihoods = np.empty(len(moves.points))
        records = np.empty((len(moves.points), len(self.record)))

        moves.points[0], records[0] = self.point, self.record
        ratios, moves.log_chances[:1] = proposal.assess(moves.points[:1])
        log_likelihoods[0], moves.log_weights[:1] = (
            self.log_likelihood,
            self.log_likelihood + ratios,
        )
        independent = np.flatnonzero(~stride.numbers.local) + 1
        slots: Ints = independent
        points, ratios, chances = stride.points, stride.log_prior_ratios, stride.log_chances
        moves.points[slots] = points
        while True:
            log_likelihoods[slots], records[slots] = yield metropolis.to_unit(points)
            moves.log_weights[slots] = log_likelihoods[slots] + ratios
            moves.log_chances[slots] = chances
            if not (slots := moves.walk(depth)).size:
                break
            points = moves.points[slots]
            ratios, chances = proposal.assess(points)

        moves.tally(self.sums, stride.candidates)
        if self.step < self.burn_in:
            self._round.append(log_likelihoods[independent])
        slot = moves.path[-1]
        self.step, self.log_likelihood = last, log_likelihoods[slot]
        self.point, self.record = moves.points[slot].copy(), records[slot].copy()
        return records, moves.path

    def _adapt(self) -> Requests[None]:
        """End a round of burn-in. Its points are drawn again, since keeping them takes memory."""
        steps = strides(self.proposal.round_start, self.step)
        points = np.concatenate([Stride(self.streams, self.proposal, *s).points for s in steps])
        if forgotten := len(points) - sum(map(len, self._round)):
            log_likelihoods, _ = yield metropolis.to_unit(points[:forgotten])
            self._round.insert(0, log_likelihoods)
        generator = self.streams.generator(Purpose.FIT, self.step)
        self.proposal = self.proposal.adapted(
            points, np.concatenate(self._round), self.sums, self.burn_in, generator
        )
        self._round.clear()
        self.sums[:] = 0


def _section_sizes(target: Density) -> list[int]:
    dimension = target.dimension
    return [2, dimension, len(target.columns), tallies.SIZE, Proposal.packed_size(dimension)]
