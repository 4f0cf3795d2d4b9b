"""Models built on the nuclear meta-model: alone, with a crossover, or with a first-order jump."""

import math

import numpy as np
from numpy.typing import ArrayLike

from nsmpi.arrays import Floats
from nsmpi.kernels import compiled
from nsmpi.models.base import Model, PriorTables, uniform

_POSITIVE = (0.0, math.inf)
# Table 1 of Grundler & Li.
_NUCLEAR_PRIORS: PriorTables = {
    "K0": uniform(220.0, 260.0),
    "J0": uniform(-400.0, 400.0),
    "Esym0": uniform(28.5, 34.9),
    "L": uniform(30.0, 90.0),
    "Ksym": uniform(-400.0, 100.0),
    "Jsym": uniform(-200.0, 800.0),
}
_NO_CORE = ("no_crust_transition", "negative_transition_pressure")


class Hadronic(Model):
    name = kernel = "hadronic"
    default_priors = _NUCLEAR_PRIORS
    rejections: tuple[str, ...] = _NO_CORE
    quantities = ("n_t", "P_t")

    def nuclear_matter(self, theta: ArrayLike, n: ArrayLike) -> dict[str, Floats]:
        energy, protons = compiled.nuclear_matter(self.check(theta), np.array(n, float, ndmin=1))
        return {"symmetry_energy": energy, "proton_fraction": protons}

    def uniform_pressure(self, theta: Floats, n: Floats) -> Floats:
        return compiled.uniform_pressure(self.check(theta), n, self.kernel == "crossover")


class Crossover(Hadronic):
    name = kernel = "crossover"
    default_priors = _NUCLEAR_PRIORS | {
        "a": {"normal": [1.51, 0.302], "cut": [0.6, 2.42]},
        "t": {"normal": [0.07, 0.014], "cut": [0.025, 0.115]},
        "eps_bar": uniform(300.0, 900.0),
        "Gamma": uniform(5.0, 400.0),
    }
    domain = dict.fromkeys(("a", "t", "eps_bar", "Gamma"), _POSITIVE)
    rejections = ("crossover_below_saturation", *_NO_CORE, "negative_hadronic_pressure")

    def transition(self, theta: ArrayLike) -> dict[str, Floats]:
        eps_bar, width = self.check(theta).T[-2:]
        return {"start": eps_bar - 2 * width, "centre": eps_bar, "end": eps_bar + 2 * width}


class Maxwell(Hadronic):
    name = kernel = "maxwell"
    default_priors = _NUCLEAR_PRIORS | {
        "n_trans": uniform(0.16, 0.96),
        "jump": uniform(0.2, 1.0),
        "cs2_quark": uniform(1 / 3, 1.0),
    }
    domain = dict.fromkeys(("n_trans", "jump", "cs2_quark"), _POSITIVE)
    rejections = (*_NO_CORE, "transition_in_crust")

    def transition(self, theta: ArrayLike) -> dict[str, Floats]:
        rows = self.check(theta)
        return {"start": compiled.hadronic_eps(rows, rows[:, 6].copy())}
