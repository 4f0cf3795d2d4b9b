"""Which column of a sample file is which. Whatever is unclear is asked, never guessed."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.columns import NamedColumns, plain_name
from nsmpi.constraints.array_files import open_table
from nsmpi.errors import InputError
from nsmpi.settings import require, require_known

# Each column's role in order, or each role's column: its name, or its place counted from 1.
ColumnChoice = list[str] | dict[str, str | int] | None
SKIP = "skip"
_WEIGHTS = {
    "weight": ("weight", "weights", "w", "wt", "wgt", "sample_weight", "posterior_weight"),
    "log_weight": ("log_weight", "log_weights", "ln_weight", "logw", "lnw", "logwt"),
}
_WEIGHT_LIKE = re.compile(r"weight|^(prob|probability|p|likelihood|posterior|count|multiplicity)$")


@dataclass(frozen=True)
class Role:
    name: str
    headings: tuple[str, ...]
    plausible: tuple[float, float]  # for the mean
    unit: str = ""


@dataclass(frozen=True)
class SampleTable:
    values: Floats  # (rows, roles)
    weights: Floats
    headings: tuple[str, ...]  # of the roles' columns; empty where the file has none
    note: str


def assign_columns(
    table: NamedColumns, choice: ColumnChoice, roles: Sequence[Role], optional: Sequence[str] = ()
) -> dict[str, int]:
    """The column of each role that the study names or the header shows."""
    spellings = {plain_name(h): role.name for role in roles for h in (role.name, *role.headings)}
    known = [*(role.name for role in roles), *optional]
    if isinstance(choice, list):
        require(
            len(choice) == table.width,
            f"columns lists {len(choice)} names, but {table.path} has {table.width} columns; "
            f'write "{SKIP}" for each that is not needed',
        )
        pairs = [(word, index) for index, word in enumerate(choice) if word.lower() != SKIP]
    else:
        pairs = [
            (word, table.index(key - 1 if isinstance(key, int) else key))
            for word, key in (choice or {}).items()
            if key != SKIP
        ]
    found: dict[str, int] = {}
    for word, index in pairs:
        role = spellings.get(plain_name(word), word.lower())
        require_known("role in columns:", role, [*known, SKIP])
        require(role not in found, f"columns names {role} twice")
        require(index not in found.values(), f"columns uses {table.title(index)} twice")
        found[role] = index
    for missing in () if isinstance(choice, list) else roles:
        headed = None if missing.name in found else table.find(*missing.headings)
        if headed is not None and headed not in found.values():
            found[missing.name] = headed
    return found


def require_roles(table: NamedColumns, found: dict[str, int], roles: Sequence[Role]) -> None:
    names = [role.name for role in roles]
    has = f"the columns {', '.join(table.names)}" if table.names else "no header"
    require(
        set(names) <= set(found),
        f"{table.path} has {has}, so it is not clear which of its {table.width} columns holds "
        f"{', '.join(name for name in names if name not in found)}; list them in order, as in "
        f"columns = {json.dumps(names + [SKIP] * min(table.width - len(names), 3))}",
    )


def read_samples(
    path: Path, dataset: str | None, choice: ColumnChoice, roles: Sequence[Role], bare: bool = False
) -> SampleTable:
    """The roles' columns and the weights.

    `bare` is for kinds of file that hold little else: without a header, the roles are taken in
    order, and any further column that could be a weight must be explained.
    """
    table = open_table(path, dataset)
    require(table.width >= len(roles), f"{path} has {table.width} columns; {len(roles)} are needed")
    found = assign_columns(table, choice, roles, tuple(_WEIGHTS))
    if bare and not found and table.width == len(roles):
        found = {role.name: index for index, role in enumerate(roles)}
    require(
        found or not bare,
        f"{path} has {table.width} columns that its header does not explain, and one may be a "
        f'weight; list them in order, as in columns = ["weight", "{SKIP}", "M", "R"]',
    )
    require_roles(table, found, roles)
    explained = isinstance(choice, list) or bool(_WEIGHTS.keys() & {*found, *(choice or ())})
    if not explained:
        _find_weight(table, found, bare)
    require(not _WEIGHTS.keys() <= found.keys(), "columns has both a weight and a log_weight")
    order = [role.name for role in roles] + [name for name in _WEIGHTS if name in found]
    values = table.read([found[name] for name in order])
    weights = values[:, -1] if len(order) > len(roles) else np.ones(len(values))
    if "log_weight" in found:
        weights = np.exp(weights - weights.max())
    if weights.min() < 0:
        raise InputError(f"{table.place(int(np.argmax(weights < 0)))}: the weight is negative")
    require(weights.any(), f"{path}: every weight is zero")
    _require_plausible(table, found, roles, values, weights)
    used = ", ".join(f"{name} = {table.title(found[name])}" for name in order)
    return SampleTable(
        values[:, : len(roles)],
        weights,
        tuple(table.names[found[role.name]] if table.names else "" for role in roles),
        f"{len(values):,} samples; {used}",
    )


def _find_weight(table: NamedColumns, found: dict[str, int], bare: bool) -> None:
    """Adds a column headed as a weight to `found`, and refuses one that only may be a weight."""
    for role, headings in _WEIGHTS.items():
        if (index := table.find(*headings)) is not None:
            found[role] = index
            return
    for index in sorted(set(range(table.width)) - set(found.values())):
        name = plain_name(table.names[index]) if table.names else ""
        if _WEIGHT_LIKE.search(name) or ((bare or not table.names) and _could_weigh(table, index)):
            raise InputError(
                f"{table.path}: {table.title(index)} may be a weight; set columns = "
                f'{{weight = {index + 1}}} if it is one, or columns = {{weight = "{SKIP}"}}'
            )


def _could_weigh(table: NamedColumns, index: int) -> bool:
    try:
        values = table[index]
    except InputError:  # text, or gaps
        return False
    steps = np.diff(values)
    return bool(values.min() >= 0 and steps.any() and (steps != 1).any())  # nor a row number


def _require_plausible(
    table: NamedColumns,
    found: dict[str, int],
    roles: Sequence[Role],
    values: Floats,
    weights: Floats,
) -> None:
    means = weights @ values[:, : len(roles)] / weights.sum()
    for column, (role, mean) in enumerate(zip(roles, means, strict=True)):
        low, high = role.plausible
        title = table.title(found[role.name])
        if not low <= mean <= high:
            swapped = all(
                other.plausible[0] <= value <= other.plausible[1]
                for other, value in zip(roles[::-1], means, strict=True)
            )
            order = json.dumps([other.name for other in roles[::-1]])
            hint = f"; the columns look swapped, as in columns = {order}" if swapped else ""
            raise InputError(
                f"{table.path}: {title} is taken as {role.name}, but its mean, {mean:.4g}, is not "
                f"from {low:g} to {high:g} {role.unit}".rstrip()
                + hint
            )
        wild = (weights > 0) & ((values[:, column] < 0) | (values[:, column] > 3 * high))
        if wild.any():
            row = int(np.argmax(wild))
            raise InputError(
                f"{table.place(row)}: {values[row, column]:g} in {title} cannot be {role.name}"
            )
