"""What a run file says of a plug-in, so that it can be opened without running the plug-in."""

import inspect
import json
import re
from dataclasses import asdict, dataclass, field, fields, is_dataclass
from typing import Any

from nsmpi.declarations import Column, Declaration, Parameter, Quantity, Rejection, StarQuantity
from nsmpi.errors import InputError
from nsmpi.inputs.settings import Table, parse_table, require

_KINDS: dict[str, type[Declaration]] = {
    x.__name__: x for x in (Quantity, Parameter, StarQuantity, Column, Rejection)
}
_RESERVED = re.compile("status|chain|draw|lnL.*")


@dataclass(frozen=True)
class Description:
    """A plug-in's declarations and references, and how it differs from its base class.

    Attributes
    ----------
    values
        The members of the base class to which it gives a plain value, such as `vectorised`.
    overrides
        The other members that it defines. Only its code can answer for those.
    """

    declarations: tuple[Declaration, ...] = ()
    references: tuple[str, ...] = ()
    values: Table = field(default_factory=dict)
    overrides: tuple[str, ...] = ()

    @classmethod
    def of(cls, plug_in: Any, base: type) -> "Description":
        """From the plug-in itself, an instance of `base`."""
        declarations, references = plug_in.declarations, plug_in.references
        require(
            isinstance(declarations, list | tuple)
            and all(type(x) in _KINDS.values() for x in declarations),
            f"declarations must be a list, each of whose items is one of {', '.join(_KINDS)}",
        )
        own = {x: getattr(plug_in, x) for x in members(base) if _defines(plug_in, base, x)}
        return cls(
            tuple(declarations),
            (references,) if isinstance(references, str) else tuple(map(str, references)),
            {name: value for name, value in own.items() if _is_plain(value)},
            tuple(name for name, value in own.items() if not _is_plain(value)),
        )

    def to_json(self) -> str:
        declarations = [
            {"kind": type(x).__name__, **{k: v for k, v in asdict(x).items() if v is not None}}
            for x in self.declarations
        ]
        try:
            return json.dumps(vars(self) | {"declarations": declarations})
        except TypeError:
            raise InputError(
                'a declared prior is written as in a study file, such as {"uniform": [0, 1]}'
            ) from None

    @classmethod
    def from_json(cls, text: str) -> "Description":
        try:
            table = json.loads(text)
            declarations = [parse_table(_KINDS[x.pop("kind")], x) for x in table["declarations"]]
            values = {k: tuple(v) if isinstance(v, list) else v for k, v in table["values"].items()}
            references, overrides = (tuple(map(str, table[x])) for x in ("references", "overrides"))
        except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
            raise InputError(f"what it declares cannot be read: {error!r:.80}") from None
        for declared in declarations:
            require_column_name(declared.name)
        return cls(tuple(declarations), references, values, overrides)


def require_column_name(name: str) -> None:
    """Declared names become HDF5 paths, file names and CSV headers."""
    require(
        re.fullmatch(r"\w[\w.+-]{0,63}", name) and not _RESERVED.fullmatch(name),
        f"{name!r:.80} cannot be declared: a name has up to 64 letters, digits and _ . + -, and "
        "is none of status, chain, draw and lnL...",
    )


def members(base: type) -> list[str]:
    """The public attributes and methods that a base class adds, without its dataclass fields."""
    own = {*vars(base), *inspect.get_annotations(base)}
    own -= {x.name for x in fields(base)} if is_dataclass(base) else set()
    return sorted(name for name in own if not name.startswith("_"))


def _defines(plug_in: object, base: type, name: str) -> bool:
    inherited = inspect.getattr_static(base, name, None)
    # An instance may hold what a cached property of the base has found.
    owner = type(plug_in) if hasattr(inherited, "__get__") else plug_in
    return inspect.getattr_static(owner, name, None) is not inherited


def _is_plain(value: object) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return all(isinstance(item, str | int | float | None) for item in items)
