"""The network against plain NumPy, and what the screen is for."""

import numpy as np

from nsmpi.kernels import surrogate
from nsmpi.sampler import advance, tallies
from support import densities


def plain_outputs(weights, inputs):
    values, start = inputs[:, :-1].astype(float), 0
    for depth, (rows, columns) in enumerate(surrogate.layer_shapes(values.shape[1])):
        layer = weights[start : start + rows * columns].reshape(rows, columns)
        start += layer.size
        if depth:
            values = (values + np.hypot(values, 1) - 1) / 2
        values = values @ layer[:-1] + layer[-1]
    return (values[:, 1:] ** 2).sum(axis=1), values[:, 0]


def network_and_inputs(dimension, count):
    generator = np.random.default_rng(1)
    size = sum(rows * columns for rows, columns in surrogate.layer_shapes(dimension))
    inputs = np.column_stack([generator.standard_normal((count, dimension)), np.ones(count)])
    return generator.normal(0, 0.2, size).astype(np.float32), inputs.astype(np.float32)


def test_predictions_match_numpy_and_ignore_the_batch():
    weights, inputs = network_and_inputs(7, 50)
    together = surrogate.predict(weights, inputs)
    np.testing.assert_allclose(together, plain_outputs(weights, inputs), rtol=1e-4, atol=1e-5)
    alone = np.hstack([surrogate.predict(weights, row[None]) for row in inputs])
    np.testing.assert_array_equal(alone, together)


def test_training_learns_a_curved_ridge_and_a_cut():
    weights, inputs = network_and_inputs(3, 6000)
    x, y, z, _ = inputs.T
    misfit, valid = 2 * np.abs(y - 0.5 * x**2), z > 0.3 * x
    order = np.random.default_rng(2).integers(0, 5000, 100_000)
    surrogate.train(weights, inputs, np.where(valid, misfit**2, np.float32(-1)), order)
    squares, logits = surrogate.predict(weights, inputs)
    unseen = np.arange(6000) >= 5000
    assert ((logits > 0) == valid)[unseen].mean() > 0.98
    assert np.abs(np.sqrt(squares) - misfit)[unseen & valid & (misfit < 3)].mean() < 0.1


def test_the_screen_makes_a_thin_ridge_easy():
    target = densities.ridge(6, 0.01)
    (walker,) = densities.start(target, 1, 15_000)
    advance(target, [walker], 18_000, 1)
    assert tallies.acceptance(walker.tallies) > 0.5
    assert tallies.named(walker.tallies)["candidates"] > 2 * 3000
