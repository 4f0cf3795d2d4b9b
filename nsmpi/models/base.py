"""What the solver needs to know of a model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.eos.barotrope_table import BarotropeTable, builtin_crust
from nsmpi.errors import InputError
from nsmpi.kernels import compiled

PriorTables = dict[str, dict[str, Any]]


def uniform(low: float, high: float) -> dict[str, Any]:
    return {"uniform": [low, high]}


class Model:
    """Turns rows of parameters into barotropes, through the kernel of a name."""

    name: str
    kernel: str
    default_priors: PriorTables
    # Numbers that the kernel reads for every EOS.
    kernel_options: tuple[float, ...] = ()
    # The open interval in which a parameter has a meaning, where that is not every number.
    domain: Mapping[str, tuple[float, float]] = {}
    # Its own reasons to reject an EOS, and its own quantities.
    rejections: tuple[str, ...] = ()
    quantities: tuple[str, ...] = ()

    @property
    def parameters(self) -> tuple[str, ...]:
        return tuple(self.default_priors)

    @property
    def crust(self) -> BarotropeTable:
        """The crust that it takes unless the solver is given another."""
        return builtin_crust()

    @property
    def statuses(self) -> tuple[str, ...]:
        """Those that it usually has; `unresolved` and the optional filters' may come too."""
        return ("ok", *self.rejections, "acausal", "too_light")

    def limits(self, parameter: str) -> tuple[float, float]:
        return self.domain.get(parameter, (-math.inf, math.inf))

    def check(self, theta: ArrayLike) -> Floats:
        """Parameters as an (n, d) array, every one a number in its domain."""
        names = self.parameters
        try:
            rows = np.array(theta, dtype=float, order="C", ndmin=2)
        except (TypeError, ValueError) as error:
            raise InputError(f"parameters must be numbers: {error}") from None
        if rows.ndim != 2 or rows.shape[1] != len(names):
            raise InputError(
                f"the {self.name} model takes an (n, {len(names)}) array of {' '.join(names)}, "
                f"not one of shape {np.shape(theta)}"
            )
        if not hasattr(self, "_bounds"):
            self._bounds = np.array([self.limits(name) for name in names]).T.copy()
        inside = (rows > self._bounds[0]) & (rows < self._bounds[1])
        if not inside.all():
            row, column = np.argwhere(~inside)[0]
            low, high = self.limits(names[column])
            raise InputError(
                f"{names[column]} = {rows[row, column]} in row {row + 1}: it must be finite"
                + (f" and above {low:g}" if low > -math.inf else "")
                + (f" and below {high:g}" if high < math.inf else "")
            )
        return rows

    def kernel_input(self, theta: Floats) -> tuple[Floats, compiled.Tables | None]:
        """The rows that the kernel takes, and the tables that they refer to."""
        return theta, None

    def nuclear_matter(self, theta: ArrayLike, n: ArrayLike) -> dict[str, Floats] | None:
        """symmetry_energy and proton_fraction for each row and density, if it has them."""
        return None

    def uniform_pressure(self, theta: Floats, n: Floats) -> Floats:
        """The pressure of the core's matter, continued into the crust, for each row and density.

        It is NaN for a model that says nothing of matter below its core.
        """
        return np.full((len(theta), len(n)), np.nan)

    def transition(self, theta: ArrayLike) -> dict[str, Floats] | None:
        """eps at the landmarks of the change to quark matter, if it has one."""
        return None
