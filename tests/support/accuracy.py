"""The accuracy that the default setting promises, and draws to check it on."""

from pathlib import Path

import numpy as np

from nsmpi.stars.solver import Solver
from nsmpi.testing import draws

prior_draws = draws.prior_draws

# quantity: (99% of accepted draws, every draw, whether relative)
PROMISED = {
    "R_1.4": (0.002, 0.010, False),
    "R_2.0": (0.005, 0.030, False),
    "M_TOV": (0.0005, 0.002, False),
    "Lambda_1.4": (0.003, 0.01, True),
    "lnL_nicer": (0.03, 0.2, False),
    "cs2_max": (0.003, 0.02, False),
    "cs2_c_1.4": (0.003, 0.02, False),
    "eps_c_1.4": (0.002, 0.01, True),
    "n_t": (1e-5, 1e-4, False),
}


def reference_cases():
    path = Path(__file__).parents[1] / "reference" / "cases.csv"
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, deletechars="")


def errors(found, expected, name):
    """Absolute or relative, as promised; a value must exist in both or in neither."""
    np.testing.assert_array_equal(np.isnan(found[name]), np.isnan(expected[name]), err_msg=name)
    error = np.abs(found[name] - expected[name]) / (expected[name] if PROMISED[name][2] else 1)
    return error[~np.isnan(expected[name])]


def assert_promised_accuracy(found, expected):
    np.testing.assert_array_equal(found["status"], expected["status"])
    for name, (usual, worst, _) in PROMISED.items():
        error = errors(found, expected, name)
        assert np.quantile(error, 0.99) <= usual, name
        assert error.max() <= worst, name


def accepted_draws(model, count, seed):
    return draws.accepted_draws(Solver(model), count, seed)
