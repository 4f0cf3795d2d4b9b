"""Every kind of constraint, by its `type` in a study file."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from nsmpi.constraints.base import Constraint
from nsmpi.inputs.settings import Table, parse_table, require
from nsmpi.registry import Registry

TYPES = Registry("constraint", Constraint, "nsmpi.constraints", key="type")


def parse_constraint(name: str, table: Table) -> Constraint:
    """A constraint from its table in a study file; its data file is not read yet."""
    require(isinstance(table, dict), "must be a table of keys")
    require("type" in table, f"type is missing (known: {', '.join(TYPES)})")
    keys = {key: value for key, value in table.items() if key != "type"}
    return parse_table(TYPES.find(table["type"]), keys, name=name)


def _same_samples(first: Constraint, second: Constraint) -> bool:
    """Whatever the files' formats: by numbers that depend on the samples alone."""
    key = {"mass_radius_samples": "frame", "merger": "layout"}.get(first.type)
    if key is None or first.type != second.type:
        return False
    return np.allclose(first.data[key], second.data[key], rtol=1e-7, atol=0)


def refuse_duplicates(constraints: Sequence[Constraint]) -> None:
    """Two likelihoods from the same data would count it twice."""
    measured = {constraint.name: constraint.measured for constraint in constraints}
    for first, second in combinations(constraints, 2):
        both = f"{first.name} and {second.name}"
        require(first.name != second.name, f"{first.name} is listed twice")
        ours, theirs = measured[first.name], measured[second.name]
        same_source = ours and theirs and ours.may_be(theirs)
        # Forecasts give several stars the same figures: different sources make that plain.
        told_apart = None not in (first.source, second.source) and first.source != second.source
        require(
            not _same_samples(first, second)
            and (told_apart or first.fingerprint != second.fingerprint),
            f"{both} hold the same data, which would count twice",
        )
        require(
            not same_source,
            f"{both} both measure {ours and ours.head}, which would count twice; "
            "if they are independent, give one of them another source",
        )
