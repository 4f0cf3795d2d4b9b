"""The walkers of one rank, with the draws that they have not yet written."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from nsmpi.arrays import Floats, ceil_div
from nsmpi.run.timed_target import TimedTarget
from nsmpi.runfile.writer import RunWriter
from nsmpi.sampler import Walker, advance
from nsmpi.sampler.group import SIDE_BY_SIDE
from nsmpi.study import Study

BUFFER_BYTES = 4 << 20  # of unwritten draws on a rank


def deal(walkers: Mapping[str, int], rank: int, ranks: int) -> dict[str, range]:
    """The chains of each scenario that fall to `rank`, dealt like cards.

    Ranks differ by at most one walker, in all and in each scenario, so their loads are even
    whatever a scenario's likelihood costs.
    """
    chains, dealt = {}, 0
    for scenario, count in walkers.items():
        chains[scenario] = range((rank - dealt) % ranks, count, ranks)
        dealt += count
    return chains


class Block(NamedTuple):
    """A team's walkers after some steps, and their new (walker, draw, column) draws."""

    walkers: list[Walker]
    draws: Floats


class Team:
    """A rank's walkers of one scenario. All its long work calls `interrupt` often."""

    def __init__(
        self, study: Study, scenario: str, chains: range, interrupt: Callable[[], None]
    ) -> None:
        self.scenario, self.chains, self.settings = scenario, chains, study.sampler
        self.target, self.interrupt = TimedTarget(study.target(scenario), interrupt), interrupt
        self.walkers: list[Walker] = []
        self.unwritten: list[Floats] = []  # blocks of (walker, draw, column)

    @property
    def cut_seconds(self) -> float:
        """What it costs to end a block: one more call for each group of walkers."""
        return self.target.fixed_seconds * ceil_div(len(self.chains), SIDE_BY_SIDE)

    def start(self) -> None:
        seed, burn_in = self.settings.seed, self.settings.burn_in
        self.walkers = [
            Walker.start(self.target, seed, self.scenario, chain, burn_in) for chain in self.chains
        ]

    def restore(self, writer: RunWriter) -> None:
        seed, burn_in = self.settings.seed, self.settings.burn_in
        states = {chain: writer.read_state(self.scenario, chain) for chain in self.chains}
        self.walkers = [
            Walker.unpack(state, self.target, seed, self.scenario, chain, burn_in)
            for chain, state in states.items()
        ]

    def walk(self, until_step: int) -> Block:
        """The next block, which changes nothing until it is kept, and so can be abandoned."""
        walkers = [walker.copy() for walker in self.walkers]
        draws = advance(self.target, walkers, until_step, self.settings.thin, self.interrupt)
        return Block(walkers, draws)

    def keep(self, block: Block) -> None:
        self.walkers = block.walkers
        if block.draws.size:
            self.unwritten.append(block.draws)

    def write_draws(self, writer: RunWriter) -> None:
        """Safe at any time, since draws count only from the next commit."""
        if self.unwritten:
            end = (self.walkers[0].step - self.settings.burn_in) // self.settings.thin
            for row, chain in enumerate(self.chains):
                draws = np.concatenate([block[row] for block in self.unwritten])
                writer.write_draws(self.scenario, chain, end - len(draws), draws)
            self.unwritten = []

    def save(self, writer: RunWriter) -> None:
        self.write_draws(writer)
        for chain, walker in zip(self.chains, self.walkers, strict=True):
            writer.write_state(self.scenario, chain, walker.pack())

    def tallies(self) -> dict[int, Floats]:
        return {chain: w.tallies for chain, w in zip(self.chains, self.walkers, strict=True)}


def form_teams(study: Study, rank: int, ranks: int, interrupt: Callable[[], None]) -> list[Team]:
    walkers = {name: scenario.walkers for name, scenario in study.scenarios.items()}
    hand = deal(walkers, rank, ranks)
    return [Team(study, name, chains, interrupt) for name, chains in hand.items() if chains]


def start_walkers(teams: list[Team]) -> None:
    for team in teams:
        team.start()


def bound_memory(teams: list[Team], writer: RunWriter) -> None:
    if sum(block.nbytes for team in teams for block in team.unwritten) >= BUFFER_BYTES:
        for team in teams:
            team.write_draws(writer)
