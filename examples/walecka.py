"""The nonlinear Walecka model of nucleons, sigma, omega and rho, in powers of 1/fm.

S = g_sigma sigma lowers the nucleon's mass, and costs U = S^2 / (2 C_sigma) + k3 S^3 + k4 S^4.
Each C is (g / m)^2 of its meson, and the rho vertex is g_rho tau_3 / 2.
"""

from math import asinh, cbrt, hypot, pi, sqrt
from typing import NamedTuple

import numpy as np
from scipy.optimize import root

HBAR_C = 197.3269804  # MeV fm
LEPTON_MASSES = (0.51099895 / HBAR_C, 105.6583755 / HBAR_C)


class Couplings(NamedTuple):
    mass: float
    C_sigma: float
    C_omega: float
    C_rho: float
    k3: float
    k4: float


def fermi_momentum(n: float) -> float:
    return cbrt(3 * pi**2 * n)


def scalar_density(k: float, m: float) -> float:
    return m * (k * hypot(k, m) - m**2 * asinh(k / m)) / (2 * pi**2)


def kinetic_energy(k: float, m: float) -> float:
    return (hypot(k, m) * k**3 / pi**2 + m * scalar_density(k, m)) / 4


def lepton_momenta(mu_e: float) -> list[float]:
    return [sqrt(max(mu_e**2 - m**2, 0)) for m in LEPTON_MASSES]


def fit_couplings(
    mass: float, n0: float, E0: float, K0: float, m_star: float, Esym0: float
) -> Couplings:
    """From the saturation point of symmetric matter; m_star is a fraction of the mass."""
    k, m, S = fermi_momentum(n0 / 2), m_star * mass, (1 - m_star) * mass
    E_F, n_s = hypot(k, m), 2 * scalar_density(k, m)
    C_omega = (mass + E0 - E_F) / n0
    C_rho = 8 * (Esym0 - k**2 / (6 * E_F)) / n0
    # The binding energy fixes U, the field equation U', and the incompressibility U''.
    U = n0 * (mass + E0) - 2 * kinetic_energy(k, m) - C_omega * n0**2 / 2
    attraction = C_omega + k**2 / (3 * n0 * E_F) - K0 / (9 * n0)
    curvature = (m / E_F) ** 2 / attraction - 3 * (n_s / m - n0 / E_F)
    terms = np.linalg.solve([[1, 1, 1], [2, 3, 4], [2, 6, 12]], [U, n_s * S, curvature * S**2])
    k2, k3, k4 = (terms / S ** np.arange(2, 5)).tolist()
    return Couplings(mass, 1 / (2 * k2), C_omega, C_rho, k3, k4)


def beta_equilibrium(c: Couplings, n: float, guess: list[float]) -> list[float] | None:
    """S and the electrons' chemical potential at a baryon density; None if there is no root."""

    def residuals(unknowns: np.ndarray) -> tuple[float, float]:
        S, mu_e = unknowns.tolist()
        n_p, m = proton_density(mu_e), c.mass - S
        k_n, k_p = fermi_momentum(n - n_p), fermi_momentum(n_p)
        force = S / c.C_sigma + 3 * c.k3 * S**2 + 4 * c.k4 * S**3
        return (
            force - scalar_density(k_n, m) - scalar_density(k_p, m),
            hypot(k_n, m) - hypot(k_p, m) + c.C_rho * (n - 2 * n_p) / 2 - mu_e,
        )

    found = root(residuals, guess)
    solved = abs(found.fun).max() < 1e-7 and 0 < found.x[0] < c.mass
    return found.x.tolist() if solved else None


def proton_density(mu_e: float) -> float:
    """That of the leptons, since the matter is neutral."""
    k_e, k_mu = lepton_momenta(mu_e)
    return (k_e**3 + k_mu**3) / (3 * pi**2)


def energy_and_pressure(c: Couplings, n: float, S: float, mu_e: float) -> tuple[float, float]:
    n_p, m = proton_density(mu_e), c.mass - S
    k_n, k_p, excess = fermi_momentum(n - n_p), fermi_momentum(n_p), n - 2 * n_p
    leptons = sum(map(kinetic_energy, lepton_momenta(mu_e), LEPTON_MASSES))
    fields = S**2 / (2 * c.C_sigma) + c.k3 * S**3 + c.k4 * S**4
    fields += c.C_omega * n**2 / 2 + c.C_rho * excess**2 / 8
    eps = kinetic_energy(k_n, m) + kinetic_energy(k_p, m) + leptons + fields
    mu_n = hypot(k_n, m) + c.C_omega * n + c.C_rho * excess / 4
    return eps, mu_n * n - eps
