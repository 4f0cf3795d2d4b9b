"""One small file in each form that the field keeps, in tests/cases, and its right value.

Tables 02 to 12 hold the EOS of 00_reference_eos.csv, against which each study is scored.
"""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

from nsmpi.cli import main

CASES = Path(__file__).parents[1] / "cases"
M_TOV, RADIUS, LAMBDA = 2.4737, 13.937, 887.3


@pytest.fixture
def star(monkeypatch, capsys):
    monkeypatch.chdir(CASES)

    def run(words):
        status = main(["star", *words.split(), "--json"])
        printed = capsys.readouterr()
        assert status == 0 or (status, printed.err.count("\n")) == (2, 1)
        return printed.err if status else json.loads(printed.out)

    return run


@pytest.fixture
def score(star, tmp_path):
    def run(name, **keys):
        study = tomllib.loads((CASES / f"{name}.toml").read_text())
        constraint = study["constraints"]["c"]
        constraint |= keys | (
            {"file": str(CASES / constraint["file"])} if "file" in constraint else {}
        )
        (tmp_path / "study.toml").write_text(tomli_w.dumps(study))
        found = star(f"00_reference_eos.csv --study {tmp_path / 'study.toml'}")
        return found if isinstance(found, str) else found["constraints"]["c"]

    return run


@pytest.mark.parametrize(
    "words",
    [
        "00_reference_eos.csv",
        "04_pressurec2.csv --units g/cm^3",
        "05_compose_download.zip",
        "06_compose_named",
        "07_compose_yq_index",
        "08_arrays.npz --units MeV/fm^3",
        "09_compose_eos.table",
        "09_compose_eos.table --columns _,n[fm^-3],_,P[MeV/fm^3],specific_energy",
        "10_rest_mass_and_specific_energy.txt --columns rho0[kg/m^3],specific_energy,P[Pa]",
        "11_units_above_names.dat",
        "12_index_without_name.dat",
    ],
)
def test_a_table_gives_the_reference(star, words):
    found = star(words)
    expected = [M_TOV, RADIUS, LAMBDA]
    np.testing.assert_allclose([found[x] for x in ("M_TOV", "R_1.4", "Lambda_1.4")], expected, 1e-4)


@pytest.mark.parametrize(
    ("words", "note", "radius_error"),
    [
        # The rows no longer hold the reference's made-up crust, and ours is a little thicker.
        ("02_even_grid_eos.csv", "does not resolve its crust", 0.02),
        ("02_even_grid_eos.csv --surface crust", "crust is attached", 0.02),
        ("03_crust_seam_dip.dat --columns _,P,eps --units g/cm^3", "dips by up to 40%", 0.005),
    ],
)
def test_a_repaired_table_gives_the_reference_and_a_note(star, words, note, radius_error):
    found = star(words)
    assert found["R_1.4"] == pytest.approx(RADIUS, abs=radius_error)
    np.testing.assert_allclose([found["M_TOV"], found["Lambda_1.4"]], [M_TOV, LAMBDA], 5e-4)
    assert note in " ".join(found["notes"])


def test_a_list_of_stars_is_called_one(star):
    assert "mass-radius curve" in star("18_radius_mass_lambda.dat")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("01_truth", -1.29),
        ("01_grid_likelihood", -1.29),
        ("01b_grid_log_likelihood", -1.29),
        ("13_multinest_exponent", -7.157),
    ],
)
def test_mass_and_radius(score, name, expected):
    assert score(name, mass_prior="up_to_M_TOV") == pytest.approx(expected, abs=0.003)
    assert score(name) == pytest.approx(expected + np.log(M_TOV - 1), abs=0.003)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("14_truth_component_masses", -16.862),
        ("14_chirp_mass_and_q", -16.862),
        ("14b_truth", -13.755),
        ("15_bilby_result", -16.862),
        ("16_lambda_rounded_below_zero", -16.863),
        ("19_several_tables", -16.862),
    ],
)
def test_a_merger(score, name, expected):
    assert score(name) == pytest.approx(expected, abs=0.003)


def test_a_contour_is_refused_by_name(score):
    assert "contour's outline" in score("01c_contour")


def test_a_chirp_mass_is_not_taken_for_a_mass(score):
    assert 'call them "chirp_mass" and "q"' in score("14b_chirp_mass_no_header")
    named = score("14b_chirp_mass_no_header", columns=["chirp_mass", "q", "Lambda1", "Lambda2"])
    assert named == pytest.approx(-13.755, abs=0.003)


def test_a_merger_with_a_black_hole(score):
    """Its Lambda2 is flat from 0 to 3000, so L is that density."""
    assert score("17_nsbh") == pytest.approx(-np.log(3000), abs=0.1)
