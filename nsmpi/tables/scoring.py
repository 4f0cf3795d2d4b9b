"""How well tabulated EOSs meet a study's constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from nsmpi.eos.formats.reading import read_table
from nsmpi.eos.formats.rows import Rows
from nsmpi.inputs.settings import located
from nsmpi.quantities import STATUSES
from nsmpi.tables.stars import Stars, solve_tables

if TYPE_CHECKING:
    from nsmpi.study import Study


@dataclass(frozen=True)
class Score:
    """Log-likelihoods of one table, by constraint and summed by scenario; -inf rules it out.

    `status` is "ok", or the filter of the study that rejects the table; the sums leave that aside.
    """

    stars: Stars
    status: str
    constraints: dict[str, float]
    scenarios: dict[str, float]


def score(
    tables: Sequence[str | PathLike[str] | Rows],
    study: "Study",
    surface: str | None = None,
    **options: Any,
) -> list[Score]:
    """Each table, given by path or read already, with the study's crust and join.

    A constraint on a parameter of the study's model is left out, and a note says so.
    """
    rows = [x if isinstance(x, Rows) else read_table(x) for x in tables]
    return score_stars(solve_tables(rows, surface, **study_options(study) | options), study)


def study_options(study: "Study") -> dict[str, Any]:
    """The options of `solve_tables` that a study fixes."""
    return {key: getattr(study.solver, key) for key in ("crust", "join", "between_rows")}


def score_stars(found: Sequence[Stars], study: "Study") -> list[Score]:
    """As `score`, for stars that one call has solved with the `study_options`."""
    numbers = np.concatenate([stars.batch.theta for stars in found])
    solver = found[0].solver
    status = replace(solver, filters=study.solver.filters).solve(numbers).status
    batch = solver.solve(numbers)

    of_the_model = {*study.solver.model.parameters, *study.solver.model.quantities}
    terms, notes = {}, []
    for name, constraint in study.constraints.items():
        if (subject := getattr(constraint, "subject", None)) in of_the_model:
            notes.append(f"the constraint {name} is left out: a table has no {subject}")
            continue
        with located(f"constraint {name}"):
            terms[name] = constraint.log_likelihood(batch)

    scores = []
    for i, stars in enumerate(found):
        own = {name: float(values[i]) for name, values in terms.items()}
        unknown = [name for name in own if not _applies(study.constraints[name].type, stars)]
        own |= dict.fromkeys(unknown, np.nan)
        remarks = [f"the constraint {x} has no value for this self-bound matter" for x in unknown]
        sums = {
            name: sum((own.get(c.name, 0.0) for c in scenario.constraints), 0.0)
            for name, scenario in study.scenarios.items()
        }
        noted = replace(stars, notes=(*stars.notes, *notes, *remarks))
        scores.append(Score(noted, STATUSES[status[i]], own, sums))
    return scores


def _applies(constraint_type: str, stars: Stars) -> bool:
    """Self-bound matter is no nuclear matter, and its n cannot be found from a crust's."""
    possible = {"chiral_eft": False, "pqcd": stars.table.n is not None}
    return not stars.table.self_bound or possible.get(constraint_type, True)
