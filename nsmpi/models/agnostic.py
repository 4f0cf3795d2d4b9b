"""Models that parametrise P(eps) itself, with no nuclear physics above the crust."""

import math
from collections.abc import Sequence

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.constants import DYN_PER_CM2
from nsmpi.declarations import Parameter, Rejection
from nsmpi.eos.barotrope_table import BarotropeTable
from nsmpi.eos.sly_crust import sly_crust
from nsmpi.errors import InputError
from nsmpi.inputs.settings import require_known
from nsmpi.models.base import CORE_START, NO_CRUST_MATCH, POSITIVE, Model, uniform

MOST_PIECES = 64
_GRAMS_PER_CM3 = 1.66053907e15  # of rest mass, at one baryon a cubic fermi


def _count(option: str, value: object, least: int, most: int = MOST_PIECES) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= most:
        raise InputError(f"{option} must be a whole number from {least} to {most}, not {value!r}")
    return value


class Polytrope(Model):
    """Three segments are those of Read et al. (2009); more divide the same range evenly."""

    name = kernel = "polytrope"
    references = ("Read, Lackey, Owen & Friedman 2009, Phys. Rev. D 79, 124032",)

    def __init__(self, segments: int = 3) -> None:
        indices = [
            Parameter(
                f"Gamma_{i}", "", rf"\Gamma_{{{i}}}", uniform(1.1 if i > 1 else 2.0, 4.5), (0, 100)
            )
            for i in range(1, _count("segments", segments, 1) + 1)
        ]
        self.declarations = (
            Parameter("log10_P1", "", r"\log_{10} P_1", uniform(33.6, 35.0), (25.0, 40.0)),
            *indices,
            *CORE_START,
            NO_CRUST_MATCH,
        )
        ends = np.logspace(14.7, 15.3, segments) / _GRAMS_PER_CM3
        # The first number is where P1 is given; the last segment runs to the end of the EOS.
        self.kernel_options = (ends[0], *ends[:-1], 4.0)

    def uniform_pressure(self, theta: Floats, n: Floats) -> Floats:
        first = 10.0 ** theta[:, :1] / DYN_PER_CM2
        return np.asarray(first * (n / self.kernel_options[0]) ** theta[:, 1:2])


class SoundSpeed(Model):
    """`nodes` is their number, spread from 150 to 1500 MeV/fm^3, or a list of their eps."""

    name = kernel = "sound_speed"
    CRUST_END = 75.0  # MeV/fm^3, half of saturation

    def __init__(self, nodes: int | Sequence[float] = 6) -> None:
        if isinstance(nodes, list | tuple):
            _count("the number of nodes", len(nodes), 1)
            numbers = all(type(node) in (int, float) for node in nodes)
            if not numbers or not (np.diff([self.CRUST_END, *nodes, 3000.001]) > 0).all():
                raise InputError(f"nodes must rise from above 75 to at most 3000, not {nodes}")
            places = list(nodes)
        else:
            places = list(np.geomspace(150.0, 1500.0, _count("nodes", nodes, 1)))
        # Nuclear matter is soft near saturation, so the ceiling reaches 1 only at three times it.
        ceilings = [min(round((eps / 450) ** 2, 3), 1.0) for eps in places]
        self.declarations = [
            Parameter(f"cs2_{i}", "", f"c_{{s,{i}}}^2", uniform(0.001, ceiling), POSITIVE)
            for i, ceiling in enumerate(ceilings, 1)
        ]
        self.kernel_options = (self.CRUST_END, *places)


class Spectral(Model):
    """The adiabatic index as a polynomial in ln P, as in LALSimulation (after Lindblom 2010).

    Parameters
    ----------
    terms
        The number of coefficients, from 1 to 8.
    anchor
        "sly" starts the core at LALSimulation's P0 and eps0, on an SLy crust. "crust" starts it
        from the usual crust's own eps at P0.
    """

    name = kernel = "spectral"
    references = ("Lindblom 2010, Phys. Rev. D 82, 103011", "Haensel & Potekhin 2004, A&A 428, 191")
    P_0, EPS_0 = 0.33527, 72.11  # MeV/fm^3

    def __init__(self, terms: int = 4, anchor: str = "sly") -> None:
        require_known("anchor", anchor, ("sly", "crust"))
        self._on_sly = anchor == "sly"
        self.kernel_options = (self.P_0, self.EPS_0 if self._on_sly else math.nan)
        ranges = [(0.2, 2.0), (-0.6, 0.8), (-0.2, 0.15), (-0.01, 0.012)]
        ranges += [(-(10.0 ** (1 - k)), 10.0 ** (1 - k)) for k in range(4, 8)]
        count = _count("terms", terms, 1, len(ranges))
        self.declarations = (
            *(
                Parameter(f"gamma_{k}", "", rf"\gamma_{{{k}}}", uniform(*ranges[k]))
                for k in range(count)
            ),
            Rejection(
                "adiabatic_index_out_of_range",
                "the adiabatic index leaves 0.6 to 4.5, at or above "
                "eps = {eps_rejected:.5g} MeV/fm^3",
            ),
        )

    @property
    def crust(self) -> BarotropeTable:
        return sly_crust() if self._on_sly else super().crust
