"""Whether a run's Python still gives what was stored: the modules that it imports may differ."""

from nsmpi.arrays import Floats
from nsmpi.posterior.repeatability import POINTS, require_repeatable, user_functions
from nsmpi.posterior.target import Target
from nsmpi_analysis.run import Run


def stored_points(run: Run, scenario: str, names: tuple[str, ...]) -> dict[str, Floats]:
    """The named columns of a few draws that are far apart."""
    return {name: run.thinned(scenario, name, POINTS).ravel() for name in names}


def require_same_model(run: Run) -> None:
    """Raise InputError if a Python model now gives other stars than the stored ones."""
    _require_same(run, run.focus, Target(run.study.solver, run.study.priors))


def require_same_likelihood(run: Run, scenario: str) -> None:
    """Raise InputError if the scenario's Python, model included, now gives other values."""
    _require_same(run, scenario, run.study.target(scenario))


def _require_same(run: Run, scenario: str, target: Target) -> None:
    if user_functions(target):
        require_repeatable(target, stored_points(run, scenario, run.columns(scenario)))
