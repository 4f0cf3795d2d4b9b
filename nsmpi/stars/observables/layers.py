"""The sizes of a star's crust and of its quark core."""

from nsmpi.arrays import Floats
from nsmpi.declarations import StarQuantity
from nsmpi.stars.batch import SolvedStars
from nsmpi.stars.observables.base import Observable


class CrustThickness(Observable):
    """From the core's first point to the surface."""

    name = "crust"
    declarations = (StarQuantity("crust_thickness", "km", r"\Delta R_{\mathrm{crust},#}"),)

    def of_stars(self, stars: SolvedStars) -> dict[str, Floats]:
        return stars.integrals("crust_thickness")


class QuarkCore(Observable):
    """The region past the centre of a crossover, or above a Maxwell jump."""

    name = "quark_core"
    declarations = (
        StarQuantity("M_quark", "Msun", r"M_{\mathrm{quark},#}"),
        StarQuantity("R_quark", "km", r"R_{\mathrm{quark},#}"),
    )

    def of_stars(self, stars: SolvedStars) -> dict[str, Floats]:
        return stars.integrals("M_quark", "R_quark")
