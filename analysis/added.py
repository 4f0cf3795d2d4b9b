"""Observables and functions of the batch that a user adds after the run."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from nsmpi.declarations import Quantity
from nsmpi.inputs.settings import require
from nsmpi.stars.batch import Batch
from nsmpi.stars.observables import FunctionOfBatch, Observable
from nsmpi.study import Study, load_observable

# A name, "file.py:function", "file.py:Class", an observable or its class, or a function.
Wanted = str | Observable | type[Observable] | Callable[[Batch], ArrayLike]


def is_name(wanted: Wanted) -> bool:
    """Whether it names a quantity, and brings no code."""
    return isinstance(wanted, str) and ":" not in wanted


def as_observable(wanted: Wanted, name: str = "", unit: str = "", label: str = "") -> Observable:
    """The observable that `wanted` stands for. The keywords describe the values of a function."""
    found: Any = load_observable(wanted) if isinstance(wanted, str) else wanted
    if isinstance(found, type) and issubclass(found, Observable):
        found = found()
    if isinstance(found, FunctionOfBatch) and isinstance(wanted, str):
        found, name = found.function, name or found.name
    if isinstance(found, Observable):
        require(not (name or unit or label), "an observable declares its own names and units")
        return found
    require(callable(found), f"{found!r:.60} is no name, function or observable")
    name = name or getattr(found, "__name__", "")
    require(
        name.isidentifier() and name.isascii(),
        f"give the function a name of letters, digits and underscores, not {name!r:.60}",
    )
    return FunctionOfBatch(Quantity(name, unit, label), found)


def with_observables(study: Study, observables: Iterable[Observable]) -> Study:
    """The same study, with a solver that knows these too."""
    together = (*study.solver.observables, *observables)
    return replace(study, solver=replace(study.solver, observables=together))


def declares(study: Study, observable: Observable, name: str) -> bool:
    """Whether `name`, as the study's solver reads it, is a quantity of the observable."""
    meaning = study.solver.vocabulary.meaning(name)
    return meaning is not None and meaning.declared in observable.declarations
