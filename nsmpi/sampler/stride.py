"""The random part of steps first..last-1, which lie within one stride."""

from typing import NamedTuple

import numpy as np

from nsmpi.arrays import Bools, Floats, Ints
from nsmpi.sampler.proposal import Proposal
from nsmpi.sampler.streams import STRIDE, Purpose, Streams

CANDIDATES_AT_A_TIME = 500


class StepNumbers(NamedTuple):
    local: Bools
    log_thresholds: Floats
    # For local moves; empty if there are none.
    normals: Floats
    uniforms: Floats
    chi_squares: Floats


class Stride:
    """Each step's numbers; and for the independent steps, their points and what those cost."""

    def __init__(self, streams: Streams, proposal: Proposal, first: int, last: int) -> None:
        index, begin = divmod(first, STRIDE)
        end = begin + last - first
        mixture, generator = proposal.compiled, streams.generator(Purpose.STEPS, index)
        size = STRIDE if proposal.local_share else 0
        whole = StepNumbers(
            generator.random(STRIDE) < proposal.local_share,
            -generator.standard_exponential(STRIDE),
            generator.standard_normal((size, mixture.dimension)),
            generator.random((size, 2)),
            generator.chisquare(mixture.tails + mixture.dimension, size),
        )
        self.numbers = StepNumbers._make(part[begin:end] for part in whole)

        # The stride's n-th independent step takes its n-th candidate that passes the screen.
        skipped, needed = (int(np.count_nonzero(~whole.local[:stop])) for stop in (begin, end))
        generator = streams.generator(Purpose.CANDIDATES, index)
        batches: list[tuple[Floats, Floats, Floats, Ints]] = []
        found = 0
        while found < max(needed, 1):
            points = mixture.draw(generator, CANDIDATES_AT_A_TIME)
            ratios, chances = proposal.assess(points)
            passed = np.flatnonzero(-generator.standard_exponential(len(points)) <= chances)
            drawn = len(batches) * CANDIDATES_AT_A_TIME + passed + 1
            batches.append((points[passed], ratios[passed], chances[passed], drawn))
            found += len(passed)
        points, ratios, chances, drawn = map(np.concatenate, zip(*batches, strict=True))
        self.points, self.log_prior_ratios, self.log_chances = (
            values[skipped:needed] for values in (points, ratios, chances)
        )
        drawn = np.append(0, drawn)
        self.candidates = int(drawn[needed] - drawn[skipped])
