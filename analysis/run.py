"""A run file, opened for analysis."""

import functools
import inspect
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.runfile import RunFile

# The most draws of one quantity that are in memory at a time.
SLAB = 2**19


class Run:
    """The draws that were complete when the file was opened, and what has been computed from them.

    A scenario with no complete draw yet is left out of `scenarios`.
    """

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.file = RunFile(path)
        self.study = self.file.study
        self.partial: bool = self.file.partial
        self.shapes: dict[str, tuple[int, int]] = {}
        for scenario in self.file.scenarios:
            if draws := self.file.complete(scenario):
                first = self.file.read(scenario, self.file.columns(scenario)[0], slice(1))
                self.shapes[scenario] = (len(first), draws)
        if not self.shapes:
            self.close()
            raise InputError(f"{path} holds no complete draw yet: the run is still in burn-in")
        self.results: dict[tuple[Any, ...], Any] = {}

    @property
    def scenarios(self) -> tuple[str, ...]:
        return tuple(self.shapes)

    @property
    def parameters(self) -> tuple[str, ...]:
        """Every parameter of the model, fixed ones too."""
        return tuple(self.study.priors.names)

    @property
    def free_parameters(self) -> tuple[str, ...]:
        return tuple(self.study.priors.free)

    def shape(self, scenario: str) -> tuple[int, int]:
        """(chains, complete draws in each)."""
        if scenario not in self.shapes:
            known = ", ".join(self.shapes)
            raise InputError(f"{self.path.name} has no draws of {scenario!r}; it has {known}")
        return self.shapes[scenario]

    def columns(self, scenario: str) -> tuple[str, ...]:
        """The names that `draws` takes."""
        self.shape(scenario)
        return tuple(self.file.columns(scenario))

    def label(self, scenario: str) -> str:
        return self.study.scenarios[scenario].label or scenario

    def draws(self, scenario: str, name: str, draws: slice = slice(None)) -> Floats:
        """A parameter or quantity as a (chain, draw) array. A repeated state is repeated."""
        if name not in self.columns(scenario):
            raise InputError(
                f"the run stores no {name!r}; it has {', '.join(self.columns(scenario))}"
            )
        return self.file.read(scenario, name, slice(*draws.indices(self.shape(scenario)[1])))

    def thinned(self, scenario: str, name: str, size: int) -> Floats:
        """Evenly spaced draws of every chain: at most `size` in all, but one a chain at least."""
        chains, draws = self.shape(scenario)
        stride = -(-draws // max(size // chains, 1))
        return self.draws(scenario, name, slice(None, None, stride))

    def subsample(self, scenario: str, size: int) -> Floats:
        """The parameters of the draws that `thinned` picks, as an (n, parameter) array."""
        return np.column_stack([self.thinned(scenario, x, size).ravel() for x in self.parameters])

    def slabs(self, scenario: str, size: int = SLAB) -> Iterator[slice]:
        """Ranges of draws that cover the chains, each with about `size` draws in all."""
        chains, draws = self.shape(scenario)
        step = max(size // chains, 1)
        return (slice(start, min(start + step, draws)) for start in range(0, draws, step))

    def summary(self) -> dict[str, Any]:
        """What the report writes to summary.json."""
        from nsmpi_analysis.reductions.summary import summary

        return summary(self)

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {c} x {d}" for name, (c, d) in self.shapes.items())
        return f"<Run {self.path.name} ({sizes})>"


P = ParamSpec("P")
T = TypeVar("T")


def reduction(function: Callable[Concatenate[Run, P], T]) -> Callable[Concatenate[Run, P], T]:
    """Compute `function(run, ...)` once for each run and arguments, and keep it in run.results."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def remembered(run: Run, /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound = signature.bind(run, *args, **kwargs)
        bound.apply_defaults()
        key = (function.__name__, *bound.args[1:])
        if key not in run.results:
            run.results[key] = function(run, *args, **kwargs)
        result: T = run.results[key]
        return result

    return remembered
