"""Each kind of prior against SciPy or an exact result."""

import math
import pickle

import numpy as np
import pytest
from scipy import integrate, stats

from nsmpi.study import Priors

NAMES = ["x", "y", "z"]
MEAN, SD = np.array([1.0, -20.0, 300.0]), np.array([0.5, 4.0, 30.0])
CORRELATION = np.array([[1, 0.8, -0.3], [0.8, 1, 0.1], [-0.3, 0.1, 1]])
NORMAL = stats.multivariate_normal(MEAN, CORRELATION * np.outer(SD, SD))
STATED = {"parameters": NAMES, "mean": MEAN, "sd": SD, "correlation": CORRELATION}
CUTS = [
    {},
    {"y": [-18, np.inf]},
    {"x": [0.8, 1.9], "z": [-np.inf, 290]},
    {"x": [0.8, 1.9], "y": [-21, -10], "z": [0, np.inf]},
]


def cube(count, dimension, seed=0):
    return np.random.default_rng(seed).random((count, dimension))


def write_samples(path, names, values):
    np.savetxt(path, values, delimiter=",", header=",".join(names), comments="")
    return str(path)


def banana(generator, count):
    x, noise = generator.standard_normal((2, count))
    return np.column_stack([x, x**2 + 0.5 * noise])


@pytest.fixture(scope="module")
def banana_file(tmp_path_factory):
    points = banana(np.random.default_rng(0), 5000)
    return write_samples(tmp_path_factory.mktemp("samples") / "banana.csv", "xy", points)


@pytest.fixture(scope="module")
def every_kind(banana_file):
    cut = {"x": [-3, 3], "y": [-2, np.inf]}
    tables = [
        *({"block": STATED | {"cut": cut}} for cut in CUTS),
        {"v": {"normal": [0, 2], "cut": [-1, 9], "size": 4, "ordered": True}},
        {"v": {"scipy": "gamma", "a": 2, "size": 3, "ordered": "decreasing"}},
        {"v": {"scipy": "t", "df": 3, "cut": [4, 50], "size": 2}},
        {"block": {"parameters": ["x", "y"], "file": banana_file}},
        {"block": {"parameters": ["x", "y"], "file": banana_file, "cut": cut}},
    ]
    others = {"first": {"log_uniform": [1, 9]}, "fixed": 7}
    return [Priors.from_tables(others | table | {"last": {"uniform": [0, 3]}}) for table in tables]


@pytest.fixture(params=range(9))
def priors(every_kind, request):
    return every_kind[request.param]


def test_to_unit_inverts_the_transform(priors):
    unit = cube(500, len(priors.free))
    unit[:50] = 10 ** (-5 * unit[:50])
    np.testing.assert_allclose(priors.to_unit(priors.transform(unit)), unit, atol=1e-8)


def test_the_density_is_the_inverse_of_the_transforms_jacobian(priors):
    """So it is normalised, and is the density of what the sampler draws."""
    count, step = len(priors.free), 1e-6
    unit, free = 0.01 + 0.98 * cube(40, count), [priors.names.index(x) for x in priors.free]
    shifts = step * np.eye(count)
    slopes = [priors.transform(unit + x) - priors.transform(unit - x) for x in shifts]
    _, log_volume = np.linalg.slogdet(np.stack(slopes, axis=1)[..., free] / (2 * step))
    np.testing.assert_allclose(priors.log_density(priors.transform(unit)), -log_volume, atol=1e-5)


def test_marginals_describe_the_draws(priors):
    theta, levels = priors.transform(cube(20_000, len(priors.free))), np.array([0.02, 0.4, 0.9])
    for name in priors.free:
        marginal, values = priors[name], theta[:, priors.names.index(name)]
        assert stats.kstest(values, marginal.cdf).pvalue > 1e-4
        x = marginal.quantile(levels)
        np.testing.assert_allclose(marginal.cdf(x), levels, atol=1e-10)
        slope = (marginal.cdf(x + 1e-5) - marginal.cdf(x - 1e-5)) / 2e-5
        np.testing.assert_allclose(marginal.pdf(x), slope, rtol=1e-5)
        low, high = marginal.bounds
        np.testing.assert_allclose(marginal.cdf([low - 1, high + 1]), [0, 1], atol=1e-14)
        assert not marginal.pdf([low - 1, high + 1]).any()


def test_a_row_does_not_depend_on_its_batch(priors):
    unit = cube(37, len(priors.free))
    singly = np.concatenate([priors.transform(row[None]) for row in unit])
    assert np.array_equal(pickle.loads(pickle.dumps(priors)).transform(unit), singly)
    assert priors.transform(unit[:0]).shape == (0, len(priors))


def test_the_corners_of_the_cube_give_finite_values_inside_the_bounds(priors):
    ends = [1e-300, 1e-17, 0.5, 1 - 2**-53]
    theta = priors.transform(np.random.default_rng(0).choice(ends, (300, len(priors.free))))
    for name in set(priors.free) - {"first", "last"}:
        values, (low, high) = theta[:, priors.names.index(name)], priors[name].bounds
        assert np.all((low < values) & (values < high))


def test_tables_state_the_same_prior(priors):
    again, unit = Priors.from_tables(priors.tables()), cube(5, len(priors.free))
    assert again == priors
    assert np.array_equal(again.transform(unit), priors.transform(unit))


@pytest.mark.parametrize(
    "table",
    [
        STATED,
        {"parameters": NAMES, "mean": MEAN, "covariance": NORMAL.cov},
        {"parameters": NAMES, "scipy": NORMAL},
    ],
)
def test_multivariate_normal_matches_scipy(table):
    priors = Priors.from_tables({"block": table})
    points = NORMAL.rvs((2, 50), random_state=0)
    np.testing.assert_allclose(priors.log_density(points), NORMAL.logpdf(points), atol=1e-10)


@pytest.mark.parametrize("cut", CUTS[1:])
def test_a_cut_normal_is_what_rejection_leaves(cut):
    priors = Priors.from_tables({"block": STATED | {"cut": cut}})
    low, high = np.array([cut.get(name, [-np.inf, np.inf]) for name in NAMES]).T
    points = NORMAL.rvs(400_000, random_state=0)
    inside = ((low < points) & (points < high)).all(axis=1)
    ratio = np.exp(NORMAL.logpdf(points[inside]) - priors.log_density(points[inside]))
    np.testing.assert_allclose(ratio, inside.mean(), atol=4 * math.sqrt(0.25 / len(points)))
    assert np.all(priors.log_density(points[~inside]) == -np.inf)
    for name, values in zip(NAMES, points[inside].T, strict=True):
        assert stats.kstest(values, priors[name].cdf).pvalue > 1e-3


@pytest.mark.parametrize("seed", range(4))
def test_two_cuts_are_normalised_exactly(seed):
    generator = np.random.default_rng(seed)
    correlation, ends = generator.uniform(-0.99, 0.99), np.sort(generator.normal(size=(2, 2)))
    ends[0] = np.sort([0, ends[0, 1]])  # Owen's formula divides by the ends
    table = {"mean": [0, 0], "sd": [1, 1], "correlation": correlation}
    priors = Priors.from_tables({"v": table | {"cut": {"v_1": ends[0], "v_2": ends[1]}}})
    nodes, weights = np.polynomial.legendre.leggauss(80)
    half = np.diff(ends)[:, 0] / 2
    grid = np.stack(np.meshgrid(*(ends.mean(axis=1) + np.outer(nodes, half)).T), axis=-1)
    assert weights @ np.exp(priors.log_density(grid)) @ weights * half.prod() == pytest.approx(
        1, abs=1e-9
    )


def test_ordered_parameters_are_sorted_draws():
    priors = Priors.from_tables({"v": {"log_uniform": [1, 50], "size": 4, "ordered": "decreasing"}})
    base = stats.loguniform(1, 50)
    expected = -np.sort(-base.rvs((20_000, 4), random_state=0))
    theta = priors.transform(cube(20_000, 4, seed=1))
    assert np.all(np.diff(theta) < 0)
    for ours, theirs in zip(np.diff(theta).T, np.diff(expected).T, strict=True):
        assert stats.ks_2samp(ours, theirs).pvalue > 1e-3
    exact = math.log(24) + base.logpdf(expected).sum(axis=1)
    np.testing.assert_allclose(priors.log_density(expected), exact, atol=1e-10)
    assert np.all(priors.log_density(expected[:, [0, 2, 1, 3]]) == -np.inf)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({"scipy": "gamma", "a": 2, "scale": 50}, stats.gamma(2, scale=50)),
        ({"scipy": "norm", "cut": [10, 12]}, stats.truncnorm(10, 12)),
        ({"scipy": "expon", "scale": 2, "cut": [-5, 3]}, stats.truncexpon(1.5, scale=2)),
        (stats.beta(2, 5, 10, scale=3), stats.beta(a=2, b=5, loc=10, scale=3)),
        ({"scipy": stats.norm(1, 2), "cut": [1, np.inf]}, stats.halfnorm(1, 2)),
    ],
)
def test_scipy_priors(table, expected):
    priors, unit = Priors.from_tables({"x": table}), cube(100, 1)
    theta = priors.transform(unit)
    np.testing.assert_allclose(theta, expected.ppf(unit), rtol=1e-9)
    np.testing.assert_allclose(priors.log_density(theta), expected.logpdf(theta[:, 0]), atol=1e-9)
    assert priors["x"].bounds == expected.support()


def test_samples_keep_a_curved_correlation(banana_file):
    priors = Priors.from_tables({"block": {"parameters": ["x", "y"], "file": banana_file}})
    fresh = banana(np.random.default_rng(1), 20_000)
    x, y = fresh.T
    exact = stats.norm.logpdf(x) + stats.norm.logpdf(y, x**2, 0.5)
    # The best single normal is 1.1 nats away.
    assert 0 < np.mean(exact - priors.log_density(fresh)) < 0.05


def test_samples_keep_two_modes_apart(tmp_path):
    generator = np.random.default_rng(0)
    points = generator.standard_normal((4000, 4))
    points[:1000, 2] += 30
    file = write_samples(tmp_path / "modes.csv", "abcd", points)
    priors = Priors.from_tables({"block": {"parameters": [*"abcd"], "file": file}})
    np.testing.assert_allclose(priors["c"].cdf([5, 25]), 0.75, atol=1e-4)
    unit = cube(1000, 4)
    np.testing.assert_allclose(priors.to_unit(priors.transform(unit)), unit, atol=1e-9)


@pytest.mark.parametrize("header", ["weight", "log_weight"])
def test_weights_count(tmp_path, header):
    x = np.random.default_rng(0).uniform(-6, 8, 30_000)
    weights = stats.norm.logpdf(x, 1, 1.2) if "log" in header else stats.norm.pdf(x, 1, 1.2)
    file = write_samples(tmp_path / "weighted.csv", ["W", header], np.column_stack([x, weights]))
    marginal, grid = Priors.from_tables({"w": {"file": file}})["w"], np.linspace(-3, 5, 50)
    np.testing.assert_allclose(marginal.cdf(grid), stats.norm.cdf(grid, 1, 1.2), atol=0.015)


@pytest.mark.parametrize(
    ("expected", "cut"),
    [
        (stats.uniform(30, 60), [30, 90]),
        (stats.halfnorm(), [0, np.inf]),
        (stats.weibull_max(1, loc=2), [-np.inf, 2]),
    ],
)
def test_samples_that_pile_up_at_an_edge_neither_leak_nor_dip(tmp_path, expected, cut):
    np.savetxt(tmp_path / "x.txt", expected.rvs(10_000, random_state=0))
    marginal = Priors.from_tables({"x": {"file": str(tmp_path / "x.txt"), "cut": cut}})["x"]
    levels = np.linspace(0.01, 0.99, 99)
    np.testing.assert_allclose(marginal.cdf(expected.ppf(levels)), levels, atol=0.02)
    assert integrate.quad(marginal.pdf, *cut)[0] == pytest.approx(1, abs=1e-6)


def test_where_a_new_prior_reaches_beyond_an_old_one():
    free = {"uniform": [0, 1], "size": 3}
    plain, rising, falling = (
        Priors.from_tables({"v": free | {"ordered": x}}) for x in (False, True, "decreasing")
    )
    apart = Priors.from_tables({f"v_{i + 1}": {"uniform": [i / 3, (i + 1) / 3]} for i in range(3)})
    assert rising.beyond(plain) is rising.beyond(rising) is apart.beyond(rising) is None
    assert "allows v_1 above v_2" in plain.beyond(rising)
    assert "allows v_1 above v_2" in falling.beyond(rising)
    assert "v_1 (0 to 1) reaches" in rising.beyond(apart)
