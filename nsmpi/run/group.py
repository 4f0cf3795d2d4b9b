"""The walkers of one rank, with the draws that they have made since the last checkpoint."""

from collections.abc import Iterable, Mapping

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.runfile.writer import RunWriter
from nsmpi.sampler import Walker, advance
from nsmpi.study import Study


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


class Team:
    """A rank's walkers of one scenario."""

    def __init__(self, study: Study, scenario: str, chains: range) -> None:
        self.scenario, self.chains, self.settings = scenario, chains, study.sampler
        self.target = study.target(scenario)
        self.walkers: list[Walker] = []
        self.unsaved: list[Floats] = []  # blocks of (walker, draw, column)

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

    def advance(self, until_step: int) -> None:
        draws = advance(self.target, self.walkers, until_step, self.settings.thin)
        if draws.size:
            self.unsaved.append(draws)

    def save(self, writer: RunWriter, first_draw: int) -> None:
        for row, (chain, walker) in enumerate(zip(self.chains, self.walkers, strict=True)):
            if self.unsaved:
                draws = np.concatenate([block[row] for block in self.unsaved])
                writer.write_draws(self.scenario, chain, first_draw, draws)
            writer.write_state(self.scenario, chain, walker.pack())
        self.unsaved = []

    def tallies(self) -> dict[int, Floats]:
        return {chain: w.tallies for chain, w in zip(self.chains, self.walkers, strict=True)}


def form_teams(study: Study, rank: int, ranks: int) -> list[Team]:
    walkers = {name: scenario.walkers for name, scenario in study.scenarios.items()}
    hand = deal(walkers, rank, ranks)
    return [Team(study, scenario, chains) for scenario, chains in hand.items() if chains]


def unsaved_bytes(teams: Iterable[Team]) -> int:
    return sum(block.nbytes for team in teams for block in team.unsaved)
