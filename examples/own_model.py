"""A model for own_model.toml: arrays of parameters in, one table for each EOS out."""

from collections.abc import Mapping

import numpy as np

from nsmpi.arrays import Floats

FIRST_EPS, FIRST_PRESSURE, LAST_EPS = 90.0, 0.5, 2500.0  # MeV/fm^3; the crust lies below


def two_power_laws(parameters: Mapping[str, Floats]) -> dict[str, Floats]:
    """Rows are joined by power laws, so three of them say all."""
    eps_break = parameters["eps_break"]
    at_break = FIRST_PRESSURE * (eps_break / FIRST_EPS) ** parameters["gamma_low"]
    at_end = at_break * (LAST_EPS / eps_break) ** parameters["gamma_high"]
    ones = np.ones_like(eps_break)
    return {
        "eps": np.column_stack([FIRST_EPS * ones, eps_break, LAST_EPS * ones]),
        "pressure": np.column_stack([FIRST_PRESSURE * ones, at_break, at_end]),
    }
