"""The solver against closed solutions of the TOV equations, in G = c = 1 and km."""

import numpy as np
import pytest

from nsmpi import Filters, Solver
from nsmpi.eos.barotrope_table import BarotropeTable
from nsmpi.models import TableModel
from support.plain_stars import KM_PER_SOLAR_MASS, PER_KM2

ACCURACY = pytest.mark.parametrize(("accuracy", "rtol"), [("default", 3e-4), ("fine", 1e-5)])


def solve(eps, pressure, surface, accuracy):
    table = BarotropeTable(eps / PER_KM2, pressure / PER_KM2, surface=surface)
    return Solver(TableModel([table]), accuracy, filters=Filters.none()).solve([0])


def uniform_star(accuracy, eps=400 * PER_KM2):
    pressure = eps * np.geomspace(1e-12, 3, 2000)
    return eps, solve(
        eps + 1e-8 * pressure + eps * np.linspace(0, 1e-9, 2000), pressure, "self_bound", accuracy
    )


@ACCURACY
def test_uniform_density(accuracy, rtol):
    eps, batch = uniform_star(accuracy)
    masses = np.array([0.6, 1.4, 2.4, 3.4])
    M = masses * KM_PER_SOLAR_MASS
    R = (3 * M / (4 * np.pi * eps)) ** (1 / 3)
    root = np.sqrt(1 - 2 * M / R)
    np.testing.assert_allclose(batch.at_mass("R", masses)[0], R, rtol=rtol)
    central = eps * (1 - root) / (3 * root - 1) / PER_KM2
    np.testing.assert_allclose(batch.at_mass("P_c", masses)[0], central, rtol=3 * rtol)


def test_a_light_uniform_star_tends_to_newtons_love_number():
    _, batch = uniform_star("fine", eps=20 * PER_KM2)
    masses = np.array([2.0, 3.0, 4.0, 5.0])
    R = batch.at_mass("R", masses)[0]
    C = masses * KM_PER_SOLAR_MASS / R
    k2 = 1.5 * batch.at_mass("Lambda", masses)[0] * C**5
    assert np.polyfit(C, k2, 3)[-1] == pytest.approx(3 / 4, rel=2e-3)


@ACCURACY
def test_buchdahl(accuracy, rtol):
    scale = 150 * PER_KM2  # eps = 12 sqrt(scale P) - 5 P
    pressure = scale * np.geomspace(1e-20, 1.0, 12_000)
    batch = solve(12 * np.sqrt(scale * pressure) - 5 * pressure, pressure, "own", accuracy)
    C = np.array([0.09, 0.11, 0.13, 0.15])
    R = (1 - C) * np.sqrt(np.pi / (288 * scale * (1 - 2 * C)))
    masses = C * R / KM_PER_SOLAR_MASS
    np.testing.assert_allclose(batch.at_mass("R", masses)[0], R, rtol=rtol)
    np.testing.assert_allclose(
        batch.at_mass("P_c", masses)[0] * PER_KM2, 36 * scale * C**2, rtol=5 * rtol
    )


@ACCURACY
def test_tolman_vii(accuracy, rtol):
    R, C = 11.0, 0.2
    central = 15 * C / (8 * np.pi * R**2)

    def interior(x):
        """eps and P at x = (r / R)^2."""
        metric = 1 - C * x * (5 - 3 * x)
        w = np.log(x - 5 / 6 + np.sqrt(metric / (3 * C)))
        w_surface = np.log(1 / 6 + np.sqrt((1 - 2 * C) / (3 * C)))
        phi = (w_surface - w) / 2 + np.arctan(np.sqrt(C / (3 * (1 - 2 * C))))
        pressure = np.sqrt(3 * C * metric) * np.tan(phi) - C / 2 * (5 - 3 * x)
        return central * (1 - x), pressure / (4 * np.pi * R**2)

    # Negative x continues the EOS above this star's centre.
    batch = solve(*interior(1 - np.geomspace(1e-6, 1.6, 12_000)), "own", accuracy)
    mass = C * R / KM_PER_SOLAR_MASS
    profile = batch.profile(mass, 12)
    x = (profile.radius[0] / R) ** 2
    assert profile.radius[0, -1] == pytest.approx(R, rel=rtol)
    np.testing.assert_allclose(profile.mass[0], mass * x**1.5 * (2.5 - 1.5 * x), atol=5 * rtol)
    np.testing.assert_allclose(profile.eps[0] * PER_KM2 / central, 1 - x, atol=5 * rtol)
