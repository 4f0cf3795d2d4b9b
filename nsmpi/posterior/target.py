"""What a sampler sees of a scenario: a log-likelihood on the unit cube."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats, batches
from nsmpi.errors import InputError

if TYPE_CHECKING:
    from nsmpi.constraints.base import Constraint
    from nsmpi.priors.priors import Priors
    from nsmpi.stars.batch import Batch
    from nsmpi.stars.solver import Solver

_BATCH = 1024  # EOSs solved at a time


class Target:
    """A likelihood, with a prior that is uniform on the unit cube of the free parameters.

    Parameters
    ----------
    solver
        Turns the model's parameters into EOSs and stars.
    priors
        Of the model's parameters, and then of those that constraints bring.
    constraints
        The factors of the likelihood.

    Attributes
    ----------
    dimension
        The number of free parameters.
    columns
        The names in a record: parameters, quantities, `lnL`, and `lnL_NAME` for each constraint.
    rejections
        Counts, by cause, the EOSs of those batches in which none was valid.
    """

    def __init__(
        self, solver: "Solver", priors: "Priors", constraints: Sequence["Constraint"] = ()
    ) -> None:
        self.solver = solver
        self.priors = priors
        self.constraints = tuple(constraints)
        self.dimension = len(priors.free)
        self.rejections: Counter[str] = Counter()
        self.columns = (
            *priors.names,
            *solver.quantities,
            "lnL",
            *(f"lnL_{constraint.name}" for constraint in self.constraints),
        )

    def __call__(self, unit: Floats) -> tuple[Floats, Floats]:
        """`evaluate` at points of the unit cube; those on or outside its faces are rejected."""
        inside = (unit > 0) & (unit < 1)
        if inside.all():
            return self.evaluate(self.priors.transform(unit))
        rows = inside.all(axis=1)
        log_likelihood, records = self._rejected(len(unit))
        log_likelihood[rows], records[rows] = self.evaluate(self.priors.transform(unit[rows]))
        return log_likelihood, records

    def solve(self, theta: ArrayLike) -> "Batch":
        """The EOSs and stars of rows with the columns `priors.names`, which all belong to it."""
        names, count = self.priors.names, len(self.solver.model.parameters)
        if len(names) == count:
            return self.solver.solve(theta)
        rows = np.array(theta, dtype=float, ndmin=2)
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(
                f"the study takes an (n, {len(names)}) array of {' '.join(names)}, "
                f"not one of shape {np.shape(theta)}"
            )
        if not np.isfinite(rows[:, count:]).all():
            raise InputError(f"{', '.join(names[count:])} must be finite")
        further = dict(zip(names[count:], rows.T[count:], strict=True))
        return self.solver.solve(rows[:, :count]).with_parameters(further)

    def terms(self, batch: "Batch") -> Floats:
        """Each constraint's log-likelihood, as (EOS, constraint); NaN for a rejected EOS."""
        terms = np.full((len(self.constraints), len(batch)), np.nan)
        rows = np.flatnonzero(batch.accepted)
        if len(rows):
            accepted = batch if len(rows) == len(batch) else batch.take(rows)
            for term, constraint in zip(terms, self.constraints, strict=True):
                term[rows] = constraint.log_likelihood(accepted)
        return terms.T

    def total(self, terms: Floats, names: Sequence[str] | None = None) -> Floats:
        """The sum of each row of `terms`, or of those of the constraints that are named.

        Terms are added one by one, so a row's sum does not depend on the rest of its batch.
        """
        if names is not None:
            places = {constraint.name: i for i, constraint in enumerate(self.constraints)}
            terms = terms[:, [places[name] for name in names]]
        return sum(terms.T, np.zeros(len(terms)))

    def evaluate(self, theta: Floats) -> tuple[Floats, Floats]:
        """lnL, and a record of `columns`, for each row of parameters.

        An EOS that a filter rejects has lnL = -inf, and NaN for its quantities.
        """
        log_likelihood, records = self._rejected(len(theta))
        records[:, : theta.shape[1]] = theta
        for part in batches(len(theta), _BATCH):
            batch = self.solve(theta[part])
            rows = np.flatnonzero(batch.accepted)
            if not len(rows):
                self._count_rejections(batch, np.empty((0, len(self.constraints))))
                continue
            accepted = batch.take(rows)
            terms = self.terms(accepted)
            total = self.total(terms)
            if total.max() == -np.inf:
                self._count_rejections(batch, terms)
            log_likelihood[part.start + rows] = total
            records[part.start + rows, theta.shape[1] :] = np.column_stack(
                [accepted.table(self.solver.quantities), total, terms]
            )
        return log_likelihood, records

    def _count_rejections(self, batch: "Batch", terms: Floats) -> None:
        self.rejections.update(batch.status_names[~batch.accepted].tolist())
        for constraint, term in zip(self.constraints, terms.T, strict=True):
            if count := int(np.isneginf(term).sum()):
                self.rejections[f"ruled out by {constraint.name}"] += count

    def _rejected(self, count: int) -> tuple[Floats, Floats]:
        records = np.full((count, len(self.columns)), np.nan)
        records[:, -1 - len(self.constraints)] = -np.inf
        return np.full(count, -np.inf), records
