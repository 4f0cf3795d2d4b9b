"""The plain implementation that checks the kernels is itself checked here."""

import csv
from pathlib import Path

import numpy as np
import pytest

from support import plain_crossover
from support.plain_stars import KM_PER_SOLAR_MASS, PER_KM2, Table, solve_star

with (Path(__file__).parents[1] / "reference" / "cases.csv").open() as file:
    ONE_CASE_A_GROUP = {row["group"]: row for row in csv.DictReader(file)}


def uniform_star(central_pressure):
    table = Table(np.array([500.0, 500.0 + 1e-7]), np.array([1e-12, 1e3]), np.array([0.5, 0.5]))
    return solve_star(table, central_pressure)


def test_uniform_density_gives_schwarzschilds_interior():
    star = uniform_star(100.0)
    compactness = (1 - ((500 + 100) / (500 + 3 * 100)) ** 2) / 2
    radius = np.sqrt(3 * compactness / (4 * np.pi * 500 * PER_KM2))
    np.testing.assert_allclose(
        [star.R, star.M], [radius, compactness * radius / KM_PER_SOLAR_MASS], rtol=1e-6
    )
    angle = np.arcsin(np.sqrt(2 * compactness))
    proper_over_flat_volume = 0.75 * (2 * angle - np.sin(2 * angle)) / np.sin(angle) ** 3
    assert star.M_baryon / star.M == pytest.approx(0.5 * 939 / 500 * proper_over_flat_volume)


def test_a_light_uniform_star_is_newtonian():
    star = uniform_star(0.5)
    assert star.k2 == pytest.approx(0.75, rel=0.02)
    assert star.moment_of_inertia == pytest.approx(0.4 * star.M * star.R**2, rel=0.003)


@pytest.mark.slow
@pytest.mark.parametrize("group", ONE_CASE_A_GROUP)
def test_plain_crossover_gives_the_reference_values(group):
    case = ONE_CASE_A_GROUP[group]
    result = plain_crossover.evaluate([float(case[name]) for name in plain_crossover.PARAMETERS])
    assert result["status"] == case["status"]
    if case["status"] == "ok":
        tolerances = {
            "n_t": 1e-6,
            "M_TOV": 4e-5,
            "R_1.4": 5e-5,
            "Lambda_1.4": 3e-4,
            "cs2_max": 1e-3,
        }
        for name, tolerance in tolerances.items():
            assert result[name] == pytest.approx(float(case[name]), rel=tolerance), name
        assert result["lnL_nicer"] == pytest.approx(float(case["lnL_nicer"]), abs=3e-3)
