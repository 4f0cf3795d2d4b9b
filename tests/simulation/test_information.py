"""The information estimate, against the divergence of two normals."""

import numpy as np
import pytest

from nsmpi.simulation.information import Marginals


@pytest.mark.parametrize(("mean", "sd"), [(0, 0.7), (0.5, 0.3), (-1, 0.2)])
def test_gain_of_a_normal_measurement(mean, sd):
    draws = np.random.default_rng(1).standard_normal((200_000, 2))
    marginals = Marginals(draws, np.ones(len(draws)))
    weights = np.exp(0.5 * draws[:, 0] ** 2 - 0.5 * ((draws[:, 0] - mean) / sd) ** 2)
    measured, unmeasured = marginals.gain(marginals.cells(draws), weights)
    expected = (0.5 * (mean**2 + sd**2 - 1) - np.log(sd)) / np.log(2)
    assert measured == pytest.approx(expected, rel=0.015)
    assert abs(unmeasured) < 1e-3


def test_short_sticky_chains_gain_nothing_on_average():
    """A plain histogram of these 400 distinct draws would show 0.11 bits."""
    generator = np.random.default_rng(2)
    marginals = Marginals(generator.random((50_000, 100)), np.ones(50_000))
    chain = np.repeat(generator.random((400, 100)), 10, axis=0)
    assert abs(marginals.gain(marginals.cells(chain), np.ones(len(chain))).mean()) < 0.02


def test_repeats_count_like_repeated_draws():
    generator = np.random.default_rng(3)
    draws, repeats = generator.random((5000, 1)), generator.integers(1, 5, 5000)
    expanded = np.repeat(draws, repeats, axis=0)
    np.testing.assert_array_equal(
        Marginals(draws, repeats.astype(float)).edges,
        Marginals(expanded, np.ones(len(expanded))).edges,
    )
