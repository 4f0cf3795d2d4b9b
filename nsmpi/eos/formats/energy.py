"""The total energy density, from whichever form of the energy a table gives."""

from collections.abc import Mapping

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.eos.barotrope_table import IRON_MASS
from nsmpi.eos.formats.units import ATOMIC_MASS, NEUTRON_MASS
from nsmpi.inputs.settings import require, require_within

_LEAST_TOTAL = 300.0  # MeV a baryon; an E/A that gets lower leaves out the rest mass
_THIN = 1e-5  # fm^-3; below this, the energy per baryon is within 0.15% of iron's


def gives_energy(names: set[str], first_law: bool) -> bool:
    """Whether these quantities fix P and eps, with or without integrating the first law."""
    has_density = bool(names & {"n", "rest_mass_density"})
    has_energy = first_law or bool(names & {"E/A", "specific_energy"})
    return "P" in names and ("eps" in names or (has_density and has_energy))


def total_energy(
    columns: Mapping[str, Floats], baryon_mass: float | None
) -> tuple[Floats, Floats | None, list[str]]:
    """eps, n if it is known, and a note on each assumption.

    Parameters
    ----------
    columns : mapping
        Quantities of nsmpi.eos.formats.units.UNITS, in MeV and fm, for which `gives_energy` holds.
    baryon_mass : float or None
        The m, in MeV, of rest_mass_density = m n. By default it is the neutron's beside n, as in
        CompOSE, and the atomic mass unit beside a rest-mass density, as in numerical relativity.
    """
    if baryon_mass is not None:
        require_within("baryon_mass", baryon_mass, 900, 1000, "MeV")
    n, rest = columns.get("n"), columns.get("rest_mass_density")
    if n is None and rest is not None and baryon_mass:
        n = rest / baryon_mass
    if "eps" in columns:
        return columns["eps"], n, []
    if "specific_energy" in columns and rest is not None:
        return rest * (1 + columns["specific_energy"]), n, []

    mass = baryon_mass or (ATOMIC_MASS if n is None else NEUTRON_MASS)
    assumed = [f"the baryon mass is taken as {mass} MeV; --baryon-mass gives another"]
    assumed = [] if baryon_mass else assumed
    needed_for_n = assumed if n is None else []
    if n is None:
        n = columns["rest_mass_density"] / mass
    if "specific_energy" in columns:
        return n * mass * (1 + columns["specific_energy"]), n, assumed
    if "E/A" not in columns:
        note = "the energy density follows from the first law, starting from iron"
        return n * _first_law_energy(n, columns["P"]), n, [note, *needed_for_n]
    if columns["E/A"].min() > _LEAST_TOTAL:
        return n * columns["E/A"], n, needed_for_n
    return (
        n * (mass + columns["E/A"]),
        n,
        ["E/A leaves out the rest mass, which is added", *assumed],
    )


def _first_law_energy(n: Floats, pressure: Floats) -> Floats:
    """E/A from d(E/A) = (P / n) d ln n."""
    require(
        n.min() > 0 and pressure.min() > 0 and n.min() < _THIN,
        "no column gives the energy, and the first law does so only for a table whose density "
        f"and pressure are positive, and which starts below n = {_THIN:g} fm^-3",
    )
    order = np.argsort(n)
    gains = power_law_steps((pressure / n)[order], n[order])
    energy = np.empty_like(n)
    energy[order] = IRON_MASS + np.r_[0, np.cumsum(gains)]
    return energy


def power_law_steps(y: Floats, x: Floats) -> Floats:
    """The integral of y d(ln x) from each row to the next, along a power law."""
    growth = np.diff(np.log(y))
    mean = y[:-1] * np.divide(np.expm1(growth), growth, np.ones_like(growth), where=growth != 0)
    return np.asarray(mean * np.diff(np.log(x)))
