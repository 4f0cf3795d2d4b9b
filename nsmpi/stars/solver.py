"""A model with the settings that turn its parameters into filtered EOSs and their stars."""

import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.eos.barotrope_table import BarotropeTable, compile_tables
from nsmpi.inputs.settings import require, require_known, require_within
from nsmpi.kernels import compiled
from nsmpi.models import Model
from nsmpi.quantities import at_mass
from nsmpi.stars.batch import Batch

# By how much each setting divides the steps. The error falls as the third power or faster.
ACCURACIES = {"default": 1.0, "fine": 4.0}
MASS_LIMITS = (0.5, 5.0)  # Msun; lighter stars are solved too coarsely to report
MOST_MASSES = 200


@dataclass(frozen=True)
class Filters:
    """The rules that reject an EOS; 0, inf or False switches one off.

    Parameters
    ----------
    min_M_TOV
        The least maximum mass, in solar masses.
    max_cs2
        The highest squared sound speed inside any stable star.
    crossover_above_saturation, positive_hadronic_pressure
        The two rules of Grundler & Li on the `crossover` model.
    positive_symmetry_energy
        Reject nucleons with a negative symmetry energy inside any stable star.
    reaches_maximum_mass
        Reject an EOS that ends while the mass of its stars still rises.
    whole_index_range
        Keep the adiabatic index of `spectral` in range also beyond the end of the EOS, as the
        LIGO-Virgo analyses do.
    """

    min_M_TOV: float = 1.97
    max_cs2: float = 1.0
    crossover_above_saturation: bool = True
    positive_hadronic_pressure: bool = True
    positive_symmetry_energy: bool = False
    reaches_maximum_mass: bool = False
    whole_index_range: bool = True

    def __post_init__(self) -> None:
        require_within("min_M_TOV", self.min_M_TOV, 0, MASS_LIMITS[1], "Msun")
        require(self.max_cs2 > 0, f"max_cs2 must be positive, not {self.max_cs2}")

    @classmethod
    def none(cls) -> "Filters":
        return cls(0.0, math.inf, False, False, whole_index_range=False)


@dataclass(frozen=True)
class Solver:
    model: Model
    accuracy: str = "default"
    join: float = 0.9  # the share of the core's first eps and P at which the crust ends
    crust: BarotropeTable | None = None
    filters: Filters = field(default_factory=Filters)
    masses: tuple[float, ...] = (1.4, 2.0)
    extras: tuple[str, ...] = ()
    between_rows: str = "solved"  # or "chords": how a table's cs2_max and n are found

    def __post_init__(self) -> None:
        require_known("accuracy", self.accuracy, ACCURACIES)
        require_known("between_rows", self.between_rows, ("solved", "chords"))
        require(0 < self.join <= 1, f"join must be above 0 and at most 1, not {self.join}")
        require(len(self.masses) <= MOST_MASSES, f"masses may list at most {MOST_MASSES}")
        for mass in self.masses:
            require_within("each of masses", mass, *MASS_LIMITS, "Msun")
        for extra in self.extras:
            require_known("extra", extra, (*compiled.INTERIOR, "P_c", "n_c"))
        for key, values in {"masses": self.masses, "extras": self.extras}.items():
            require(len(set(values)) == len(values), f"{key} lists a value twice: {list(values)}")

    @cached_property
    def quantities(self) -> tuple[str, ...]:
        """What a run stores, and `evaluate` returns."""
        usual = ("R", "Lambda", "eps_c", "cs2_c")
        return (
            *self.model.quantities,
            *("M_TOV", "R_TOV", "eps_c_TOV"),
            *(at_mass(name, mass) for name in usual for mass in self.masses),
            *("cs2_max", "eps_at_cs2_max", "ends_before_maximum", "twins"),
            *(at_mass(name, mass) for name in self.extras for mass in self.masses),
            *(f"{name}_TOV" for name in self.extras),
        )

    def solve(self, theta: ArrayLike) -> Batch:
        """The EOS and stars of each row of parameters. A batch holds about 4 kB a row."""
        return self.solve_checked(self.model.check(theta))

    def solve_checked(self, rows: Floats) -> Batch:
        """`solve`, for rows that came from the model's `check`."""
        kernel_rows, tables = self.model.kernel_input(rows) if len(rows) else (rows, None)
        options, crust, settings, masses = self._kernel_arguments
        solutions = compiled.Solutions(
            self.model.kernel, kernel_rows, options, tables, crust, settings, masses
        )
        return Batch(self, solutions, rows, np.arange(len(rows), dtype=np.int64))

    @cached_property
    def _kernel_arguments(self) -> tuple[Any, ...]:
        steps = {"refinement": ACCURACIES[self.accuracy], "join": self.join}
        return (
            np.array(self.model.kernel_options, dtype=float),
            compile_tables([self.crust or self.model.crust]),
            asdict(self.filters) | steps | {"by_chords": self.between_rows == "chords"},
            np.array(self.masses, dtype=float),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_kernel_arguments"}
