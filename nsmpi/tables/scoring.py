"""How well tabulated EOSs meet a study's constraints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from nsmpi.arrays import Floats, batches
from nsmpi.constraints.base import Constraint
from nsmpi.eos.formats.reading import read_table
from nsmpi.eos.formats.rows import Rows
from nsmpi.inputs.settings import located
from nsmpi.posterior.target import Target
from nsmpi.priors.priors import Priors
from nsmpi.stars.batch import Batch
from nsmpi.stars.solver import Solver
from nsmpi.tables.stars import Stars, solve_tables

if TYPE_CHECKING:
    from nsmpi.study import Study

# Of further parameters: the next number is taken while a mean rests on too few effective draws.
_DRAWS = (2**10, 2**13, 2**16)
_ENOUGH_DRAWS = 100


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

    A constraint on a parameter of the study's model is left out, and a note says so. Each
    likelihood is averaged over the prior of the parameters that constraints bring.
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
    status = replace(solver, filters=study.solver.filters).solve(numbers).status_names
    batch = solver.solve(numbers)

    lacking = {name: _lacking(x, study, solver) for name, x in study.constraints.items()}
    notes = [f"the constraint {x} is left out: a table has no {y}" for x, y in lacking.items() if y]
    names = [name for name in lacking if not lacking[name]]
    target = Target(solver, study.priors, [study.constraints[name] for name in names])
    sums = [[c.name for c in x.constraints if c.name in names] for x in study.scenarios.values()]
    further = list(study.further_parameters)
    if further:
        notes.append(f"the scores are averaged over the prior of {', '.join(further)}")
        values, effective = _averaged(target, batch, sums, _further_draws(study.priors, further))
    else:
        values, effective = _columns(target, batch, sums), np.full(len(batch), np.inf)

    scores = []
    for i, stars in enumerate(found):
        own = dict(zip(names, values[i, : len(names)].tolist(), strict=True))
        totals = dict(zip(study.scenarios, values[i, len(names) :].tolist(), strict=True))
        unknown = [name for name in own if not _applies(study.constraints[name].type, stars)]
        own |= dict.fromkeys(unknown, np.nan)
        totals |= {x: np.nan for x, y in zip(totals, sums, strict=True) if {*y} & {*unknown}}
        remarks = [f"the constraint {x} has no value for this self-bound matter" for x in unknown]
        if effective[i] < _ENOUGH_DRAWS:
            remarks.append(
                f"a score is rough, and likely too low: only {effective[i]:.0f} of "
                f"{_DRAWS[-1]:,} draws from that prior count in its average"
            )
        noted = replace(stars, notes=(*stars.notes, *notes, *remarks))
        scores.append(Score(noted, str(status[i]), own, totals))
    return scores


def _lacking(constraint: Constraint, study: "Study", solver: Solver) -> str | None:
    """A parameter or quantity of the study's model that a constraint needs."""
    model, used = study.solver.model, constraint.parameters_used
    if used is None:
        # A user's function would get a star's quantity in place of a parameter of that name.
        return next((x for x in model.parameters if solver.vocabulary.meaning(x)), None)
    return next((x for x in used if x in (*model.parameters, *model.quantities)), None)


def _columns(target: Target, batch: Batch, sums: Sequence[Sequence[str]]) -> Floats:
    """Each constraint's ln L, and then the sum of each list of names."""
    with located("the study's constraints"):
        terms = target.terms(batch)
    return np.column_stack([terms, *(target.total(terms, names) for names in sums)])


def _further_draws(priors: Priors, further: Sequence[str]) -> dict[str, Floats]:
    """A quasi-random sequence from their prior."""
    from scipy.stats import qmc

    blocks = [x.names for x in priors.joint.values() if {*x.names} & {*further}]
    priors = priors.subset(list(dict.fromkeys(chain(further, *blocks))))
    if priors.free:
        unit = qmc.Sobol(len(priors.free), bits=52, seed=0).random(_DRAWS[-1])
    else:
        unit = np.empty((1, 0))
    return dict(zip(further, priors.transform(unit).T, strict=False))


def _averaged(
    target: Target, batch: Batch, sums: Sequence[Sequence[str]], draws: dict[str, Floats]
) -> tuple[Floats, Floats]:
    """`_columns` for the mean likelihood over draws, and each EOS's fewest effective draws."""
    available = len(next(iter(draws.values())))
    values = np.empty((len(batch), len(target.constraints) + len(sums)))
    effective = np.empty(len(batch))
    for row in range(len(batch)):
        found: list[Floats] = []
        for count in np.minimum(_DRAWS, available).tolist():
            for part in list(batches(count, _DRAWS[0]))[len(found) :]:
                copies = batch.take(np.full(part.stop - part.start, row))
                drawn = copies.with_parameters({name: x[part] for name, x in draws.items()})
                found.append(_columns(target, drawn, sums))
            logs = np.concatenate(found)
            first, second = (np.logaddexp.reduce(power * logs) for power in (1, 2))
            possible = first > -np.inf
            values[row] = first - np.log(count)
            effective[row] = np.exp(2 * first[possible] - second[possible]).min(initial=np.inf)
            if effective[row] >= _ENOUGH_DRAWS and possible.all():
                break
    return values, effective if available > 1 else np.full(len(batch), np.inf)


def _applies(constraint_type: str, stars: Stars) -> bool:
    """Self-bound matter is no nuclear matter, and its n cannot be found from a crust's."""
    possible = {"chiral_eft": False, "pqcd": stars.table.n is not None}
    return not stars.table.self_bound or possible.get(constraint_type, True)
