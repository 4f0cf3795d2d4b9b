"""A grid gives the likelihood that it tabulates; what is neither grid nor sample is refused."""

import numpy as np
import pytest
from scipy.signal import lfilter

import nsmpi
from nsmpi.constraints.mass_radius import MassRadiusNormal, MassRadiusSamples
from nsmpi.constraints.point_patterns import find_lattice, is_outline
from nsmpi.errors import InputError
from support.mock_samples import pulsar_samples
from support.plain_likelihoods import bivariate_normal
from support.table_files import polytrope

STARS = nsmpi.star(eps=polytrope().eps, pressure=polytrope().pressure)
SHAPE = {"mass": (1.5, 0.12), "radius": (STARS["R_1.4"] + 0.7, 0.6), "correlation": 0.6}
NORMAL = bivariate_normal(*SHAPE.values())
TRUTH = MassRadiusNormal(name="truth", **SHAPE).log_likelihood(STARS.batch)[0]
MASSES, RADII = np.linspace(0, 2.2, 45), np.linspace(5, 18, 53)


def grid(masses=MASSES, radii=RADII):
    points = np.stack(np.meshgrid(masses, radii), axis=-1).reshape(-1, 2)
    return *points.T, NORMAL.logpdf(points)


M, R, LOG = grid()


def load(folder, header, *columns, **keys):
    np.savetxt(folder / "a.txt", np.column_stack(columns), "%.7g", header=header)
    return MassRadiusSamples(name="x", file="a.txt", **keys).load(folder)


def assert_truth(constraint):
    assert constraint.log_likelihood(STARS.batch)[0] == pytest.approx(TRUTH, abs=0.01)


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Normed_Likelihood", 1e-30 * np.exp(LOG)),
        ("P(M,R)", np.exp(LOG)),
        ("weight", np.exp(LOG)),
        ("ln(L)", LOG + 4000),
        ("log_posterior", np.where(LOG < -30, -np.inf, LOG)),
        ("log10(prob)", LOG / np.log(10)),
        ("-lnL", 700 - LOG),
        ("-2lnL", -2 * LOG),
        ("Delta_chi^2", -2 * (LOG - LOG.max())),
    ],
)
def test_a_grid_in_each_scale(tmp_path, heading, values):
    assert_truth(load(tmp_path, f"R M {heading}", R, M, values))


def test_a_grid_that_is_uneven_shuffled_and_partly_left_out(tmp_path):
    rows = np.column_stack(grid(np.geomspace(0.5, 2.5, 60), np.geomspace(6, 20, 70)))
    rows = np.random.default_rng(0).permutation(rows[rows[:, 2] > -12])
    found = load(tmp_path, "", *rows.T, columns=["M", "R", "log_likelihood"])
    assert_truth(found)
    assert "have no value, and count as 0" in found.notes[0]
    cells = np.exp(rows[:, 2]) * rows[:, 0] * rows[:, 1]
    assert_truth(load(tmp_path, "M R weight", *rows.T[:2], cells))


def test_a_matrix_with_its_axes(tmp_path):
    values = np.exp(LOG).reshape(len(RADII), len(MASSES))
    for matrix in (values, values.T):
        np.savez(tmp_path / "a.npz", mass=MASSES, radius=RADII, density=matrix)
        assert_truth(MassRadiusSamples(name="x", file="a.npz").load(tmp_path))
    np.savez(tmp_path / "a.npz", mass=MASSES, radius=RADII[:45], density=values[:45])
    with pytest.raises(InputError, match="square matrix"):
        MassRadiusSamples(name="x", file="a.npz").load(tmp_path)


def test_a_grid_that_ends_abruptly_keeps_its_edges(tmp_path):
    mass, radius, _ = grid(np.linspace(0.8, 1.7, 10), np.linspace(8, 16, 9))
    found = load(tmp_path, "M R likelihood", mass, radius, np.ones_like(mass))
    assert found.log_likelihood(STARS.batch)[0] == pytest.approx(-np.log(8), abs=0.015)
    density = found.mass_radius_density(np.array([0.81, 1.69, 1.71]), np.array([15.9, 16.1]))
    np.testing.assert_allclose(7.2 * density, [[1, 0], [1, 0], [0, 0]], atol=0.002)


SCAN = np.random.default_rng(1).uniform([1, 9], [2, 15], (2000, 2))
DRAWS = pulsar_samples(2000)
ANGLES = np.linspace(0, 2 * np.pi, 300)


def ring(size=1.0, angles=ANGLES):
    bent = np.cos(angles) + 0.6 * np.sin(angles) ** 2
    return np.column_stack([1.5 + 0.2 * size * np.sin(angles), 12 + size * bent])


@pytest.mark.parametrize(
    ("header", "columns", "keys", "message"),
    [
        ("M R", (M, R), {}, "grid, not samples, and no column of values"),
        ("M R z", (M, R, LOG), {}, r"grid, not samples.*\{likelihood = 3\}"),
        ("M R lnL chi2", (M, R, LOG, LOG), {}, "one column must give its values"),
        ("", (M, R, LOG), {"columns": ["M", "R", "skip"]}, "grid, not samples"),
        ("", (R, M, LOG), {}, r'look like a grid.*\["R", "M", "likelihood"\]'),
        ("M R likelihood", (M, R, LOG), {}, "is negative; for a logarithm"),
        ("M R likelihood", (M, R, 90 - 2 * LOG), {}, "if it is a chi2"),
        ("M R likelihood", (M, R, 4000 + LOG), {}, "if it is a chi2"),
        ("", (np.exp(SCAN[:, 0]), -2 * SCAN[:, 0], *DRAWS.T), {}, "one may be a weight"),
        ("M R lnL", (M, R, 1000 * LOG), {}, "too coarse"),
        ("M R lnL", (np.r_[M, 1.5], np.r_[R, 12], np.r_[LOG, 5]), {}, "has two values"),
        ("M R lnL", (*SCAN.T, NORMAL.logpdf(SCAN) / 100), {}, "may be a log weight"),
        ("M R lnL", (*DRAWS.T, 20 * NORMAL.logpdf(DRAWS)), {}, "may be a log weight"),
        ("M R z", (*DRAWS.T, np.r_[-1e-20, np.nan, SCAN[2:, 0]]), {}, "may be a weight"),
        ("", (*DRAWS.T, SCAN[:, 0]), {"columns": ["M", "R", "likelihood"]}, "form none"),
        ("R_1s M_1s R_2s M_2s", (*ring().T[::-1], *ring(2).T[::-1]), {}, "outline"),
    ],
)
def test_no_information_is_dropped(tmp_path, header, columns, keys, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, header, *columns, **keys)


def test_outlines_are_told_from_samples():
    rng = np.random.default_rng(2)
    for _ in range(5):
        levels = np.vstack([ring(size) for size in (1, 1.5, 2)])
        traced = ring() + rng.normal(0, [0.003, 0.02], (300, 2))
        corners = ring(angles=np.linspace(0, 2 * np.pi, 25))
        for points in (levels, rng.permutation(levels), rng.permutation(traced), corners):
            assert is_outline(points)

        draws = rng.normal(size=(5000, 2))
        chain = lfilter([1], [1, -0.995], draws, axis=0).repeat(rng.integers(1, 4, 5000), axis=0)
        banana = draws * [1, 0.15] + np.outer(draws[:, 0] ** 2, [0, 1])
        two_peaks = draws + 12 * (rng.random((5000, 1)) < 0.5)
        by_mass = draws[np.argsort(draws[:, 0])]
        one_rounded = np.column_stack([draws[:, 0].round(1), draws[:, 1]])
        distinct = np.unique(draws.round(2), axis=0)
        for points in (
            *(draws[:100], chain, banana, two_peaks, by_mass),
            *(one_rounded, draws.round(1), distinct),
        ):
            assert not is_outline(points)
            assert find_lattice(points) is None
