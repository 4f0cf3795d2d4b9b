"""One Markov chain: its state, and the steps that change it."""

from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.kernels import metropolis
from nsmpi.sampler import tallies
from nsmpi.sampler.density import LARGEST_BATCH, Density, evaluate
from nsmpi.sampler.proposal import Proposal
from nsmpi.sampler.streams import Purpose, Streams, strides

STATE_VERSION = 1
"""Rises whenever the packed state, or the chain that a seed gives, changes."""

MOST_START_DRAWS = 500_000

Requests = Generator[Floats, tuple[Floats, Floats], None]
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
        generator = streams.generator(Purpose.START)
        drawn = 0
        while drawn < MOST_START_DRAWS:
            size = min(16 + 3 * drawn, LARGEST_BATCH, MOST_START_DRAWS - drawn)
            points = generator.standard_normal((size, target.dimension))
            log_likelihoods, records = evaluate(target, metropolis.to_unit(points))
            if (valid := np.flatnonzero(log_likelihoods > -np.inf)).size:
                row = valid[0]
                state = points[row].copy(), float(log_likelihoods[row]), records[row].copy()
                proposal = Proposal.first(target.dimension, burn_in)
                return cls(streams, burn_in, 0, *state, np.zeros(tallies.SIZE), proposal)
            drawn += size
        raise InputError(
            f"scenario {scenario!r}: no valid EOS in {drawn:,} draws from the prior;"
            " widen the priors, or relax the filters or bounds"
        )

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

    def run(self, until_step: int, thin: int, draws: Floats, depth: int) -> Requests:
        """Step to `until_step`, and fill `draws` with every thin-th production record."""
        stored = 0
        while self.step < until_step:
            burning = self.step < self.burn_in
            pause = int(self.proposal.round_end) if burning else until_step
            mixture = self.proposal.mixture.defended().compile()
            for first, last in strides(self.step, min(pause, until_step)):
                moves = self._moves(mixture, first, last)
                records = np.empty((last - first + 1, len(self.record)))
                records[0] = self.record
                slots = moves.independent
                while True:
                    moves.log_likelihoods[slots], records[slots] = yield moves.units[slots]
                    if not (slots := moves.walk(depth)).size:
                        break
                moves.tally(self.sums)
                if burning:
                    self._round.append(moves.log_likelihoods[moves.independent])
                else:
                    kept = moves.path[thin - (first - self.burn_in) % thin :: thin]
                    draws[stored : stored + len(kept)] = records[kept]
                    stored += len(kept)
                slot = moves.path[-1]
                self.step, self.log_likelihood = last, moves.log_likelihoods[slot]
                self.point, self.record = moves.points[slot].copy(), records[slot].copy()
            if burning and self.step == pause:
                yield from self._adapt(mixture)

    def _adapt(self, mixture: metropolis.Mixture) -> Requests:
        """End a round of burn-in. Its points are drawn again rather than kept, to save memory."""
        steps = strides(int(self.proposal.round_start), self.step)
        runs = [self._moves(mixture, first, last) for first, last in steps]
        points = np.concatenate([moves.points[moves.independent] for moves in runs])
        ratios = np.concatenate([moves.log_prior_ratios[moves.independent] for moves in runs])
        if forgotten := len(points) - sum(map(len, self._round)):
            log_likelihoods, _ = yield metropolis.to_unit(points[:forgotten])
            self._round.insert(0, log_likelihoods)
        self.proposal = self.proposal.adapted(
            points,
            np.concatenate(self._round),
            ratios,
            self.sums,
            self.burn_in,
            self.streams.generator(Purpose.FIT, self.step),
        )
        self._round.clear()
        self.sums[:] = 0

    def _moves(self, mixture: metropolis.Mixture, first: int, last: int) -> metropolis.Moves:
        return metropolis.Moves(
            mixture,
            *self.streams.for_steps(first, last, mixture.dimension, mixture.tails),
            self.proposal.local_share,
            self.proposal.step_size,
            self.point,
            self.log_likelihood,
        )


def _section_sizes(target: Density) -> list[int]:
    dimension = target.dimension
    return [2, dimension, len(target.columns), tallies.SIZE, Proposal.packed_size(dimension)]
