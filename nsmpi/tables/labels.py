"""Column labels such as "P [MeV/fm^3]": which column holds what, and in which unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nsmpi.errors import InputError
from nsmpi.tables.units import ENERGY_DENSITY, NUMBER_DENSITY, known_unit

# Longer spellings come first. "rho" is eps to astrophysicists and n to nuclear physicists.
_SPELLINGS = {
    "n": r"(baryon[\W_]*)?number[\W_]*density|baryon[\W_]*density|n_?(bar|b)?",
    "P": r"pressure|press?|p(_?tot)?",
    "eps": r"energy[\W_]*density(c2)?|\\?(var)?epsilon|eps|edens?|energy|e(_?tot)?|\u03b5|\u03f5",
    "rho": r"(mass[\W_]*)?density|\\?rho(_?b)?|\u03c1",
}
_MEANINGS = {"eps": "the energy density", "P": "the pressure", "n": "the baryon density"}
Units = str | Mapping[str, str] | None


@dataclass(frozen=True)
class Label:
    column: int
    unit: str  # empty if none is given
    is_rho: bool = False


def identify(labels: Sequence[str], units: Units = None) -> dict[str, Label]:
    """The columns of eps, P and n, where named. `units` serves the labels that state none."""
    given = given_units(units)
    found: dict[str, list[Label]] = {}
    for column, label in enumerate(labels):
        name, unit = _split(label)
        if name == "rho" and known_unit(unit, NUMBER_DENSITY):
            name = "n"
        if name:
            role = "eps" if name == "rho" else name
            found.setdefault(name, []).append(
                Label(column, unit or given.get(role, ""), name == "rho")
            )
    # Beside an energy density, rho is the rest-mass density.
    if (rho := found.pop("rho", None)) and "eps" not in found:
        found["eps"] = rho
    return {name: _only(name, candidates, labels) for name, candidates in found.items()}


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
        roles["eps" if role == "rho" else role] = unit.strip()
    return roles


def _split(label: str) -> tuple[str, str]:
    """The role and the unit in a label; no role if its name is none of ours."""
    text = re.sub(r"[${}]", "", label).strip()
    for role, spelling in _SPELLINGS.items():
        if match := re.fullmatch(rf"(?:{spelling})(?P<unit>[\W_].*)?", text, re.I):
            return role, re.sub(r"^[\s_/\[(]*(in )?|[\s\])]*$", "", match["unit"] or "")
    return "", ""


def _only(name: str, candidates: list[Label], labels: Sequence[str]) -> Label:
    """Of several columns, such as P and P_e, the one that has a unit of this quantity or none."""
    units = NUMBER_DENSITY if name == "n" else ENERGY_DENSITY
    fitting = [c for c in candidates if not c.unit or known_unit(c.unit, units)] or candidates
    if len({known_unit(c.unit, units) for c in fitting}) < len(fitting):
        clash = " and ".join(repr(labels[c.column]) for c in fitting)
        raise InputError(
            f"{clash} could each be {_MEANINGS[name]}; name the columns with --columns"
        )
    return fitting[0]
