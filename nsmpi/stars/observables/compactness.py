"""How relativistic a star is, at its surface and at its centre."""

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.constants import SOLAR_MASS_KM
from nsmpi.declarations import StarQuantity
from nsmpi.stars.batch import SolvedStars
from nsmpi.stars.observables.base import Observable


class Compactness(Observable):
    """GM / R, the gravitational redshift of the surface, and P / eps at the centre."""

    name = "compactness"
    declarations = (
        StarQuantity("compactness", "", "C_{#}"),
        StarQuantity("redshift", "", "z_{#}"),
        StarQuantity("P_over_eps_c", "", r"(P/\varepsilon)_{c,#}"),
    )

    def of_stars(self, stars: SolvedStars) -> dict[str, Floats]:
        compactness = SOLAR_MASS_KM * stars["M"] / stars["R"]
        return {
            "compactness": compactness,
            "redshift": 1 / np.sqrt(1 - 2 * compactness) - 1,
            "P_over_eps_c": stars["P_c"] / stars["eps_c"],
        }
