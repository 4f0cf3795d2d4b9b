"""What must hold for any model, the user's own included."""

import pickle

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

import nsmpi
from nsmpi import Filters, Solver
from nsmpi.models import MODELS, PythonModel, build_model
from nsmpi.quantities import STATUSES
from support import plain_stars
from support.accuracy import accepted_draws, prior_draws


def saturating_sound_speed(parameters):
    """cs2 rises from zero to a ceiling, over a scale in eps."""
    eps = np.geomspace(90.0, 3000.0, 600)
    ceiling, scale = parameters["ceiling"][:, None], parameters["scale"][:, None]
    return {"eps": eps, "pressure": 0.3 + ceiling * (eps - scale * np.arctan(eps / scale))}


def users_model():
    model = PythonModel(saturating_sound_speed, ["ceiling", "scale"])
    model.default_priors = {"ceiling": {"uniform": [0.6, 1]}, "scale": {"uniform": [500, 900]}}
    return model


@pytest.fixture(scope="module", params=[*MODELS, "python", "polytrope 6", "sound_speed 20"])
def model(request):
    name, _, count = request.param.partition(" ")
    if name == "python":
        return users_model()
    option = "segments" if name == "polytrope" else "nodes"
    return build_model(name, {option: int(count)} if count else {})


@pytest.fixture(scope="module")
def theta(model):
    return accepted_draws(model, 60, seed=7)


def core_grid(batch, points):
    return np.geomspace(160.0, batch["eps_c_TOV"], points).T


def dense_table(one):
    """One EOS on rows fine enough for a plain solver; its own steps mark the kinks and jumps."""
    steps = one._solutions.steps(one._rows[0])[::2, 0]
    crust = nsmpi.eos.barotrope_table.builtin_crust().eps
    eps = np.unique([*crust, *steps, *np.geomspace(30, steps[-1], 900)])
    matter = one.matter(eps=eps[np.diff(eps, prepend=0) > 1e-9 * eps])
    return plain_stars.Table(matter.eps[0], np.maximum.accumulate(matter.pressure[0]), matter.n[0])


def test_the_first_law_holds(model, theta):
    batch = Solver(model).solve(theta)
    matter = batch.matter(eps=core_grid(batch, 2000))
    log_n = cumulative_trapezoid(1 / (matter.eps + matter.pressure), matter.eps, initial=0)
    np.testing.assert_allclose(np.log(matter.n / matter.n[:, :1]), log_n, atol=3e-5)


def test_cs2_is_the_slope_of_the_pressure(model, theta):
    batch = Solver(model).solve(theta)
    matter = batch.matter(eps=core_grid(batch, 4000))
    rise = cumulative_trapezoid(matter.cs2, matter.eps, initial=0)
    # A trapezoid errs by half a grid step at each kink.
    np.testing.assert_allclose(matter.pressure - matter.pressure[:, :1], rise, rtol=2e-3, atol=0.1)
    assert (matter.cs2.max(axis=1) <= batch["cs2_max"] + 5e-3).all()


@pytest.mark.parametrize("variable", ["pressure", "n"])
def test_matter_is_the_same_by_any_variable(model, theta, variable):
    batch = Solver(model).solve(theta)
    matter = batch.matter(eps=np.geomspace(1e-3, batch["eps_c_TOV"], 60).T)
    again = batch.matter(**{variable: getattr(matter, variable)})
    np.testing.assert_allclose(again.pressure, matter.pressure, rtol=1e-6)


def test_the_default_setting_is_near_the_fine_one(model, theta):
    default, fine = (nsmpi.evaluate(theta, model, accuracy=a) for a in ("default", "fine"))
    np.testing.assert_allclose(default["M_TOV"], fine["M_TOV"], atol=0.002)
    np.testing.assert_allclose(default["R_1.4"], fine["R_1.4"], atol=0.01)
    np.testing.assert_allclose(default["Lambda_1.4"], fine["Lambda_1.4"], rtol=0.01)
    assert np.median(np.abs(default["R_1.4"] - fine["R_1.4"])) < 5e-4


def test_stars_agree_with_a_plain_solver(model, theta):
    batch = Solver(model, "fine").solve(theta[:2])
    for one in (batch.take([0]), batch.take([1])):
        table = dense_table(one)
        for star in ("1.4", "TOV"):
            plain = plain_stars.solve_star(table, min(one[f"P_c_{star}"][0], table.pressure[-1]))
            mass = one["M_TOV"][0] if star == "TOV" else 1.4
            assert mass == pytest.approx(plain.M, abs=1e-4)
            assert one[f"R_{star}"][0] == pytest.approx(plain.R, abs=1e-3)
            assert one[f"Lambda_{star}"][0] == pytest.approx(plain.Lambda, rel=5e-4)
            inertia = plain.moment_of_inertia * 0.0198841
            assert one[f"I_{star}"][0] == pytest.approx(inertia, rel=2e-4)
            baryons = plain.M_baryon * 931.4941 / plain_stars.NUCLEON_MASS
            assert one[f"M_baryon_{star}"][0] == pytest.approx(baryons, rel=1e-3)


def test_stars_agree_with_lalsimulation(model, theta, tmp_path):
    lal = pytest.importorskip("lalsimulation")
    batch = Solver(model).solve(theta)
    # LALSimulation's tables take no density jump, so these stars lie below any.
    hadronic = batch["M_quark_1.4"] > 0 if model.name == "maxwell" else np.zeros(len(batch), bool)
    for row in np.flatnonzero(~hadronic)[:2]:
        one = batch.take([row])
        top = one["eps_c_1.4"][0] * 1.001
        matter = one.matter(eps=[*np.geomspace(1e-8, 20, 600)[:-1], *np.geomspace(20, top, 3000)])
        rows = np.column_stack([matter.pressure[0], matter.eps[0]]) * 1.3238333e-12
        np.savetxt(tmp_path / "eos.dat", rows, delimiter="\t")
        eos = lal.SimNeutronStarEOSFromFile(str(tmp_path / "eos.dat"))
        R, M, k2 = lal.SimNeutronStarTOVODEIntegrate(one["P_c_1.4"][0] * 1.602176634e32, eos)
        assert pytest.approx(1.4, abs=1e-3) == M / 1.98841e30
        assert one["R_1.4"][0] == pytest.approx(R / 1e3, abs=0.005)
        expected = 2 / 3 * k2 * (R / (M * 7.42616e-28)) ** 5
        assert one["Lambda_1.4"][0] == pytest.approx(expected, rel=0.01)


def test_curves_pass_through_the_stars(model, theta):
    batch = Solver(model).solve(theta)
    curves = batch.curves(128)
    np.testing.assert_allclose(curves.mass.max(axis=1), batch["M_TOV"], rtol=1e-12)
    # Stars with R > 60 M are not solved: at 0.5 Msun that is 44 km.
    np.testing.assert_allclose(curves.mass[curves.radius[:, 0] < 35, 0], 0.5, atol=1e-6)
    assert (np.diff(curves.log_P_c) >= 0).all()
    assert (np.diff(curves.mass)[np.diff(curves.branch) == 0] > -1e-4).all()
    first = (curves.branch == curves.branch[:, :1]) & (curves.mass < batch["M_TOV"][:, None] - 0.01)
    np.testing.assert_allclose(
        batch.at_mass("R", curves.mass)[first], curves.radius[first], atol=0.02
    )


def test_a_result_does_not_depend_on_its_batch(model):
    theta = prior_draws(model, 700, seed=3)
    order = np.random.default_rng(0).permutation(700)[:300]
    whole, part = nsmpi.evaluate(theta, model), nsmpi.evaluate(theta[order], model)
    alone = nsmpi.evaluate(theta[order[0]], model)
    for name, values in whole.items():
        np.testing.assert_array_equal(values[order], part[name])
        np.testing.assert_array_equal(values[order[:1]], alone[name])


def test_accepted_rows_are_whole_and_rejected_ones_empty(model):
    result = nsmpi.evaluate(prior_draws(model, 3000, seed=9), model)
    ok = result["status"] == "ok"
    assert set(result["status"]) <= set(model.statuses)
    for name in ("M_TOV", "R_1.4", "Lambda_1.4", "cs2_c_1.4", "cs2_max", "lnL_nicer"):
        np.testing.assert_array_equal(np.isfinite(result[name]), ok, err_msg=name)


@pytest.mark.parametrize("name", MODELS)
def test_wild_parameters_give_a_status_and_no_nonsense(name):
    model, rng = build_model(name), np.random.default_rng(13)
    theta = prior_draws(model, 3000, seed=13)
    theta *= 10 ** (
        rng.normal(size=theta.shape) * rng.choice([0, 0.2, 3], theta.shape, p=[0.6, 0.3, 0.1])
    )
    low, high = np.array([model.limits(parameter) for parameter in model.parameters]).T
    batch = Solver(model, filters=Filters.none()).solve(
        theta[((low < theta) & (theta < high)).all(axis=1)]
    )
    assert batch.status.max() < len(STATUSES)
    accepted = batch.take(batch.accepted)
    assert len(accepted) > 0
    assert (accepted["R_TOV"] > 2.25 * 1.476625 * accepted["M_TOV"] * 0.99).all()
    assert (accepted["eps_c_TOV"] > 0).all()
    assert not np.isinf(accepted.curves().radius).any()


def test_a_solver_survives_pickling(model, theta):
    solver = Solver(model)
    before = solver.solve(theta)["R_1.4"]
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(solver)).solve(theta)["R_1.4"], before)
