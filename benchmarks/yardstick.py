"""The cost of one EOS in LALSimulation at its most favourable, which every speed is stated against.

That is eight stars at a tolerance of 1e-3, on an EOS already built from a 300-row table.
"""

import tempfile
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import nsmpi
from nsmpi.arrays import Floats
from nsmpi.batch import Batch

PER_M2 = 1.3238333e-12  # 1 MeV/fm^3
PASCAL = 1.602176634e32


def cpu_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The least CPU time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def prior_draws(preset: str, count: int, seed: int) -> Floats:
    priors = nsmpi.load_study(preset).priors
    return priors.transform(np.random.default_rng(seed).random((count, len(priors.free))))


def accepted_draws(preset: str, count: int, seed: int) -> Floats:
    solver, kept, found = nsmpi.load_study(preset).solver, [], 0
    while found < count:
        theta = prior_draws(preset, 4096, seed + 1000 * len(kept))
        kept.append(theta[solver.solve(theta).accepted])
        found += len(kept[-1])
    return np.concatenate(kept)[:count]


def tabulate(one: Batch, rows: int = 300) -> Floats:
    """eps, P, cs2 and n of one EOS, from the surface to the centre of its heaviest star."""
    crust = np.geomspace(5e-9, 50.0, rows // 3, endpoint=False)
    top = one["eps_c_TOV"][0]
    core = np.geomspace(
        50.0, top * (1 if one["ends_before_maximum"][0] else 1.2), rows - len(crust)
    )
    table = np.array(one.matter(eps=np.concatenate([crust, core])))[:, 0]
    return table[:, np.isfinite(table[1])]


def lal_eos(table: Floats) -> Any:
    import lalsimulation

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "eos.dat"
        np.savetxt(path, PER_M2 * table[[1, 0]].T, delimiter="\t")
        return lalsimulation.SimNeutronStarEOSFromFile(str(path))


def central_pressures(one: Batch, stars: int) -> Floats:
    """Chebyshev nodes in ln P_c from 1.2 Msun to M_TOV: a peer is told where to look."""
    low, high = np.log(one["P_c_1.2"][0]), np.log(one["P_c_TOV"][0])
    nodes = 0.5 - 0.5 * np.cos(np.pi * (np.arange(stars) + 0.5) / stars)
    return np.exp(low + (high - low) * nodes)


@cache
def _yardstick_work() -> list[tuple[Any, list[float]]]:
    batch = nsmpi.load_study("paper").solver.solve(accepted_draws("paper", 20, seed=1))
    each = [batch.take([row]) for row in range(len(batch))]
    return [(lal_eos(tabulate(one)), (PASCAL * central_pressures(one, 8)).tolist()) for one in each]


def yardstick_seconds() -> float:
    """CPU seconds for one EOS, over 20 accepted crossover draws."""
    from lalsimulation import SimNeutronStarTOVODEIntegrateWithTolerance as integrate

    work = _yardstick_work()
    total = cpu_seconds(lambda: [integrate(P, eos, 1e-3) for eos, centres in work for P in centres])
    return total / len(work)


if __name__ == "__main__":
    print(f"{yardstick_seconds() * 1e6:.0f} us an EOS")
