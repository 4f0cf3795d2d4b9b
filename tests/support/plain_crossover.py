"""The crossover model in plain NumPy and SciPy, sharing nothing with the kernels.

`evaluate(theta)` gives the status and the quantities of one EOS; `Crossover(*theta)` gives its
parts. Units: MeV, fm, km, solar masses.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_simpson
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

from support.plain_stars import NUCLEON_MASS, Family, Table

PARAMETERS = ("K0", "J0", "Esym0", "L", "Ksym", "Jsym", "a", "t", "eps_bar", "Gamma")
N0, EPS0, EPS_END, TRACE_F = 0.16, 150.0, 3000.0, 1.0318
HBAR_C, ELECTRON_MASS, MUON_MASS = 197.3269804, 0.51099895, 105.6583755
CRUST_FILE = Path(__file__).parents[2] / "nsmpi" / "eos" / "data" / "bps_nv.csv"
# Mass, its sd, radius, its sd, correlation: Table 2 of Grundler & Li, arXiv:2602.06696.
PULSARS = (
    (2.073, 0.069, 12.49, 1.08, 0.272),
    (1.40, 0.125, 11.71, 0.855, 0.878),
    (1.418, 0.037, 11.36, 0.79, 0.261),
    (1.44, 0.065, 10.29, 0.935, 0.376),
    (1.04, 0.04, 12.6, 0.32, 0.0949),
)


class Hadronic(NamedTuple):
    eps: np.ndarray
    pressure: np.ndarray
    cs2: np.ndarray
    mu_B: np.ndarray
    delta: np.ndarray


class Core(NamedTuple):
    eps: np.ndarray
    pressure: np.ndarray
    cs2: np.ndarray


def read_crust():
    rows = [line for line in CRUST_FILE.read_text().splitlines() if line[:1].isdigit()]
    n, eps, pressure = np.loadtxt(rows, delimiter=",", usecols=(0, 1, 2), unpack=True)
    return Table(eps, pressure, n)


def join_crust(core, join=0.9, crust=None):
    """The crust, one power law up to the core's first row, then the core."""
    crust = crust or read_crust()

    def along_crust(value, known, wanted):
        return np.exp(np.interp(np.log(value), np.log(known), np.log(wanted)))

    eps_j = min(join * core.eps[0], along_crust(join * core.pressure[0], crust.pressure, crust.eps))
    kept = crust.eps < eps_j * (1 - 1e-12)

    def joined(crust_column, core_column):
        return np.r_[crust_column[kept], along_crust(eps_j, crust.eps, crust_column), core_column]

    return Table(
        joined(crust.eps, core.eps),
        joined(crust.pressure, core.pressure),
        None if core.n is None else joined(crust.n, core.n),
    )


def lepton_density(mu):
    momenta = (np.sqrt(np.maximum(mu**2 - m**2, 0)) for m in (ELECTRON_MASS, MUON_MASS))
    return sum(k**3 for k in momenta) / (3 * np.pi**2 * HBAR_C**3)


def lepton_gas(mu):
    """Energy density and dn/dmu of free electrons and muons."""
    eps = susceptibility = 0.0
    for m in (ELECTRON_MASS, MUON_MASS):
        k = np.sqrt(np.maximum(mu**2 - m**2, 0))
        eps += (k * mu * (2 * k**2 + m**2) - m**4 * np.arcsinh(k / m)) / 8
        susceptibility += k * mu
    return eps / (np.pi**2 * HBAR_C**3), susceptibility / (np.pi**2 * HBAR_C**3)


def cubic_in_density(n, value, slope, curvature, skewness):
    """A Taylor series in x = (n - n0) / (3 n0), and its first two derivatives in n."""
    x = (n - N0) / (3 * N0)
    return (
        value + slope * x + curvature * x**2 / 2 + skewness * x**3 / 6,
        (slope + curvature * x + skewness * x**2 / 2) / (3 * N0),
        (curvature + skewness * x) / (3 * N0) ** 2,
    )


@dataclass(frozen=True)
class Crossover:
    K0: float
    J0: float
    Esym0: float
    L: float
    Ksym: float
    Jsym: float
    a: float
    t: float
    eps_bar: float
    Gamma: float

    def symmetric_energy(self, n):
        return cubic_in_density(n, -16.0, 0.0, self.K0, self.J0)

    def symmetry_energy(self, n):
        return cubic_in_density(n, self.Esym0, self.L, self.Ksym, self.Jsym)

    def asymmetry(self, n):
        """delta in beta equilibrium, by bisection on charge neutrality."""
        symmetry = self.symmetry_energy(n)[0]
        low, high = np.zeros_like(n), np.ones_like(n)
        for _ in range(52):
            delta = (low + high) / 2
            too_many_protons = n * (1 - delta) / 2 > lepton_density(4 * symmetry * delta)
            low, high = np.where(too_many_protons, [delta, high], [low, delta])
        return np.where(4 * symmetry <= ELECTRON_MASS, 1.0, delta)

    def hadronic(self, n):
        E, dE, d2E = self.symmetric_energy(n)
        S, dS, d2S = self.symmetry_energy(n)
        delta = self.asymmetry(n)
        mu = np.maximum(4 * S * delta, 0)
        n_l, (eps_l, dn_l_dmu) = lepton_density(mu), lepton_gas(mu)
        eps = n * (NUCLEON_MASS + E + S * delta**2) + eps_l
        pressure = n**2 * (dE + dS * delta**2) + mu * n_l - eps_l
        # Charge neutrality, differentiated along beta equilibrium.
        d_delta = ((1 - delta) / 2 - 4 * dn_l_dmu * dS * delta) / (n / 2 + 4 * dn_l_dmu * S)
        dp_dn = (
            2 * n * (dE + dS * delta**2)
            + n**2 * (d2E + d2S * delta**2 + 2 * dS * delta * d_delta)
            + 4 * n_l * (dS * delta + S * d_delta)
        )
        mu_B = (eps + pressure) / n
        return Hadronic(eps, pressure, dp_dn / mu_B, mu_B, delta)

    def incompressibility(self, n):
        """K_mu: uniform matter is stable where it is positive."""
        _, dE, d2E = self.symmetric_energy(n)
        S, dS, d2S = self.symmetry_energy(n)
        isovector = n**2 * d2S + 2 * n * dS - 2 * (n * dS) ** 2 / S
        return n**2 * d2E + 2 * n * dE + self.asymmetry(n) ** 2 * isovector

    @cached_property
    def n_t(self):
        n = np.linspace(N0, 0.01, 1501)
        first = np.argmax(self.incompressibility(n) <= 0)
        if first == 0:
            return np.nan
        return brentq(self.incompressibility, n[first], n[first - 1], xtol=1e-13)

    @property
    def P_t(self):
        return float(self.hadronic(self.n_t).pressure)

    @cached_property
    def _hadronic_branch(self):
        """Densities from n_t up to where mu_B <= 0, and the matter there."""
        n = np.geomspace(self.n_t, 20.0, 6000)
        n = n[np.logical_and.accumulate(self.hadronic(n).mu_B > 0)]
        return n, self.hadronic(n)

    def hadronic_at(self, eps):
        """Hadronic matter at energy densities that it reaches."""
        grid, branch = self._hadronic_branch
        n = np.interp(eps, branch.eps, grid)
        matter = self.hadronic(n)
        newton_step = np.where(eps < branch.eps[-1], (eps - matter.eps) / matter.mu_B, 0)
        return self.hadronic(n + newton_step)

    def quark(self, eps):
        u = self.t * (eps / EPS0) ** self.a
        anomaly = (1 - TRACE_F * u) * np.exp(-u) / 3
        d_anomaly_du = (TRACE_F * u - 1 - TRACE_F) * np.exp(-u) / 3
        return Core(eps, eps * (1 / 3 - anomaly), 1 / 3 - anomaly - self.a * u * d_anomaly_du)

    def blend(self, eps):
        hadronic, quark = self.hadronic_at(eps), self.quark(eps)
        z = (eps - self.eps_bar) / self.Gamma
        tanh = np.where(z > 10, 1.0, np.tanh(z))
        weight, d_weight = (1 + tanh) / 2, (1 - tanh**2) / (2 * self.Gamma)
        gap = quark.pressure - hadronic.pressure
        cs2 = hadronic.cs2 * (1 - weight) + quark.cs2 * weight + gap * d_weight
        return Core(eps, hadronic.pressure * (1 - weight) + quark.pressure * weight, cs2)

    def core(self, rows=1000):
        """The blend from n_t to the end of the EOS, with extra rows where ln P bends most."""
        branch = self._hadronic_branch[1]
        start, end = branch.eps[0], EPS_END
        if branch.eps[-1] < self.eps_bar + 10 * self.Gamma:
            end = min(end, branch.eps[-1])
        crossover = self.eps_bar + self.Gamma * np.linspace(-6, 6, rows // 3)
        extra = np.r_[crossover, start * (1 + np.geomspace(1e-5, 0.3, rows // 4))]
        eps = np.union1d(np.geomspace(start, end, rows), extra[(start < extra) & (extra < end)])
        first = np.argmax(self.blend(eps).cs2 <= 0)
        if first > 0:
            end = brentq(lambda e: self.blend(e).cs2, eps[first - 1], eps[first])
            eps = np.r_[eps[:first], end]
        return self.blend(eps)

    def table(self, join=0.9, rows=1000):
        """The whole EOS, crust included."""
        eps, pressure, _ = self.core(rows)
        n = self.n_t * np.exp(cumulative_simpson(1 / (eps + pressure), x=eps, initial=0))
        return join_crust(Table(eps, pressure, n), join)

    def rejection(self):
        """The first filter that applies before any star is solved, or None."""
        low, high = self.eps_bar - 2 * self.Gamma, self.eps_bar + 2 * self.Gamma
        if low <= EPS0:
            return "crossover_below_saturation"
        if np.isnan(self.n_t):
            return "no_crust_transition"
        if self.P_t <= 0:
            return "negative_transition_pressure"
        reaches_high = self._hadronic_branch[1].eps[-1] > high
        if not reaches_high or self.hadronic_at(np.linspace(low, high, 2000)).pressure.min() <= 0:
            return "negative_hadronic_pressure"
        return None

    def sound_speed_peak(self, highest_eps):
        """(cs2_max, eps_at_cs2_max) over the core up to `highest_eps`."""
        eps = self.core().eps
        eps = np.r_[eps[eps < highest_eps], highest_eps]
        best = np.argmax(self.blend(eps).cs2)
        zoom = self.blend(np.linspace(eps[max(best - 1, 0)], eps[min(best + 1, len(eps) - 1)], 401))
        return zoom.cs2.max(), zoom.eps[zoom.cs2.argmax()]


def nicer_log_likelihood(family):
    """The sum over pulsars of each bivariate normal's maximum along the stable curve."""
    curves = [
        CubicSpline(np.log([star.P_c for star in branch]), [(star.M, star.R) for star in branch])
        for branch in family.branches
    ]
    total = 0.0
    for mass, mass_sd, radius, radius_sd, rho in PULSARS:
        lowest = np.inf
        for curve in curves:
            points = curve(np.linspace(curve.x[0], curve.x[-1], 20_000))
            u, v = ((points - [mass, radius]) / [mass_sd, radius_sd]).T
            lowest = min(lowest, np.min(u * u - 2 * rho * u * v + v * v) / (1 - rho**2))
        total -= lowest / 2 + np.log(2 * np.pi * mass_sd * radius_sd * np.sqrt(1 - rho**2))
    return total


def evaluate(theta, join=0.9, masses=(1.4, 2.0)):
    """The status and quantities of one EOS; a quantity that has no value is left out."""
    model = Crossover(*theta)
    if status := model.rejection():
        return {"status": status}
    family = Family(model.table(join))
    top = family.heaviest
    cs2_max, eps_at_cs2_max = model.sound_speed_peak(top.eps_c)
    result = {
        "status": "acausal" if cs2_max > 1 else "too_light" if top.M < 1.97 else "ok",
        "n_t": model.n_t,
        "P_t": model.P_t,
        "M_TOV": top.M,
        "R_TOV": top.R,
        "eps_c_TOV": top.eps_c,
        "cs2_max": cs2_max,
        "eps_at_cs2_max": eps_at_cs2_max,
        "ends_before_maximum": family.ends_before_maximum,
        "lnL_nicer": nicer_log_likelihood(family),
    }
    for mass in masses:
        if star := family.at_mass(mass):
            result[f"R_{mass}"] = star.R
            result[f"Lambda_{mass}"] = star.Lambda
            result[f"eps_c_{mass}"] = star.eps_c
            result[f"cs2_c_{mass}"] = float(model.blend(star.eps_c).cs2)
    return result
