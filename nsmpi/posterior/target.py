"""What a sampler sees of a scenario: a log-likelihood on the unit cube."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.quantities import STATUSES

if TYPE_CHECKING:
    from nsmpi.constraints.base import Constraint
    from nsmpi.priors.priors import Priors
    from nsmpi.stars.batch import Batch
    from nsmpi.stars.solver import Solver

_BATCH = 1024  # EOSs solved at a time


class Target:
    """The prior is uniform on the unit cube of the free parameters.

    `rejections` counts, by cause, the EOSs of those batches in which none was valid.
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

    def evaluate(self, theta: Floats) -> tuple[Floats, Floats]:
        """lnL, and a record of `columns`, for each row of parameters.

        An EOS that a filter rejects has lnL = -inf, and NaN for its quantities.
        """
        log_likelihood, records = self._rejected(len(theta))
        records[:, : theta.shape[1]] = theta
        for start in range(0, len(theta), _BATCH):
            batch = self.solver.solve(theta[start : start + _BATCH])
            rows = np.flatnonzero(batch.accepted)
            if not len(rows):
                self._count_rejections(batch, [])
                continue
            accepted = batch.take(rows)
            terms = [constraint.log_likelihood(accepted) for constraint in self.constraints]
            total = sum(terms, np.zeros(len(rows)))
            if total.max() == -np.inf:
                self._count_rejections(batch, terms)
            log_likelihood[start + rows] = total
            records[start + rows, theta.shape[1] :] = np.column_stack(
                [accepted.table(self.solver.quantities), total, *terms]
            )
        return log_likelihood, records

    def _count_rejections(self, batch: "Batch", terms: Sequence[Floats]) -> None:
        for status, count in enumerate(np.bincount(batch.status[~batch.accepted]).tolist()):
            self.rejections[STATUSES[status]] += count
        for constraint, term in zip(self.constraints, terms, strict=False):
            self.rejections[f"ruled out by {constraint.name}"] += int(np.isneginf(term).sum())

    def _rejected(self, count: int) -> tuple[Floats, Floats]:
        records = np.full((count, len(self.columns)), np.nan)
        records[:, -1 - len(self.constraints)] = -np.inf
        return np.full(count, -np.inf), records
