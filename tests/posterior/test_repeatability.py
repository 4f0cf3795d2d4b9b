"""Users' functions that no chain can rely on are refused, and honest ones are not."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from nsmpi.errors import InputError
from nsmpi.posterior.repeatability import require_repeatable
from nsmpi.study import parse_study

FUNCTIONS = """
import numpy as np
import own_constants as own

generator = np.random.default_rng(1)

def plain(batch):
    return -0.5 * ((np.nan_to_num(batch["R_1.4"]) - own.radius) / own.width) ** 2

def centred(batch):
    return plain(batch) - plain(batch).mean()

def below_best(batch):
    return plain(batch) - plain(batch).max()

def by_size(batch):
    return plain(batch) - np.log(len(batch))

def reseeded(batch):
    return plain(batch) + np.random.default_rng(0).normal(0, 0.1, len(batch))

def in_order(batch):
    return np.sort(plain(batch))

def noisy(batch):
    return plain(batch) - 1e4 + generator.normal(0, 0.1, len(batch))

def network(batch):
    hidden = np.random.default_rng(0).normal(size=(2, 300, 300)).astype("f4") / 17
    inputs = np.cos(np.outer(batch["R_1.4"], np.arange(300))).astype("f4")
    return plain(batch).astype("f4") + (np.tanh(inputs @ hidden[0]) @ hidden[1]).sum(axis=1)

def cut(batch):
    return np.where(batch["R_1.4"] < own.radius, 0.0, -np.inf)

def masked(batch):
    return np.ma.log(batch["R_1.4"] - 12)

def masked_in_a_list(batch):
    return [np.ma.log(radius - 12) for radius in batch["R_1.4"]]

def unmasked(batch):
    return np.ma.masked_invalid(plain(batch))

def model(p, dtype=float):
    eps = np.geomspace(100, 2500, 60)
    pressure = own.scale * p["P"][:, None] * (eps / 300) ** 2
    return {"eps": eps, "pressure": pressure.astype(dtype)}

def single_model(p):
    return model({"P": p["P"] * (1 + 1e-7 * len(p["P"]))}, "f4")

def centred_model(p):
    return model({"P": p["P"] * (p["P"].mean() / 20) ** 0.2})

def noisy_model(p):
    return model({"P": p["P"] * generator.normal(1, 1e-3, len(p["P"]))})
"""
LIKELIHOOD = """
[constraints.honest]
type = "python"
file = "own.py"
function = "unmasked"
[constraints.mine]
type = "python"
file = "own.py"
function = "{}"
[scenarios.only]
constraints = ["honest", "mine"]
"""
MODEL = """
model = {{name = "python", file = "own.py", function = "{}"}}
priors.P = {{uniform = [15, 25]}}
filters = {{min_M_TOV = 0, max_cs2 = inf}}
[scenarios.only]
"""


@pytest.fixture
def own(monkeypatch):
    """A module that the functions import."""
    module = type(sys)("own_constants")
    module.radius, module.width, module.scale = 12.0, 0.5, 1.0
    monkeypatch.setitem(sys.modules, "own_constants", module)
    return module


@pytest.fixture
def target_of(tmp_path, own):
    def build(function, more=""):
        (tmp_path / "own.py").write_text(FUNCTIONS)
        text = MODEL if function.endswith("model") else LIKELIHOOD
        return parse_study(text.format(function) + more, folder=tmp_path).target("only")

    return build


def stored(target, seed=1, count=8):
    ln_l, records = target(np.random.default_rng(seed).random((80, target.dimension)))
    return dict(zip(target.columns, records[np.isfinite(ln_l)][:count].T, strict=True))


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        *((name, "depends on its batch") for name in ("centred", "below_best", "by_size")),
        *((name, "depends on its batch") for name in ("reseeded", "in_order", "centred_model")),
        ("noisy", "is random"),
        ("noisy_model", "is random"),
        ("masked", "returned a masked value"),
        ("masked_in_a_list", "returned (a masked value|NaN)"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*converting a masked element")
def test_the_guilty_function_is_named(target_of, function, fault):
    with pytest.raises(InputError, match=rf"\b{function} in \S*own.py {fault}"):
        require_repeatable(target_of(function))


def test_one_known_point_is_enough_where_the_filters_pass_no_prior_draw(target_of):
    wide = target_of("plain")
    _, records = wide(np.random.default_rng(2).random((20_000, wide.dimension)))
    masses = records[:, wide.columns.index("M_TOV")]
    target = target_of("centred", f"[filters]\nmin_M_TOV = {np.nanmax(masses) - 0.005}")
    known = dict(zip(target.priors.names, records[[np.nanargmax(masses)]].T, strict=False))
    with pytest.raises(InputError, match=r"centred in own.py depends on its batch"):
        require_repeatable(target, known)


@pytest.mark.parametrize("function", ["plain", "network", "cut", "model", "single_model"])
def test_rounding_and_ruled_out_rows_raise_no_alarm(target_of, function):
    target = target_of(function)
    for seed in range(3):
        require_repeatable(target, stored(target, seed))


@pytest.mark.parametrize("width", [0.5, 0.02, 0.001])
@pytest.mark.parametrize("function", ["plain", "cut", "model"])
def test_stars_that_move_within_the_solvers_error_raise_no_alarm(target_of, own, function, width):
    own.width = width
    target = target_of(function)
    fine = type(target)(replace(target.solver, accuracy="fine"), target.priors, target.constraints)
    for seed, count in enumerate([1, 2, 8, 8]):
        known = stored(fine, seed, count)
        require_repeatable(target, known)
        if function == "plain":  # The whole error that is promised, at every point.
            known["R_1.4"] = known["R_1.4"] + 0.01
            known["lnL_mine"] = -0.5 * ((known["R_1.4"] - own.radius) / width) ** 2
            require_repeatable(target, known)


@pytest.mark.parametrize(
    ("function", "name", "value", "accuracy"),
    [
        ("plain", "radius", 12.005, "default"),
        ("plain", "radius", 12.1, "fine"),
        ("model", "scale", 1.01, "default"),
        ("model", "scale", 1.01, "fine"),
    ],
)
def test_a_change_in_an_imported_module_is_caught(target_of, own, function, name, value, accuracy):
    target = target_of(function)
    solver = replace(target.solver, accuracy=accuracy)
    known = stored(type(target)(solver, target.priors, target.constraints))
    known.pop("lnL_honest", None)
    setattr(own, name, value)
    with pytest.raises(InputError, match=rf"\b{function} in \S*own.py has changed"):
        require_repeatable(target, known)
