"""Before a run's file is touched: its Python functions are tried at its walkers' states."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.parallel.world import World
from nsmpi.posterior.repeatability import POINTS, require_repeatable, user_functions
from nsmpi.run.group import Team
from nsmpi.runfile import RunFile, layout
from nsmpi.sampler import Walker
from nsmpi.study import Study

Records = Mapping[str, Sequence[Floats]]  # of each scenario's first walkers


def starting_records(world: World, teams: Sequence[Team]) -> Records:
    """Collective; the result is on rank 0, and does not depend on the number of ranks."""
    mine = {
        (team.scenario, chain): walker.record
        for team in teams
        for chain, walker in zip(team.chains, team.walkers, strict=True)
        if chain < POINTS
    }
    everyone = {key: record for rank in world.gather(mine) for key, record in rank.items()}
    records: dict[str, list[Floats]] = {}
    for scenario, chain in sorted(everyone):
        records.setdefault(scenario, []).append(everyone[scenario, chain])
    return records


def stored_records(path: Path, study: Study) -> Records:
    """Those of the last checkpoint."""
    seed, burn_in, records = study.sampler.seed, study.sampler.burn_in, {}
    with RunFile(path) as run:
        for name in run.scenarios:
            states = run.hdf5[layout.states(name)][run.commits % layout.SLOTS, :POINTS]
            records[name] = [
                Walker.unpack(state, study.target(name), seed, name, chain, burn_in).record
                for chain, state in enumerate(states)
            ]
    return records


def check_functions(study: Study, records: Records, interrupt: Callable[[], None]) -> None:
    """`require_repeatable`, in each scenario that has a function which no earlier one had."""
    checked: set[str] = set()
    for scenario, rows in records.items():
        target = study.target(scenario)
        if user_functions(target) - checked:
            known = dict(zip(target.columns, np.transpose(rows), strict=True))
            require_repeatable(target, known, interrupt)
            checked |= user_functions(target)
