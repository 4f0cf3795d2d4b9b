"""How many EOSs a report solves: far fewer for a model that takes one at a time."""

from nsmpi_analysis.run import Run

# For each purpose: usually, and for a model that is not vectorised. Fixed, so reports repeat.
BAND_DRAWS = 8192, 512
PRIOR_DRAWS = 200_000, 2000
POOL_DRAWS = 20_000, 1000  # in each of the three samples of leave-one-out
SOLVER_DRAWS = 1024, 64


def band_draws(run: Run) -> int:
    """Posterior draws for bands, volume-weighted maps and extrapolated fractions."""
    return BAND_DRAWS[run.is_slow]


def prior_draws(run: Run) -> int:
    return affordable(run, PRIOR_DRAWS[run.is_slow])


def pool_draws(run: Run) -> int:
    return POOL_DRAWS[run.is_slow]


def solver_draws(run: Run) -> int:
    return SOLVER_DRAWS[run.is_slow]


def affordable(run: Run, size: int) -> int:
    """`size` fresh draws, or down to a tenth of it if the run itself took fewer steps."""
    steps = sum(chains * draws for chains, draws in run.shapes.values()) * run.study.sampler.thin
    return size if run.is_slow else int(min(size, max(steps, size // 10)))
