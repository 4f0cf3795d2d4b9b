"""A run file, opened for analysis."""

import functools
import inspect
import uuid
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np

from nsmpi.arrays import Floats, ceil_div
from nsmpi.errors import InputError
from nsmpi.inputs.trust import REMEDY, Trust, barred_places, permits
from nsmpi.runfile import RunFile

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The most draws of one quantity that are in memory at a time.
SLAB = 2**19


class Run:
    """The draws that were complete when the file was opened, and what has been computed from them.

    A scenario with no complete draw yet is in `waiting`, not in `scenarios`. Figures of a single
    scenario show `focus`: by default, the first of those with the most constraints. `untrusted`
    names the parts of the study whose Python may not run; `trust=True` allows them all.
    """

    def __init__(
        self, path: str | PathLike[str], focus: str | None = None, *, trust: bool = False
    ) -> None:
        self.path = Path(path).absolute()
        self.file = RunFile(path, trust)
        self.study = self.file.study
        self.untrusted = barred_places(self.study)
        self._permits = permits(self.study)  # A worker on another node may have no home.
        self.partial: bool = self.file.partial
        shapes = {x: (self.file.chains(x), self.file.complete(x)) for x in self.file.scenarios}
        self.shapes = {name: shape for name, shape in shapes.items() if shape[1]}
        self.waiting = [name for name in shapes if name not in self.shapes]
        if not self.shapes:
            self.close()
            raise InputError(f"{path} holds no complete draw yet: the run is still in burn-in")
        scenarios = self.study.scenarios
        if not shapes.keys() <= scenarios.keys():  # Their names become those of files.
            self.close()
            raise InputError(f"{path} is damaged: it has draws of a scenario that its study lacks")
        self.focus = focus or max(self.shapes, key=lambda x: len(scenarios[x].constraints))
        self.shape(self.focus)
        self.results: dict[tuple[Any, ...], Any] = {}
        self._opening = uuid.uuid4()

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

    @property
    def can_solve(self) -> bool:
        """Whether EOSs can be solved again: not if the model is untrusted Python."""
        return "model" not in self.untrusted

    def untrusted_in(self, scenario: str) -> list[str]:
        """Those of `untrusted` that the scenario's likelihood needs."""
        own = [f"constraints.{x.name}" for x in self.study.scenarios[scenario].constraints]
        return [place for place in self.untrusted if place in ("model", *own)]

    def trust_note(self, left_out: str) -> str:
        """Says that `left_out` is missing because it needs untrusted code, and how to get it."""
        return (
            f"Left out: {left_out}. That needs Python in {self.path.name} "
            f"({', '.join(self.untrusted)}) that you have not run from a study file; {REMEDY}."
        )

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
        """The scenario's label; with its name, if another scenario has the same label."""
        labels = {name: x.label or name for name, x in self.study.scenarios.items()}
        shared = list(labels.values()).count(labels[scenario]) > 1
        return f"{labels[scenario]} ({scenario})" if shared else labels[scenario]

    def draws(self, scenario: str, name: str, draws: slice = slice(None)) -> Floats:
        """A parameter or quantity as a (chain, draw) array. A repeated state is repeated."""
        # A worker opens the file later, and a live run may have grown by then.
        wanted = range(self.shape(scenario)[1])[draws]
        stop = wanted.stop if wanted.stop >= 0 else None
        return self.file.read(scenario, name, slice(wanted.start, stop, wanted.step))

    def thinned(self, scenario: str, name: str, size: int) -> Floats:
        """Evenly spaced draws of every chain: at most `size` in all, but one a chain at least."""
        chains, draws = self.shape(scenario)
        stride = ceil_div(draws, max(size // chains, 1))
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

    def figure_names(self) -> list[str]:
        """The figures of this run's report: "fig1" ... "fig8" and the rest."""
        from nsmpi_analysis.report.catalogue import catalogue

        return list(catalogue(self))

    def figure(self, name: str) -> "tuple[Figure, dict[str, Any]]":
        """A figure of the report, and the numbers behind it."""
        from nsmpi_analysis.report.catalogue import draw

        return draw(self, name)

    def report(self, folder: str | PathLike[str]) -> Path:
        """Write the whole report, in this process. Returns the path of index.html."""
        from nsmpi.parallel.farm import task_pool
        from nsmpi_analysis.report.build import write_report

        with task_pool(1) as pool:
            return write_report(self, Path(folder), pool)

    def close(self) -> None:
        self.file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self).items() if name not in ("file", "study")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        file = _opened_in_worker(state["path"], state["_opening"], state["_permits"])
        vars(self).update(state, file=file, study=file.study)

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name}: {c} x {d}" for name, (c, d) in self.shapes.items())
        return f"<Run {self.path.name} ({sizes})>"


@functools.lru_cache(maxsize=2)
def _opened_in_worker(path: Path, opening: uuid.UUID, trust: Trust) -> RunFile:
    """Once for all the tasks that come from one opening of the file."""
    return RunFile(path, trust)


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
