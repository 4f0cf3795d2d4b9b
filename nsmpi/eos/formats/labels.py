"""Column labels such as "P [MeV/fm^3]": which column holds what, and in which unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from nsmpi.eos.formats.units import UNITS, known_unit
from nsmpi.errors import InputError

# Longer spellings come first. "rho" is eps to astrophysicists and n to nuclear physicists.
_SPELLINGS = {
    "E/A": r"energy[\W_]*per[\W_]*(baryon|nucleon|particle)|e\s*(/|_|_?(per|over)_?)\s*[an](_?b)?",
    "specific_energy": r"(specific[\W_]*(internal)?|internal)[\W_]*energy|e(ps)?_?int|sed",
    "rest_mass_density": (
        r"(rest|baryon(ic)?)[\W_]*mass[\W_]*density|rest[\W_]*density|rmd|\\?rho_?(0|rest)|\u03c1_?0"
    ),
    "n": r"(baryon[\W_]*)?number[\W_]*density|baryon[\W_]*density|n_?(bar|b)?",
    "P": r"(pressure|press?|p(_?tot)?)([/_ ]?c\^?2)?",
    "eps": (
        r"((total[\W_]*)?energy[\W_]*density|\\?(var)?epsilon|eps|edens?|energy|e(_?tot)?"
        r"|\u03b5|\u03f5)([/_ ]?c\^?2)?"
    ),
    "rho": r"(mass[\W_]*)?density|\\?rho(_?b)?|\u03c1",
}
# What else a name may mean, where its unit says so.
_BY_UNIT = {"rho": ("n",), "n": ("rest_mass_density",), "eps": ("E/A", "specific_energy")}
_LIKE_EPS = ("rho", "rest_mass_density")  # in their units
_MEANINGS = {"eps": "the energy density", "P": "the pressure", "n": "the baryon density"}
Units = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Label:
    column: int
    unit: str  # empty if none is given
    is_rho: bool = False


def identify(labels: Sequence[str], units: Units = None) -> dict[str, Label]:
    """The column of each quantity in UNITS that is named; `units` serves those that state none."""
    given = given_units(units)
    found: dict[str, list[Label]] = {}
    split = list(map(_split, labels))
    has_density = any(name in ("n", *_LIKE_EPS) for name, _ in split)
    for column, (name, unit) in enumerate(split):
        unit = unit or given.get(name) or given.get("eps" if name in _LIKE_EPS else name, "")
        others = _BY_UNIT.get(name, ()) if unit and has_density else ()
        name = next((x for x in others if known_unit(unit, UNITS[x])), name)
        if name:
            found.setdefault(name, []).append(Label(column, unit, name == "rho"))
    # Beside an energy, rho is the rest-mass density.
    if rho := found.pop("rho", None):
        has_energy = found.keys() & {"eps", "E/A", "specific_energy"}
        found.setdefault("rest_mass_density" if has_energy else "eps", rho)
    if "eps" in found:  # Other forms of it are then not needed, and may repeat.
        found = {name: found[name] for name in found.keys() - {"E/A", "specific_energy"}}
    return {name: _only(name, found[name], labels) for name in UNITS if name in found}


def given_units(units: Units) -> dict[str, str]:
    """From "eps=g/cm^3,P=dyn/cm^2", a mapping, or one unit for both eps and P."""
    if isinstance(units, str):
        pairs = [part.rpartition("=") for part in units.split(",")]
        units = {
            role: unit for name, _, unit in pairs for role in ([name] if name else ["eps", "P"])
        }
    roles = {}
    for name, unit in (units or {}).items():
        role = _split(name)[0]
        if not role:
            raise InputError(f"a unit is given for {name!r}; give units for eps, P and n")
        roles[role] = unit.strip()
    return {"eps": roles["rho"]} | roles if "rho" in roles else roles


@lru_cache(maxsize=1024)
def _split(label: str) -> tuple[str, str]:
    """The role and the unit in a label; no role if its name is none of ours."""
    text = re.sub(r"[${}]|^\s*\d+\s*[:=]", "", label).strip()  # PyCompOSE numbers them: 2:rho
    for role, spelling in _SPELLINGS.items():
        if match := re.fullmatch(rf"(?:{spelling})(?P<unit>[\W_].*)?", text, re.I):
            return role, re.sub(r"^[\s_/\[(]*(in )?|[\s\])]*$", "", match["unit"] or "")
    return "", ""


def _only(name: str, candidates: list[Label], labels: Sequence[str]) -> Label:
    """Of several columns, such as P and P_e, the one that has a unit of this quantity or none."""
    units = UNITS[name]
    fitting = [c for c in candidates if not c.unit or known_unit(c.unit, units)] or candidates
    if len({known_unit(c.unit, units) for c in fitting}) < len(fitting):
        clash = " and ".join(repr(labels[c.column]) for c in fitting)
        raise InputError(
            f"{clash} could each be {_MEANINGS.get(name, name)}; name the columns with --columns"
        )
    return fitting[0]
