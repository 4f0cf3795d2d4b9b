"""The units that EOS tables come in, as factors to MeV/fm^3 and fm^-3."""

import re
import unicodedata

from nsmpi.errors import InputError

SATURATION_DENSITY = 0.16  # fm^-3, the n0 of a column n/n0
_HBAR_C = 197.3269804  # MeV fm
_C = 299_792_458.0  # m/s
_G = 6.67430e-11  # m^3/(kg s^2), CODATA 2018
_PASCAL = 1e-45 / 1.602176634e-13

ENERGY_DENSITY = {
    "MeV/fm^3": 1.0,
    "GeV/fm^3": 1e3,
    "fm^-4": _HBAR_C,
    "MeV^4": _HBAR_C**-3,
    "GeV^4": 1e12 * _HBAR_C**-3,
    "g/cm^3": 1e3 * _C**2 * _PASCAL,
    "erg/cm^3": 0.1 * _PASCAL,
    "dyn/cm^2": 0.1 * _PASCAL,
    "kg/m^3": _C**2 * _PASCAL,
    "J/m^3": _PASCAL,
    "Pa": _PASCAL,
    # G = c = 1
    "cm^-2": 1e4 * _C**4 / _G * _PASCAL,
    "m^-2": _C**4 / _G * _PASCAL,
    "km^-2": 1e-6 * _C**4 / _G * _PASCAL,
}
NUMBER_DENSITY = {"fm^-3": 1.0, "cm^-3": 1e-39, "m^-3": 1e-45, "n0": SATURATION_DENSITY}
_SYNONYMS = {"gcc": "gcm3", "dynecm2": "dyncm2", "dynescm2": "dyncm2", "nsat": "n0", "rho0": "n0"}


def known_unit(text: str, units: dict[str, float]) -> str | None:
    """The entry of `units` that `text` spells: MeV fm^-3, MeV_fm3 and MeV/fm³ are all one."""
    return {_letters(unit): unit for unit in units}.get(_letters(text))


def unit_factor(text: str, name: str) -> float:
    """What turns `name` (eps, P or n) from the unit `text` into MeV/fm^3 or fm^-3."""
    units = NUMBER_DENSITY if name == "n" else ENERGY_DENSITY
    unit = known_unit(text, units)
    if unit is None:
        raise InputError(f"{text!r} is no known unit of {name}; use one of {', '.join(units)}")
    return units[unit]


def _letters(text: str) -> str:
    text = unicodedata.normalize("NFKC", text).casefold()
    letters = re.sub(r"[\W_]", "", text).removeprefix("1")
    return _SYNONYMS.get(letters, letters)
