"""A scalar mean-field model that fails on part of its prior: its physics, and a whole run."""

import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import nsmpi
import nsmpi_analysis
from nsmpi.models import PythonModel
from support.analysis_runs import command
from support.example_models import EXAMPLES, mean_field

ROWS = 20  # which makes each EOS cheap
SHORT = {"steps": 100, "burn_in": 150, "walkers": 2, "processes": 1, "progress": "none"}


def test_it_gives_gm1():
    """The reference is from another solver, with the couplings of Glendenning & Moszkowski."""
    path = Path(__file__).parents[1] / "reference" / "gm1_matter.csv"
    n, eps, pressure, m_star, Yp = np.loadtxt(path, delimiter=",", skiprows=1).T
    saturation = {
        "n0": 0.153085,
        "E0": -16.3336,
        "K0": 300.501,
        "m_star": 0.699774,
        "Esym0": 32.5222,
    }
    theta = [list(saturation.values())]
    model = PythonModel(lambda p: mean_field(p, 938, rows=400), saturation, vectorised=False)
    batch = nsmpi.Solver(model.probed(theta)).solve(theta)
    assert_allclose(batch.matter(n=n).eps[0], eps, rtol=1e-5)
    assert_allclose(batch.matter(n=n).pressure[0], pressure, rtol=1e-4)
    assert_allclose(batch.column("Yp", n=n)[0], Yp, rtol=1e-4)
    assert_allclose(batch.column("m_dirac", n=n)[0], m_star, rtol=1e-4)
    assert_allclose([batch["C_sigma"][0], batch["C_omega"][0]], [11.79, 7.149], rtol=1e-5)
    assert batch["n_DU"] == pytest.approx(0.278, abs=1e-3)


@pytest.mark.slow
def test_it_runs_from_a_file_and_from_a_dict_through_to_the_report(tmp_path):
    study = shutil.copytree(EXAMPLES, tmp_path / "examples") / "mean_field.toml"
    study.write_text(study.read_text().replace("[model]\n", f"[model]\nrows = {ROWS}\n"))
    tables = tomllib.loads(study.read_text())
    # As in a notebook: nothing is declared, and the surface is not stated.
    tables["model"] = {"name": "python", "function": mean_field, "vectorised": False, "rows": ROWS}
    from_file = nsmpi.sample(study, tmp_path / "file.h5", **SHORT)
    from_dict = nsmpi.sample(tables, tmp_path / "dict.h5", **SHORT)
    for name in ("K0", "R_1.4", "C_sigma", "Yp_2n0", "n_DU"):
        assert np.isfinite(from_file.read("nicer", name)).all()
        assert_array_equal(from_file.read("nicer", name), from_dict.read("nicer", name))
    assert nsmpi_analysis.open(from_file).study.describe("C_sigma").unit == "fm^2"

    done = command("nsmpi-analysis", "report", from_dict.path, "-o", tmp_path / "report")
    assert done.returncode == 0, done.stderr
    for file in ("index.html", "summary.json"):
        text = (tmp_path / "report" / file).read_text()
        assert "no_solution" in text and "C_sigma" in text
