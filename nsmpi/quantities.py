"""How quantities are spelt, and the solver's statuses."""

import re
from functools import lru_cache
from typing import NamedTuple

from nsmpi.kernels import compiled

STATUSES = compiled.STATUSES
"""The name of each code in `Batch.status`."""


def at_mass(name: str, mass: float) -> str:
    """R, 1.4 -> R_1.4."""
    return f"{name}_{float(mass)!r}"


def at_density(name: str, multiple: float) -> str:
    """P, 2 -> P_2n0, at twice the saturation density."""
    return f"{name}_{float(multiple)!r}".removesuffix(".0") + "n0"


# What follows gives way to Vocabulary.describe.
class Quantity(NamedTuple):
    name: str
    unit: str  # plain text; empty if dimensionless
    label: str  # LaTeX that Matplotlib's mathtext reads too, without the dollar signs


_ENERGY_DENSITY = "MeV/fm^3"
_FIXED = {
    "K0": ("MeV", "K_0"),
    "J0": ("MeV", "J_0"),
    "Esym0": ("MeV", r"E_\mathrm{sym}(n_0)"),
    "L": ("MeV", "L"),
    "Ksym": ("MeV", r"K_\mathrm{sym}"),
    "Jsym": ("MeV", r"J_\mathrm{sym}"),
    "a": ("", "a"),
    "t": ("", "t"),
    "eps_bar": (_ENERGY_DENSITY, r"\bar{\varepsilon}"),
    "Gamma": (_ENERGY_DENSITY, r"\Gamma"),
    "n_trans": ("fm^-3", r"n_\mathrm{trans}"),
    "jump": ("", r"\Delta\varepsilon/\varepsilon_\mathrm{trans}"),
    "cs2_quark": ("", r"c_{s,\mathrm{quark}}^2"),
    "log10_P1": ("", r"\log_{10} P_1"),
    "n_t": ("fm^-3", "n_t"),
    "P_t": (_ENERGY_DENSITY, "P_t"),
    "M_TOV": ("Msun", r"M_\mathrm{TOV}"),
    "cs2_max": ("", r"\max\,c_s^2"),
    "eps_at_cs2_max": (_ENERGY_DENSITY, r"\varepsilon(\max\,c_s^2)"),
    "ends_before_maximum": ("", r"\mathrm{ends\ before\ maximum}"),
    "crust_past_table": ("", r"\mathrm{crust\ past\ its\ table}"),
    "negative_symmetry_energy": ("", r"E_\mathrm{sym}<0"),
    "twins": ("", r"\mathrm{twins}"),
    "lnL": ("", r"\ln\mathcal{L}"),
}
# Parameters that are numbered: NAME_1, NAME_2 ...
_NUMBERED = {"Gamma": r"\Gamma_{#}", "gamma": r"\gamma_{#}", "cs2": "c_{s,#}^2"}
# Quantities of one star: NAME_1.4, NAME_TOV ...
_OF_A_STAR = {
    "R": ("km", "R_{#}"),
    "Lambda": ("", r"\Lambda_{#}"),
    "eps_c": (_ENERGY_DENSITY, r"\varepsilon_{c,#}"),
    "P_c": (_ENERGY_DENSITY, "P_{c,#}"),
    "cs2_c": ("", "c_{s,c,#}^2"),
    "n_c": ("fm^-3", "n_{c,#}"),
    "I": ("1e45 g cm^2", "I_{#}"),
    "M_baryon": ("Msun", "M_{b,#}"),
    "crust_thickness": ("km", r"\Delta R_{\mathrm{crust},#}"),
    "M_quark": ("Msun", r"M_{\mathrm{quark},#}"),
    "R_quark": ("km", r"R_{\mathrm{quark},#}"),
}


@lru_cache(maxsize=1024)
def split_mass(name: str) -> tuple[str, float] | None:
    """R_1.4 -> (R, 1.4); None for any name that is not a star's quantity at a mass."""
    base, _, mass = name.rpartition("_")
    if base in _OF_A_STAR and re.fullmatch(r"[0-9]+\.?[0-9]*", mass):
        return base, float(mass)
    return None


def canonical(name: str) -> str:
    """R_2 and R_2.00 -> R_2.0."""
    star = split_mass(name)
    return at_mass(*star) if star else name


def describe(name: str) -> Quantity:
    """Any name has a description; one of the user's own has no unit, and itself as its label."""
    base, _, suffix = canonical(name).rpartition("_")
    if name in _FIXED:
        return Quantity(name, *_FIXED[name])
    if base in _OF_A_STAR and (suffix == "TOV" or split_mass(name)):
        unit, label = _OF_A_STAR[base]
        return Quantity(name, unit, label.replace("#", suffix.replace("TOV", r"\mathrm{TOV}")))
    if base in _NUMBERED and suffix.isdecimal():
        return Quantity(name, "", _NUMBERED[base].replace("#", suffix))
    if name.startswith("lnL_"):
        return Quantity(name, "", rf"\ln\mathcal{{L}}_{{{_upright(name[4:])}}}")
    return Quantity(name, "", _upright(name))


def _upright(text: str) -> str:
    """Text as a label that no character of it can break out of."""
    safe = re.sub(r"[^A-Za-z0-9_.+-]", r"\\ ", text).replace("_", r"\_")
    return rf"\mathrm{{{safe}}}"
