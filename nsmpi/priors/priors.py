"""Independent priors on a model's parameters, each a map from the unit interval."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.inputs.settings import (
    as_table,
    located,
    parse_table,
    require,
    require_normal,
    require_range,
)


@dataclass(frozen=True)
class Prior:
    """One of uniform, log_uniform, normal (with or without a cut) and fixed."""

    uniform: tuple[float, float] | None = None
    log_uniform: tuple[float, float] | None = None
    normal: tuple[float, float] | None = None  # mean, sd
    cut: tuple[float, float] | None = None
    fixed: float | None = None

    def __post_init__(self) -> None:
        kinds = (self.uniform, self.log_uniform, self.normal, self.fixed)
        require(
            sum(kind is not None for kind in kinds) == 1,
            "give exactly one of uniform, log_uniform, normal and fixed",
        )
        require(self.normal or not self.cut, "cut goes only with normal")
        if self.normal:
            require_normal("normal", self.normal)
            require(self.bounds[0] < self.bounds[1], "cut must be [low, high] with low < high")
            require(abs(self._normal_cut[2]) > 1e-200, "cut leaves nothing of the normal")
        elif self.fixed is not None:
            require(math.isfinite(self.fixed), "a fixed value must be finite")
        else:
            require_range("uniform" if self.uniform else "log_uniform", self.bounds)
            require(self.uniform or self.bounds[0] > 0, "log_uniform must start above 0")

    @property
    def bounds(self) -> tuple[float, float]:
        if self.fixed is not None:
            return self.fixed, self.fixed
        return self.uniform or self.log_uniform or self.cut or (-math.inf, math.inf)

    @cached_property
    def _normal_cut(self) -> tuple[float, float, float]:
        """The signed sd, the normal's CDF at the lower bound, and its change up to the upper one.

        A cut above the mean is mirrored, since a CDF near 1 has no digits left.
        """
        assert self.normal
        mean, sd = self.normal
        sd = -sd if self.bounds[0] > mean else sd
        low, high = (0.5 * math.erfc((mean - x) / (sd * math.sqrt(2))) for x in self.bounds)
        return sd, low, high - low

    def quantile(self, unit: ArrayLike) -> Floats:
        unit, (low, high) = np.asarray(unit, dtype=float), self.bounds
        if self.normal:
            from scipy.special import ndtri

            sd, start, change = self._normal_cut
            value = self.normal[0] + sd * ndtri(start + unit * change)
        elif self.log_uniform:
            value = low * np.exp(unit * math.log(high / low))
        else:
            value = low + unit * (high - low)
        return np.asarray(np.minimum(np.maximum(value, low), high))  # against rounding

    def cdf(self, value: ArrayLike) -> Floats:
        low, high = self.bounds
        if self.fixed is not None:
            return np.where(np.asarray(value) >= low, 1.0, 0.0)
        x = np.clip(np.asarray(value, dtype=float), low, high)
        if self.normal:
            from scipy.special import ndtr

            sd, start, change = self._normal_cut
            return np.asarray((ndtr((x - self.normal[0]) / sd) - start) / change)
        if self.log_uniform:
            return np.asarray(np.log(x / low) / math.log(high / low))
        return np.asarray((x - low) / (high - low))

    def log_pdf(self, value: ArrayLike) -> Floats:
        """For a fixed parameter, 0 at its value."""
        x, (low, high) = np.asarray(value, dtype=float), self.bounds
        density: Floats | float = 0.0
        if self.normal:
            sd, _, change = self._normal_cut
            norm = math.log(math.sqrt(2 * math.pi) * sd * change)
            density = -0.5 * ((x - self.normal[0]) / sd) ** 2 - norm
        elif self.log_uniform:
            density = -np.log(np.maximum(x, low) * math.log(high / low))
        elif self.uniform:
            density = -math.log(high - low)
        return np.where((low <= x) & (x <= high), density, -np.inf)

    def pdf(self, value: ArrayLike) -> Floats:
        return np.exp(self.log_pdf(value))


class Priors(Mapping[str, Prior]):
    """A prior for each parameter, in the model's order."""

    def __init__(self, priors: Mapping[str, Prior]) -> None:
        self._priors = dict(priors)
        self.names = tuple(priors)
        self.free = tuple(name for name in priors if priors[name].fixed is None)
        self._free_columns = [self.names.index(name) for name in self.free]

    @classmethod
    def from_tables(cls, tables: Mapping[str, Any]) -> Self:
        """From the tables of a study file; a bare number fixes a parameter."""
        priors = {}
        for name, table in tables.items():
            with located(f"priors.{name}"):
                require(not isinstance(table, list), f"name its kind, as in {{uniform = {table}}}")
                priors[name] = parse_table(
                    Prior, table if isinstance(table, Mapping) else {"fixed": table}
                )
        return cls(priors)

    def tables(self) -> dict[str, Any]:
        return {name: as_table(prior) for name, prior in self.items()}

    def __getitem__(self, name: str) -> Prior:
        return self._priors[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """Start and width of the uniform and fixed priors, which are mapped all at once."""
        ends = [(0, 1) if p.normal or p.log_uniform else p.bounds for p in self.values()]
        low, high = np.array(ends, dtype=float).T
        return low, high - low

    def transform(self, unit: Floats) -> Floats:
        """(n, free) points of the unit cube to (n, all) parameters."""
        if len(self.free) < len(self.names):
            full = np.zeros((len(unit), len(self.names)))
            full[:, self._free_columns] = unit
            unit = full
        low, width = self._linear
        theta = low + unit * width
        for column, prior in enumerate(self._priors.values()):
            if prior.normal or prior.log_uniform:
                theta[:, column] = prior.quantile(theta[:, column])
        return theta

    def to_unit(self, theta: Floats) -> Floats:
        """The inverse of `transform`."""
        pairs = zip(self.free, self._free_columns, strict=True)
        return np.column_stack([self[name].cdf(theta[:, column]) for name, column in pairs])

    def log_density(self, theta: Floats) -> Floats:
        """-inf outside the priors, and away from a fixed value."""
        theta = np.asarray(theta)
        terms = [prior.log_pdf(theta[..., column]) for column, prior in enumerate(self.values())]
        return np.asarray(np.sum(terms, axis=0))
