"""What a step of a scenario costs against a step of `nicer`, and each constraint's part in it.

python benchmarks/constraint_cost.py [STUDY [SCENARIO]]
"""

import argparse
from functools import partial

import numpy as np
from yardstick import cpu_seconds

from nsmpi.posterior.target import Target
from nsmpi.sampler import Walker, advance
from nsmpi.study import load_study
from nsmpi.text.terminal import aligned

WALKERS, BURN_IN, BLOCK, BLOCKS = 4, 10_000, 2000, 8


def step_costs(targets: list[Target]) -> list[float]:
    """Seconds for each production step. The targets take turns, so that load hits all alike."""
    groups = [[Walker.start(t, 1, "cost", i, BURN_IN) for i in range(WALKERS)] for t in targets]
    seconds = [
        [
            cpu_seconds(partial(advance, target, group, BURN_IN + block * BLOCK, 10), repeats=1)
            for target, group in zip(targets, groups, strict=True)
        ]
        for block in range(BLOCKS + 1)
    ]
    return list(np.median(seconds[1:], axis=0) / (WALKERS * BLOCK))


def constraint_costs(target: Target) -> dict[str, float]:
    """Seconds for each EOS of the posterior, apart from the curve that all constraints share."""
    draws = advance(target, [Walker.start(target, 1, "cost", 0, BURN_IN)], BURN_IN + 2000, 4)
    batch = target.solver.solve(draws[0, :, : len(target.priors)])
    costs = {constraint.name: np.inf for constraint in target.constraints}
    for constraint in target.constraints * 5:
        fresh = batch.take(np.arange(len(batch)))
        fresh.curves()
        seconds = cpu_seconds(partial(constraint.log_likelihood, fresh), repeats=1)
        costs[constraint.name] = min(costs[constraint.name], seconds / len(batch))
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", nargs="?", default="multimessenger")
    parser.add_argument("scenario", nargs="?", help="default: the study's last")
    args = parser.parse_args()
    study = load_study(args.study)
    scenario = args.scenario or list(study.scenarios)[-1]
    target = study.target(scenario)
    nicer, ours = step_costs([load_study("paper").target("nicer"), target])
    costs = {"a step of nicer": nicer, f"a step of {scenario}": ours} | constraint_costs(target)
    rows = [(name, f"{1e6 * cost:.2f}", f"{cost / nicer:.3f}") for name, cost in costs.items()]
    print(aligned([("", "microseconds", "steps of nicer"), *rows]))


if __name__ == "__main__":
    main()
