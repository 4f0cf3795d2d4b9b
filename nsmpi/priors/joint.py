"""What all priors of several parameters together share."""

from dataclasses import dataclass

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.inputs.settings import FileSettings, Table, as_table, require_known
from nsmpi.priors.marginal import UNBOUNDED, Bounds, Marginal, require_cut


@dataclass(frozen=True, kw_only=True, eq=False)
class Joint(FileSettings):
    """A prior of several parameters, as a map from as many coordinates of the unit cube.

    Each coordinate is a parameter's CDF given those before it, and so is not its marginal's.
    A row's result never depends on the other rows, or chains would depend on the ranks.

    Attributes
    ----------
    names
        The parameters, in the order of the columns.
    """

    names: tuple[str, ...]

    @property
    def marginals(self) -> tuple[Marginal, ...]:
        """Each parameter's own distribution."""
        raise NotImplementedError

    @property
    def rising(self) -> tuple[str, ...]:
        """Parameters whose values are always in this order, from the least."""
        return ()

    def transform(self, unit: Floats) -> Floats:
        """(n, names) points of the unit cube to parameters."""
        raise NotImplementedError

    def to_unit(self, values: Floats) -> Floats:
        """The inverse of `transform`."""
        raise NotImplementedError

    def log_density(self, values: Floats) -> Floats:
        """The logarithm of each row's normalised density; -inf outside the support."""
        inside = np.isfinite(values).all(axis=1)
        for x, marginal in zip(values.T, self.marginals, strict=True):
            inside &= (marginal.bounds[0] <= x) & (x <= marginal.bounds[1])
        density = np.full(len(values), -np.inf)
        density[inside] = self._log_density_inside(values[inside])
        return density

    def table(self) -> Table:
        """As a study file states it."""
        table = as_table(self)
        return {"parameters": table.pop("names"), **table}

    def _log_density_inside(self, values: Floats) -> Floats:
        raise NotImplementedError


@dataclass(frozen=True, kw_only=True, eq=False)
class CutJoint(Joint):
    """A joint prior that may be restricted to a range of some of its parameters."""

    cut: dict[str, tuple[float, float]] | None = None

    def __post_init__(self) -> None:
        for name, ends in (self.cut or {}).items():
            require_known("parameter in cut:", name, self.names)
            require_cut(ends, f"the cut of {name}")

    @property
    def cuts(self) -> list[Bounds]:
        """The range of each parameter."""
        return [(self.cut or {}).get(name, UNBOUNDED) for name in self.names]
