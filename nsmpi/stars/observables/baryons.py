"""The baryon mass, and the binding energy that follows from it."""

from nsmpi.arrays import Floats
from nsmpi.declarations import StarQuantity
from nsmpi.stars.batch import SolvedStars
from nsmpi.stars.observables.base import Observable


class BaryonMass(Observable):
    """The number of baryons times the atomic mass unit, and by how much that exceeds the mass."""

    name = "baryons"
    declarations = (
        StarQuantity("M_baryon", "Msun", "M_{b,#}"),
        StarQuantity("binding_energy", "Msun", "E_{b,#}"),
    )

    def of_stars(self, stars: SolvedStars) -> dict[str, Floats]:
        found = stars.integrals("M_baryon")
        return found | {"binding_energy": found["M_baryon"] - stars["M"]}
