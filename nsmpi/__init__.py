"""Bayesian inference of the neutron-star equation of state.

Names load on first use: importing the package starts neither NumPy nor MPI.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nsmpi.errors import InputError
    from nsmpi.posterior.evaluation import evaluate, explain
    from nsmpi.stars.solver import Filters, Solver
    from nsmpi.study import load_study
    from nsmpi.tables import star

__all__ = ["Filters", "InputError", "Solver", "evaluate", "explain", "load_study", "star"]

_HOMES = {
    "Filters": "stars.solver",
    "InputError": "errors",
    "Solver": "stars.solver",
    "evaluate": "posterior.evaluation",
    "explain": "posterior.evaluation",
    "load_study": "study",
    "star": "tables",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nsmpi' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"nsmpi.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
