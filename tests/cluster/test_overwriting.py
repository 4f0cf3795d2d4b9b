"""`run --overwrite` replaces a run file, and nothing else."""

import shutil

import h5py
import pytest

from nsmpi.runfile import RunFile
from support.launching import PYTHON_STUDY

SHORT = "--overwrite", "--steps", 30, "--burn-in", 0


@pytest.mark.parametrize("name", ["study.toml", "mine.py"])
@pytest.mark.parametrize("route", ["itself", "dots", "symlink_to", "hardlink_to"])
def test_an_input_is_never_replaced(nsmpi, tmp_path, output, name, route):
    (tmp_path / "study.toml").write_text(PYTHON_STUDY)
    (tmp_path / "mine.py").write_text("def log_likelihood(batch):\n    return -batch['R_1.4']\n")
    victim = tmp_path / name
    if route.endswith("_to"):
        getattr(output, route)(victim)
    else:
        output = victim if route == "itself" else tmp_path / ".." / tmp_path.name / name
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    refusal = nsmpi("run", tmp_path / "study.toml", "-o", output, *SHORT, status=2).err
    assert "is an input" in refusal
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("kind", ["notes", "hdf5", "cut hdf5", "archive"])
def test_a_file_of_another_kind_is_never_replaced(nsmpi, study, reference, output, kind):
    if kind == "notes":
        output.write_text("nsmpi run paper -o run.h5\n")
    elif kind == "archive":
        output.write_bytes(bytes(300) + reference.read_bytes())
    else:
        with h5py.File(output, "w") as file:
            file.attrs["made_by"] = "nsmpi run" if kind == "hdf5" else "nsmpi run paper"
            file["thesis"] = range(5000)
        output.write_bytes(output.read_bytes()[: None if kind == "hdf5" else 9000])
    before = output.read_bytes()
    assert "not an nsmpi run file" in nsmpi("run", study, "-o", output, *SHORT, status=2).err
    assert output.read_bytes() == before


@pytest.mark.parametrize("damage", ["empty", "cut", "zeroed", "newer"])
def test_a_damaged_run_file_is_replaced(nsmpi, study, reference, output, damage):
    whole = reference.read_bytes()
    if damage == "newer":
        with h5py.File(shutil.copy(reference, output), "r+") as file:
            file.attrs["format_version"] = 99
    else:
        kept = {"empty": b"", "cut": whole[:5000], "zeroed": whole[:5000].ljust(len(whole), b"\0")}
        output.write_bytes(kept[damage])
    nsmpi("run", study, "-o", output, *SHORT)
    with RunFile(output) as run:
        assert run.complete("filter") == 10
