"""Likelihoods along hand-drawn curves, twins and triplets among them, against brute force."""

import numpy as np
import pytest
from scipy import stats

from nsmpi.constraints.mass_radius import MassRadiusNormal, MassRadiusSamples, PulsarMass
from nsmpi.constraints.merger import Merger, TidalInterval
from nsmpi.constraints.quantity import Radius
from support import plain_likelihoods as plain
from support.drawn_curves import SHAPES, DrawnBatch, stars
from support.mock_samples import (
    CHIRP_MASS,
    MERGER_HEADER,
    like_gw170817,
    merger_samples,
    pulsar_samples,
)

BATCH = DrawnBatch([*SHAPES, []])
NORMALS = [
    ((1.4, 0.125), (11.71, 0.855), 0.878),
    ((2.07, 0.07), (12.5, 1.1), 0.27),
    ((1.35, 0.05), (11.5, 0.2), -0.3),  # on the twins' second branch
    ((1.4, 0.002), (12.3, 0.05), 0.0),  # far narrower than a chord
    ((1.04, 0.04), (12.6, 0.32), 0.09),  # across the prior's lower end
]

EACH_PRIOR = pytest.mark.parametrize("prior", ["flat", "up_to_M_TOV"])


def for_each_curve(formula, batch=BATCH):
    return [formula(batch.branches(row)) for row in range(len(batch))]


def loaded(kind, folder, values, header="", **keys):
    np.savetxt(folder / "samples.txt", values, header=header)
    return kind(name="x", file="samples.txt", **keys).load(folder)


@EACH_PRIOR
@pytest.mark.parametrize(("mass", "radius", "correlation"), NORMALS)
def test_bivariate_normal(mass, radius, correlation, prior):
    keys = {"name": "x", "mass": mass, "radius": radius, "correlation": correlation}
    density = plain.bivariate_normal(mass, radius, correlation).logpdf
    np.testing.assert_allclose(
        MassRadiusNormal(**keys, method="maximise").log_likelihood(BATCH),
        for_each_curve(lambda branches: plain.maximised(density, branches)),
        atol=2e-3,
    )
    np.testing.assert_allclose(
        MassRadiusNormal(**keys, lowest_mass=1.0, mass_prior=prior).log_likelihood(BATCH),
        for_each_curve(lambda b: plain.marginalised(density, b, points=40_001, mass_prior=prior)),
        atol=2e-3,
    )


@EACH_PRIOR
@pytest.mark.parametrize("mass", [(2.01, 0.04), (1.4, 0.1), (1.908, 0.016)])
def test_pulsar_mass(mass, prior):
    def formula(branches):
        density = stats.norm(*mass).logpdf
        return plain.marginalised(lambda x: density(x[:, 0]), branches, mass_prior=prior)

    found = PulsarMass(name="x", mass=mass, mass_prior=prior).log_likelihood(BATCH)
    np.testing.assert_allclose(found, for_each_curve(formula), atol=1e-3)


def test_by_default_a_pulsar_mass_is_the_chance_that_m_tov_is_above_it():
    heaviest = [max(branch[1] for branch in shape) for shape in SHAPES]
    found = PulsarMass(name="x", mass=(2.01, 0.04)).log_likelihood(DrawnBatch(SHAPES))
    np.testing.assert_allclose(found, stats.norm(2.01, 0.04).logcdf(heaviest), atol=1e-3)


def test_by_default_a_radius_is_the_limit_of_a_measured_mass():
    known = Radius(name="x", mass=1.4, radius=(11.5, 0.4))
    measured = MassRadiusNormal(name="x", mass=(1.4, 1e-5), radius=(11.5, 0.4))
    found = measured.log_likelihood(BATCH)
    np.testing.assert_allclose(found, known.log_likelihood(BATCH), atol=1e-3)


def test_the_mass_prior_starts_lower_for_a_light_star():
    assert PulsarMass(name="x", mass=(1.4, 0.125)).lowest_mass == 1.0
    assert PulsarMass(name="x", mass=(1.04, 0.04)).lowest_mass == 0.9


def test_a_radius_is_averaged_over_twins():
    def formula(branches):
        radii = stars(branches, 1.4)
        return np.log(stats.norm(11.5, 0.4).pdf(radii).mean()) if radii else -np.inf

    found = Radius(name="x", mass=1.4, radius=(11.5, 0.4)).log_likelihood(BATCH)
    np.testing.assert_allclose(found, for_each_curve(formula), atol=1e-9)


@EACH_PRIOR
@pytest.mark.parametrize(("mass", "radius", "correlation"), NORMALS[:3])
def test_mass_radius_samples(tmp_path, mass, radius, correlation, prior):
    points = pulsar_samples(2000, mass, radius, correlation)
    weights = np.random.default_rng(1).random(len(points))
    rows = np.c_[points, weights]
    found = loaded(MassRadiusSamples, tmp_path, rows, "M R weight", mass_prior=prior)
    density = plain.sample_log_density(points, weights)
    expected = for_each_curve(lambda b: plain.marginalised(density, b, 1.0, 600, prior))
    np.testing.assert_allclose(found.log_likelihood(BATCH), expected, atol=0.02)


def test_a_sample_density_is_normalised_and_its_tails_fall_smoothly(tmp_path):
    source = loaded(MassRadiusSamples, tmp_path, pulsar_samples(3000))
    mass, radius = np.linspace(0.4, 2.4, 201), np.linspace(4, 20, 201)
    assert source.mass_radius_density(mass, radius).sum() * 0.01 * 0.08 == pytest.approx(1, 1e-3)
    far = np.log(source.mass_radius_density(np.array([1.4]), np.arange(15, 40, 0.02))[0])
    assert np.all((np.diff(far) < 0) & (np.diff(far) > -0.5))


def test_a_weighted_file_equals_its_expanded_twin(tmp_path):
    rng = np.random.default_rng(2)
    counts = rng.integers(0, 5, 1500)
    for kind, points, header in (
        (MassRadiusSamples, pulsar_samples(1500), "M R"),
        (Merger, merger_samples(1500, like_gw170817), MERGER_HEADER),
    ):
        weighted = loaded(kind, tmp_path, np.c_[points, counts * 1e-7], f"{header} weight")
        expanded = loaded(kind, tmp_path, rng.permutation(points.repeat(counts, axis=0)), header)
        np.testing.assert_allclose(
            weighted.log_likelihood(BATCH), expanded.log_likelihood(BATCH), atol=1e-6
        )


@pytest.mark.parametrize("prior", ["independent", "common_eos"])
def test_merger_samples(tmp_path, prior):
    samples = merger_samples(1500, like_gw170817)
    found = loaded(Merger, tmp_path, samples, MERGER_HEADER, lambda_prior=prior)
    likelihood = plain.merger_likelihood(samples, prior == "independent")
    ratios = (1 - found.data["layout"][0], 1)
    expected = for_each_curve(lambda b: plain.merger(likelihood, b, CHIRP_MASS, ratios, 600))
    np.testing.assert_allclose(found.log_likelihood(BATCH), expected, atol=0.02)


def test_a_merger_gives_back_its_true_likelihood_even_at_the_edges(tmp_path):
    """A plain kernel density would lose half of it at q = 1 and more at Lambda = 0."""

    def plateau(tilde):  # flat at the edge, so that only the edge can bias it there
        return np.exp(-((tilde / 750) ** 4))

    found = loaded(Merger, tmp_path, merger_samples(30_000, plateau), MERGER_HEADER)
    batch = DrawnBatch([[(0.5, 2.2, radius, radius)] for radius in (7.5, 9, 10.5, 12)])
    truth = for_each_curve(
        lambda b: plain.merger(lambda x: plateau(x[:, 1]), b, CHIRP_MASS, (0.7, 1)), batch
    )
    assert np.ptp(found.log_likelihood(batch) - truth) < 0.15
    at_edge, inside = found.data["likelihood"][[-1, -20], :60].mean(axis=(1, 2))
    assert at_edge == pytest.approx(inside, rel=0.1)


def test_the_frame_and_the_order_of_the_stars_do_not_matter(tmp_path):
    samples = merger_samples(500, like_gw170817)
    source = loaded(Merger, tmp_path, samples, MERGER_HEADER)
    redshifted = (samples * [1.05, 1.05, 1, 1])[:, [1, 0, 3, 2]]
    detector = loaded(
        Merger, tmp_path, redshifted, "mass_1 mass_2 lambda_1 lambda_2", redshift=0.05
    )
    np.testing.assert_allclose(detector.log_likelihood(BATCH), source.log_likelihood(BATCH), 1e-6)


def test_an_uncertain_chirp_mass_is_averaged_over(tmp_path):
    samples = merger_samples(1500, like_gw170817)
    likelihood = plain.merger_likelihood(samples)
    scales = 1 + 0.015 * stats.norm.ppf((np.arange(1500) + 0.5) / 1500)
    samples[:, :2] *= scales[:, None]
    found = loaded(Merger, tmp_path, samples, MERGER_HEADER)
    batch = DrawnBatch([[(0.5, 2.2, 13.5, 13.5)]])
    nodes, shares = np.polynomial.hermite_e.hermegauss(7)
    each = [
        plain.merger(likelihood, batch.branches(0), CHIRP_MASS * (1 + 0.015 * z), (0.6, 1), 100)
        for z in nodes
    ]
    expected = np.log(np.average(np.exp(each), weights=shares))
    assert abs(expected - each[3]) > 0.04
    assert found.log_likelihood(batch)[0] == pytest.approx(expected, abs=0.02)


def test_lambda_tilde_interval():
    found = TidalInterval(
        name="x", chirp_mass=1.186, mass_ratio=(0.73, 1), median=300, interval=(110, 800), level=0.9
    )
    shape = plain.skewed_normal(300, 110, 800, 0.9)
    peak = shape.pdf(np.arange(1000)).max()

    def likelihood(x):
        return (shape.pdf(x[:, 1]) + 0.001 * peak / (1 + (x[:, 1] / 300) ** 2) ** 2) / 0.27

    expected = for_each_curve(lambda b: plain.merger(likelihood, b, 1.186, (0.73, 1), 3000))
    np.testing.assert_allclose(found.log_likelihood(BATCH), expected, atol=0.005)
