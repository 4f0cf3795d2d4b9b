"""A plug-in's options: its annotated attributes, or else the keywords of its `__init__`."""

import inspect
from dataclasses import dataclass, fields, is_dataclass
from functools import cache
from typing import Any, get_type_hints

from nsmpi.inputs.settings import Table, parse_table, require, require_known

_NEVER_OPTIONS = {"type", "name", "declarations", "references", "data"}


def option_names(kind: type) -> list[str]:
    """The keys that a study may give a class."""
    if _has_own_init(kind):
        return list(inspect.signature(kind).parameters)
    return [x.name for x in fields(_as_dataclass(kind)) if x.init]


def construct(kind: type, options: Table, **given: object) -> Any:
    """An instance, or InputError for an option that is unknown, missing or of the wrong type."""
    if not _has_own_init(kind):
        return parse_table(_as_dataclass(kind), options, **given)
    keywords = inspect.signature(kind).parameters.values()
    if not any(x.kind is x.VAR_KEYWORD for x in keywords):
        for option in options:
            require_known(f"option of {kind.__name__}:", option, option_names(kind))
    for x in keywords:
        needed = x.default is x.empty and x.kind not in (x.VAR_KEYWORD, x.VAR_POSITIONAL)
        require(not needed or x.name in options | given, f"{x.name} is missing")
    return kind(**options, **given)


def _has_own_init(kind: type) -> bool:
    writer = next(x for x in kind.__mro__ if "__init__" in vars(x))
    return writer is not object and "__dataclass_fields__" not in vars(writer)


@cache
def _as_dataclass(kind: type) -> type:
    """A subclass in which the annotated attributes of the user's classes are fields."""
    hints = get_type_hints(kind)
    names = [
        name
        for each in reversed(kind.__mro__)
        if not each.__module__.startswith("nsmpi.") and "__dataclass_fields__" not in vars(each)
        for name in inspect.get_annotations(each)
        if name not in _NEVER_OPTIONS and not name.startswith("_")
    ]
    inherited = {x.name: x for x in fields(kind)} if is_dataclass(kind) else {}
    # A new default for a field of the base needs no annotation.
    names += [x for x, old in inherited.items() if getattr(kind, x, old.default) is not old.default]
    body = {name: getattr(kind, name) for name in names if hasattr(kind, name)}
    body |= {"__annotations__": {x: hints[x] for x in names}, "__module__": kind.__module__}
    frozen = bool(inherited) and kind.__dataclass_params__.frozen  # type: ignore[attr-defined]
    return dataclass(frozen=frozen, kw_only=True, eq=False)(type(kind.__name__, (kind,), body))
