import csv
import gzip
import io
from pathlib import Path

import numpy as np
import pytest

import nsmpi
from nsmpi.cli import main
from nsmpi.study import load_study

CASES = Path(__file__).parents[1] / "reference" / "cases.csv"
EOS = {"K0": 230, "J0": 0, "Esym0": 32, "L": 60, "Ksym": -100, "Jsym": 400}
EOS |= {"a": 1.5, "t": 0.07, "eps_bar": 700, "Gamma": 100}
HEADER, ROW = ",".join(EOS), ",".join(map(str, EOS.values()))


def pairs(**changes):
    return [f"{name}={value}" for name, value in (EOS | changes).items() if value is not None]


def evaluate(*words):
    return main(["evaluate", *map(str, words)])


def columns(text):
    rows = list(csv.DictReader(io.StringIO(text)))
    return {
        name: np.array(
            [row[name] if name == "status" else float(row[name] or "nan") for row in rows]
        )
        for name in rows[0]
        if name != "group"
    }


def test_a_table_gives_what_python_does_and_the_reference_likelihood(tmp_path):
    assert evaluate(CASES, "-o", tmp_path / "out.csv") == 0
    text, reference = (tmp_path / "out.csv").read_text(), columns(CASES.read_text())
    found, expected = columns(text), nsmpi.evaluate(reference)
    assert list(found) == list(expected)
    assert "nan" not in text
    for name in expected:
        np.testing.assert_array_equal(found[name], expected[name])
    error = np.abs(found["lnL_nicer"] - reference["lnL_nicer"])[reference["status"] == "ok"]
    assert error.max() < 0.2
    assert np.quantile(error, 0.99) < 0.03


def test_its_own_gzipped_output_is_an_input(tmp_path, capfd):
    assert evaluate(CASES, "-o", tmp_path / "out.csv.gz") == 0
    assert evaluate(tmp_path / "out.csv.gz") == 0
    assert (
        capfd.readouterr().out == gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode()
    )


def test_one_eos(capsys):
    assert evaluate(*pairs(), "--masses", "1.25,3", "--extras", "I") == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    assert lines["R_1.25"] == f"{nsmpi.evaluate(EOS, masses=[1.25])['R_1.25'][0]:.6g} km"
    assert lines["R_3.0"] == "none"
    assert "I_TOV" in lines


def test_a_rejected_eos_names_its_rule(capsys):
    assert evaluate(*pairs(Gamma=300)) == 0
    assert "crossover_below_saturation" in capsys.readouterr().out


def test_another_model(capsys):
    words = ["log10_p1=34.4", "Gamma_1=3", "Gamma_2=2.8", "--model", "polytrope"]
    assert evaluate(*words, "--option", "segments=2", "--accuracy", "fine") == 0
    assert "M_TOV" in capsys.readouterr().out


def test_a_study_gives_its_scenarios_and_its_fixed_parameters(tmp_path):
    study = tmp_path / "study.toml"
    fixed = "".join(f"priors.{name} = {value}\n" for name, value in EOS.items())
    study.write_text(
        f"constraints_from = 'paper'\n{fixed}scenarios.mine.constraints = ['precise_radius']"
    )
    (tmp_path / "in.csv").write_text("l (MeV)\n50\n60\n")
    assert evaluate(tmp_path / "in.csv", "--study", study, "-o", tmp_path / "out.csv") == 0
    found = columns((tmp_path / "out.csv").read_text())
    theta = np.array([list((EOS | {"L": slope}).values()) for slope in (50, 60)], dtype=float)
    expected, _ = load_study("paper").target("precise").evaluate(theta)
    np.testing.assert_array_equal(found["lnL_mine"], expected)
    assert evaluate(tmp_path / "in.csv", "--study", study, "-o", study) == 2


def test_the_input_is_never_overwritten(tmp_path, capsys):
    table = tmp_path / "in.csv"
    table.write_text(f"{HEADER},note\n{ROW},keep\n")
    (tmp_path / "link.csv").symlink_to(table)
    for output in ("in.csv", "link.csv"):
        assert evaluate(table, "-o", tmp_path / output) == 2
        assert "is an input" in capsys.readouterr().err
    assert table.read_text().endswith("keep\n")


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_only_its_own_table_or_an_empty_file_is_replaced(tmp_path, capsys, name):
    table, output = tmp_path / "in.csv", tmp_path / name
    table.write_text(f"{HEADER}\n{ROW}\n")
    output.write_text("M,R,status\n")
    assert evaluate(table, "-o", output) == 2
    assert "not a table from `nsmpi evaluate`" in capsys.readouterr().err
    assert output.read_text() == "M,R,status\n"
    output.write_text("")
    assert evaluate(table, "-o", output, "--extras", "I") == 0
    assert evaluate(table, "-o", output) == 0


def test_a_likelihood_that_depends_on_its_batch_is_refused(tmp_path, capsys):
    source = "def log_likelihood(batch): return batch['R_1.4'] - batch['R_1.4'].max()"
    (tmp_path / "own.py").write_text(source)
    study = "constraints.c = {type='python', file='own.py'}\nscenarios.s.constraints = ['c']"
    (tmp_path / "study.toml").write_text(study)
    rows = (",".join(map(str, (EOS | {"L": slope}).values())) for slope in (50, 60))
    (tmp_path / "in.csv").write_text("\n".join([HEADER, *rows]))
    assert evaluate(tmp_path / "in.csv", "--study", tmp_path / "study.toml") == 2
    assert "depends on its batch" in capsys.readouterr().err


FAILS_ON_LARGE_BATCHES = "def log_likelihood(b): return b['R_3.9' if len(b) > 8 else 'M_TOV']"


def test_a_failure_midway_leaves_the_earlier_output(tmp_path):
    (tmp_path / "own.py").write_text(FAILS_ON_LARGE_BATCHES)
    study = "constraints.c = {type='python', file='own.py'}\nscenarios.s.constraints = ['c']"
    (tmp_path / "study.toml").write_text(study)
    assert evaluate(CASES, "-o", tmp_path / "out.csv") == 0
    earlier = (tmp_path / "out.csv").read_text()
    assert evaluate(CASES, "--study", tmp_path / "study.toml", "-o", tmp_path / "out.csv") == 2
    assert (tmp_path / "out.csv").read_text() == earlier
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (pairs(L=None), "no value for L"),
        ([*pairs(), "Ksim=3"], "did you mean 'Ksym'"),
        ([*pairs(), "l=3"], "L is given twice"),
        (pairs(L="6o"), "'6o' is not a number"),
        (pairs(L="nan"), "finite"),
        (pairs(Gamma=-5), "above 0"),
        (["absent.csv"], "No such file"),
        ([CASES, "out.csv"], "not NAME=VALUE"),
        ([CASES, "-o", "absent/out.csv"], "cannot write"),
        ([CASES, "-o", "."], "cannot write"),
        ([CASES, "--model", "maxwell"], "no value for n_trans"),
        ([CASES, "--masses", "14"], "masses must be"),
    ],
)
def test_bad_input_gets_one_line(words, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert evaluate(*words) == 2
    output = capsys.readouterr()
    assert message in output.err
    assert (output.err.count("\n"), output.out) == (1, "")


def test_densities_and_any_quantity(capsys):
    assert evaluate(*pairs(), "--densities", "2,1.5n0", "--extras", "R_1.6,P_3n0,redshift") == 0
    lines = dict(line.split(maxsplit=1) for line in capsys.readouterr().out.splitlines())
    batch = load_study("paper").solve(list(EOS.values()))
    for name, n in {"P_1.5n0": 0.24, "P_2n0": 0.32, "P_3n0": 0.48}.items():
        assert lines[name] == f"{batch.matter(n=n).pressure[0, 0]:.6g} MeV/fm^3"
    assert lines["R_1.6"] == f"{batch.at_mass('R', 1.6)[0, 0]:.6g} km"
    assert {"cs2_2n0", "redshift_1.4", "redshift_TOV"} <= lines.keys()


def test_a_models_own_rejections_have_their_names(tmp_path, capfd):
    (tmp_path / "model.py").write_text(
        "import numpy as np\n"
        "def eos(p):\n"
        "    eps = np.geomspace(90, 2500, 50)\n"
        "    status = np.where(p['c'] < 0.5, 'too_soft', 'ok')\n"
        "    return {'eps': eps, 'pressure': 0.5 + np.outer(p['c'], eps - 90), 'status': status}\n"
    )
    study, table = tmp_path / "study.toml", tmp_path / "in.csv"
    study.write_text(
        "model = {name = 'python', file = 'model.py', function = 'eos'}\n"
        "priors.c.uniform = [0.1, 0.9]\n[scenarios.filter]"
    )
    table.write_text("c\n0.2\n0.8\n")
    assert evaluate(table, "--study", study) == 0
    assert columns(capfd.readouterr().out)["status"].tolist() == ["too_soft", "ok"]
    assert evaluate("c=0.2", "--study", study) == 0
    assert capfd.readouterr().out.startswith("too_soft: ")
    target = load_study(study).target("filter")
    target.evaluate(np.array([[0.2], [0.3]]))
    assert target.rejections == {"too_soft": 2}
