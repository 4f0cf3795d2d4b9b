"""Models written in Python: one EOS or many, their rejections, scalars, columns and surface."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import nsmpi
from nsmpi import Filters, InputError, Reject, Solver
from nsmpi.declarations import Column, Parameter, Quantity, Rejection
from nsmpi.models import MatterModel, PythonModel

EPS = np.geomspace(90, 2500, 80)
OWN = (Quantity("twice"), Column("Yp"), Rejection("soft", "it is too soft"))


def pressure(x, eps):
    return 0.3 + x * (eps - 600 * np.arctan(eps / 600))


def one(p):
    x = p["x"]
    assert type(x) is float
    if x < 0.3:
        raise Reject("no_solution", f"no root for {x}")
    if x < 0.5:
        return Reject("soft")
    eps = EPS[: 80 - int(10 * x)]
    return {"eps": eps, "pressure": pressure(x, eps), "twice": 2 * x, "Yp": x * np.log(eps) / 30}


def many(p):
    x = p["x"][:, None]
    eps = np.where(np.arange(80) < 80 - (10 * x).astype(int), EPS, np.nan)
    status = np.select([p["x"] < 0.3, p["x"] < 0.5], ["no_solution", "soft"], "ok")
    matter = {"eps": eps, "pressure": np.where(x < 0.5, -1, pressure(x, eps))}
    return matter | {"twice": 2 * p["x"], "Yp": x * np.log(EPS) / 30, "status": status}


def scalar(function, **options):
    return PythonModel(function, ["x"], vectorised=False, **options)


@settings(max_examples=20, derandomize=True, deadline=None)
@given(st.lists(st.floats(0.1, 1), min_size=1, max_size=6))
def test_scalar_and_vectorised_functions_agree(values):
    x, options = np.array(values), {"densities": [2], "filters": Filters.none()}
    first = nsmpi.evaluate({"x": x}, scalar(one, declarations=OWN), **options)
    second = nsmpi.evaluate({"x": x}, PythonModel(many, ["x"], declarations=OWN), **options)
    for name in first:
        assert_array_equal(first[name], second[name], err_msg=name)
    assert_array_equal(first["status"], many({"x": x})["status"])
    assert_array_equal(first["twice"], np.where(x < 0.5, np.nan, 2 * x))
    assert_allclose(first["Yp_2n0"], x * np.log(first["eps_2n0"]) / 30, rtol=1e-12)


def test_a_column_exists_only_within_its_table():
    batch = Solver(scalar(one, declarations=OWN)).solve([[0.2], [0.9]]).take([1])
    found = batch.column("Yp", eps=[50, EPS[0], 500, 2400])[0]
    assert_allclose(found, 0.03 * np.log([np.nan, EPS[0], 500, np.nan]))


def test_explain_gives_the_models_reason():
    model = scalar(one, declarations=OWN)
    assert nsmpi.explain([0.4], model) == "soft: it is too soft"
    assert nsmpi.explain([0.25], model) == "no_solution: no root for 0.25"


@pytest.mark.parametrize(
    ("given", "status"),
    [
        ("no root", "no root"),
        ('=a,"b"\né', "a_b_"),
        ("ok", "rejected_by_model"),
        ("x" * 99, "x" * 64),
    ],
)
def test_any_words_make_a_status(given, status):
    assert nsmpi.evaluate([0.5], scalar(lambda p: Reject(given)))["status"] == [status]


@pytest.mark.parametrize("count", [1, 7, 80])
@pytest.mark.parametrize(
    "function",
    [
        lambda p: {"eps": EPS, "pressure": pressure(float(p["x"]), EPS)},
        lambda p: {"eps": np.linspace(90 + p["x"], 2500, 50), "pressure": np.linspace(1, 900, 50)},
        lambda p: Reject("always"),
    ],
)
def test_a_scalar_function_is_told_what_to_write(function, count):
    with pytest.raises(InputError, match="write vectorised = false"):
        Solver(PythonModel(function, ["x"])).solve(np.full((count, 1), 0.8))


def test_an_exception_names_the_row_that_causes_it():
    def fails(p):
        return {
            "eps": EPS,
            "pressure": pressure(p["x"][:, None], EPS) / (1 // (p["x"].min() > 0.7).item()),
        }

    failure = r"fails for x=0.6: .*test_python_models.py, line \d+: ZeroDivisionError"
    with pytest.raises(InputError, match=failure):
        nsmpi.evaluate({"x": [0.9, 0.6, 0.8]}, PythonModel(fails, ["x"]))
    with pytest.raises(InputError, match=failure):
        nsmpi.evaluate({"x": [0.6]}, scalar(lambda p: 1 / 0))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"Ye": EPS}, r"returns Ye, which is not declared: add Column\('Ye'\)"),
        ({"g": 1.0}, r"add Quantity\('g'\)"),
        ({"twice": EPS}, "twice must be one number for each EOS"),
        ({"Yp": EPS[:5]}, r"as many rows as pressure has, not Yp \(5,\)"),
        ({"twice": "many"}, "twice must be real numbers"),
        ({"eps": EPS[:72] + 0j}, "eps must be real numbers"),
        ({"status": True}, 'each status must be "ok" or a reason'),
    ],
)
def test_nothing_returned_is_dropped_or_misread(change, message):
    with pytest.raises(InputError, match=message):
        nsmpi.evaluate([0.8], scalar(lambda p: one(p) | change, declarations=OWN))


def test_a_fault_is_not_mistaken_for_another():
    def either_way(p):
        x = np.asarray(p["x"])
        assert (x < 0.85).all(), "too stiff"
        return {"eps": EPS, "pressure": pressure(x[..., None], EPS), "g": x}

    model = PythonModel(either_way, ["x"])
    with pytest.raises(InputError, match="returns g, which is not declared"):
        nsmpi.evaluate([[0.7], [0.8]], model)
    with pytest.raises(InputError, match=r"fails for x=0.9: .*too stiff"):
        model.probed([[0.7], [0.9]])


def test_a_declared_key_must_be_returned():
    with pytest.raises(InputError, match="returns no Ye"):
        nsmpi.evaluate([0.8], scalar(one, declarations=[*OWN, Column("Ye")]))


@pytest.mark.parametrize(
    "declared", [*map(Quantity, ["M_TOV", "R_TOV", "R_1.4", "x", "lnL", "twins"]), Column("cs2")]
)
def test_a_returned_name_hides_no_other(declared):
    with pytest.raises(InputError, match="it is taken"):
        scalar(one, declarations=[declared])


@pytest.mark.parametrize("count", [3, 80, 300])
def test_a_probe_finds_what_is_returned(count):
    theta = np.r_[np.full(count - 2, 0.1), 0.8, 0.9][:, None]
    for model in (scalar(one), PythonModel(many, ["x"])):
        found = model.probed(theta)
        assert (found.quantities, *found.declared(Column)) == (("twice",), "Yp")
        assert (found.surface, model.surface, model.quantities) == ("crust", None, ())


def test_a_class_declares_its_own_parameters():
    class Mine(MatterModel):
        vectorised = False
        declarations = (Parameter("Lambda_1", "GeV"), *OWN)

        def matter(self, p):
            return one({"x": p["Lambda_1"]})

    solver = Solver(Mine())
    assert (Mine.name, solver.vocabulary.describe("Lambda_1").unit) == ("Mine", "GeV")
    assert solver.solve([0.9])["Lambda_1"] == 0.9


def near_the_threshold(p):
    """Its first row passes for a bare surface where P < eps / 1000, at x < 0.12."""
    eps = np.geomspace(120, 2500, 200)
    return {"eps": eps, "pressure": p["x"][:, None] + pressure(1, eps) - pressure(1, eps[0])}


def test_a_model_has_one_surface():
    x = {"x": [0.11999, 0.12001]}

    def step(surface):
        model = PythonModel(near_the_threshold, ["x"], surface=surface)
        return abs(np.diff(nsmpi.evaluate(x, model)["R_1.4"])[0])

    assert step("first_row") > 0.5
    assert max(step("crust"), step("self_bound")) < 1e-3
    with pytest.raises(InputError, match='add surface = "self_bound" or surface = "crust"'):
        step(None)


def test_first_rows_must_also_agree_between_batches():
    model = PythonModel(near_the_threshold, ["x"])
    nsmpi.evaluate([0.13], model)
    with pytest.raises(InputError, match=r'"crust" for x=0.13, but "self_bound" for x=0.11'):
        nsmpi.evaluate([0.11], model)
