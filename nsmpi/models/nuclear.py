"""Models built on the nuclear meta-model: alone, with a crossover, or with a first-order jump."""

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats, Ints
from nsmpi.declarations import ENERGY_DENSITY, Column, Declaration, Parameter, Rejection
from nsmpi.kernels import compiled
from nsmpi.models.base import CORE_START, POSITIVE, Answer, Model, uniform

# The priors are those of Table 1 of Grundler & Li.
_NUCLEAR: tuple[Declaration, ...] = (
    Parameter("K0", "MeV", "K_0", uniform(220.0, 260.0)),
    Parameter("J0", "MeV", "J_0", uniform(-400.0, 400.0)),
    Parameter("Esym0", "MeV", r"E_\mathrm{sym}(n_0)", uniform(28.5, 34.9)),
    Parameter("L", "MeV", "L", uniform(30.0, 90.0)),
    Parameter("Ksym", "MeV", r"K_\mathrm{sym}", uniform(-400.0, 100.0)),
    Parameter("Jsym", "MeV", r"J_\mathrm{sym}", uniform(-200.0, 800.0)),
    *CORE_START,
    Column("Yp", "", "Y_p(#)"),
    Column("Esym", "MeV", r"E_\mathrm{sym}(#)"),
    Column("P_snm", ENERGY_DENSITY, r"P_\mathrm{SNM}(#)"),
    Column("P_pnm", ENERGY_DENSITY, r"P_\mathrm{PNM}(#)"),
    Rejection(
        "no_crust_transition",
        "uniform matter is unstable at saturation, n = 0.16 fm^-3, "
        "or stable all the way down to 0.01",
    ),
    Rejection(
        "negative_transition_pressure",
        "the pressure is {P_t:.4g} MeV/fm^3 at the crust-core transition, n = {n_t:.5g} fm^-3",
    ),
)


class Hadronic(Model):
    """Neutrons, protons, electrons and muons, with energies that are cubic in the density."""

    name = kernel = "hadronic"
    references = ("Grundler & Li, arXiv:2602.06696",)
    declarations = _NUCLEAR

    def answer(self, theta: Floats) -> Answer:
        def column(name: str, rows: Ints, n: Floats, eps: Floats) -> Floats:
            return compiled.nuclear_matter(theta[rows], n)[name]

        return Answer(theta, column=column)

    def nuclear_matter(self, theta: ArrayLike, n: ArrayLike) -> dict[str, Floats]:
        rows, grid = self.check(theta), np.array(n, float, ndmin=1)
        found = compiled.nuclear_matter(rows, np.broadcast_to(grid, (len(rows), len(grid))))
        return {"symmetry_energy": found["Esym"], "proton_fraction": found["Yp"]}

    def uniform_pressure(self, theta: Floats, n: Floats) -> Floats:
        return compiled.uniform_pressure(self.check(theta), n, self.kernel == "crossover")


class Crossover(Hadronic):
    """Hadronic matter, blended into quark matter that its trace anomaly describes."""

    name = kernel = "crossover"
    declarations = (
        Rejection(
            "crossover_below_saturation",
            "the crossover begins at eps_bar - 2 Gamma = {eps_rejected:.5g} MeV/fm^3, "
            "not above saturation (150)",
        ),
        *_NUCLEAR,
        Parameter("a", "", "a", {"normal": [1.51, 0.302], "cut": [0.6, 2.42]}, POSITIVE),
        Parameter("t", "", "t", {"normal": [0.07, 0.014], "cut": [0.025, 0.115]}, POSITIVE),
        Parameter("eps_bar", ENERGY_DENSITY, r"\bar{\varepsilon}", uniform(300.0, 900.0), POSITIVE),
        Parameter("Gamma", ENERGY_DENSITY, r"\Gamma", uniform(5.0, 400.0), POSITIVE),
        Rejection(
            "negative_hadronic_pressure",
            "the hadronic pressure or chemical potential is not positive "
            "at eps = {eps_rejected:.5g} MeV/fm^3, before the crossover ends",
        ),
    )

    def transition(self, theta: ArrayLike) -> dict[str, Floats]:
        eps_bar, width = self.check(theta).T[-2:]
        return {"start": eps_bar - 2 * width, "centre": eps_bar, "end": eps_bar + 2 * width}


class Maxwell(Hadronic):
    """Hadronic matter, then a first-order jump to quark matter of constant sound speed."""

    name = kernel = "maxwell"
    declarations = (
        *_NUCLEAR,
        Parameter("n_trans", "fm^-3", r"n_\mathrm{trans}", uniform(0.16, 0.96), POSITIVE),
        Parameter(
            "jump", "", r"\Delta\varepsilon/\varepsilon_\mathrm{trans}", uniform(0.2, 1.0), POSITIVE
        ),
        Parameter("cs2_quark", "", r"c_{s,\mathrm{quark}}^2", uniform(1 / 3, 1.0), POSITIVE),
        Rejection(
            "transition_in_crust", "the jump lies in the crust, which ends at n = {n_t:.5g} fm^-3"
        ),
    )

    def transition(self, theta: ArrayLike) -> dict[str, Floats]:
        rows = self.check(theta)
        n_trans = rows[:, self.parameters.index("n_trans"), None]
        return {"start": compiled.nuclear_matter(rows, n_trans)["eps"][:, 0]}
