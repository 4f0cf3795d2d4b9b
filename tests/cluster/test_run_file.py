import json
import shutil
from pathlib import Path
from unittest.mock import patch

import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsmpi.declarations import Quantity
from nsmpi.errors import InputError
from nsmpi.parallel.world import World
from nsmpi.runfile import RunFile, layout, write_derived
from nsmpi.runfile.creation import create_run, require_room
from nsmpi.runfile.stores import open_store
from nsmpi.runfile.writer import RunWriter
from nsmpi.study import load_study

VERSION_1 = Path(__file__).with_name("version_1.h5")


def test_the_layout_is_as_documented(reference, study):
    with h5py.File(reference) as file:
        assert (file.attrs["format"], file.attrs["format_version"]) == ("nsmpi run", 2)
        radius = file["measured/posterior/R_1.4"]
        assert (radius.shape, radius.attrs["units"], radius.chunks) == ((3, 500), "km", None)
        assert [list(dimension[0]) for dimension in radius.dims] == [[0, 1, 2], list(range(500))]
        assert list(file["_run/scenarios/measured/complete"]) == [500] * 3
        metadata = json.loads(file["_run/metadata"][()])
        assert metadata["seed"] == file.attrs["seed"] == 7
        assert metadata["versions"]["numpy"] == np.__version__
        assert json.loads(file["_run/study"][()])["sampler"]["burn_in"] == 700
    with RunFile(reference) as run:
        assert run.study.differences(load_study(study)) == []


def test_xarray_reads_it_while_we_have_it_open(reference):
    xarray = pytest.importorskip("xarray")
    pytest.importorskip("h5netcdf")
    with (
        RunFile(reference) as run,
        xarray.open_dataset(reference, group="measured/posterior", engine="h5netcdf") as posterior,
    ):
        assert dict(posterior.sizes) == {"chain": 3, "draw": 500}
        assert set(posterior.data_vars) == set(run.columns("measured"))
        np.testing.assert_array_equal(posterior["M_TOV"], run.read("measured", "M_TOV"))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.slices(500), st.sampled_from([7, 64, 1200]))
def test_draws_are_sliced_as_numpy_slices(reference, draws, slab):
    with (
        RunFile(reference) as run,
        h5py.File(reference) as file,
        patch.object(layout, "SLAB", slab),
    ):
        expected = file["filter/posterior/L"][...][:, draws]
        np.testing.assert_array_equal(run.read("filter", "L", draws), expected)


@pytest.mark.parametrize("spacing", [1, 3, 100])
def test_ranks_read_back_thinned_draws_in_slabs(finished, spacing, monkeypatch):
    monkeypatch.setattr(layout, "SLAB", 64)
    with RunFile(finished) as run, open_store(World(), finished, "serial") as store:
        writer = RunWriter(World(), store, {"filter": run.shape("filter")})
        expected = run.read("filter", "L", slice(0, 431, spacing))
        np.testing.assert_array_equal(writer.read_draws("filter", "L", 431, spacing), expected)


def test_unknown_names_list_the_known(reference):
    with RunFile(reference) as run:
        with pytest.raises(InputError, match="it has filter, measured"):
            run.read("nicer", "L")
        with pytest.raises(InputError, match=r"no 'R_9'.*M_TOV"):
            run.read("filter", "R_9")


def test_a_derived_file_reads_like_a_run(nsmpi, study, output):
    values = np.random.default_rng(1).normal(size=(2, 7))
    draws = {"filter": {"L": values, "lnL": -values}}
    write_derived(output, load_study(study), draws, {"filter": (-1.5, 0.1)}, {"from": "old.h5"})
    with RunFile(output) as run:
        assert not run.partial and run.columns("filter") == ("L", "lnL")
        assert run.evidence("filter") == (-1.5, 0.1)
        assert run.metadata["provenance"] == {"from": "old.h5"}
        np.testing.assert_array_equal(run.read("filter", "L"), values)
    assert "derived" in nsmpi("status", output).out
    assert "no walkers" in nsmpi("run", study, "-o", output, "--resume", status=2).err


def truncate(path):
    path.write_bytes(path.read_bytes()[:-100])


def foreign(path):
    with h5py.File(path, "w") as file:
        file["x"] = [1]


def newer(path):
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3


def gutted(path):
    with h5py.File(path, "r+") as file:
        del file["_run/commits"]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (truncate, "is truncated"),
        (foreign, "not an nsmpi run file"),
        (newer, "format version 3"),
        (gutted, "is damaged"),
        (lambda path: path.write_text("K0,L\n230,60\n"), "not HDF5"),
        (lambda path: path.write_text(""), "not HDF5"),
        (Path.unlink, "No such file"),
    ],
)
def test_an_unreadable_file_gets_one_line(nsmpi, finished, spoil, cause):
    spoil(finished)
    assert cause in nsmpi("status", finished, status=2).err


def test_the_stored_file_of_version_1_opens(nsmpi, tmp_path):
    """Never regenerate this file: it stands for the files that users have."""
    with RunFile(shutil.copy(VERSION_1, tmp_path), trust=True) as run:
        assert run.metadata["format_version"] == 1
        assert run.scenarios == ("filter", "measured") and not run.partial
        assert run.read("measured", "R_1.4").shape == (2, 20)
        assert run.read("measured", "R_1.4")[1, -1] == 12.066975559343561
        assert run.evidence("measured") == (-2.7224530205113013, 0.10618767950237201)
        assert list(run.acceptance("measured")) == [0.205, 0.135]
        assert list(run.metadata["checksums"]) == ["slope.py"]
        # Its study still restores, and its draws are still those EOSs' stars.
        theta = np.stack([run.read("measured", p).ravel() for p in run.study.priors.names], axis=1)
        log_likelihood, _ = run.study.target("measured").evaluate(theta)
        np.testing.assert_allclose(log_likelihood, run.read("measured", "lnL").ravel(), atol=0.05)
    assert "complete" in nsmpi("status", VERSION_1).out


def test_columns_keep_their_units_and_labels(reference):
    with RunFile(reference) as run, h5py.File(reference) as file:
        assert [file["filter/posterior/K0"].attrs[x] for x in ("units", "label")] == ["MeV", "K_0"]
        assert run.describe("R_1.4") == Quantity("R_1.4", "km", "R_{1.4}")
        assert "radius" in run.describe("lnL_radius").label  # of the second scenario alone
        assert "study" not in vars(run), "the study was not needed"
        with pytest.raises(InputError, match="has no 'R_9'"):
            run.describe("R_9")


@pytest.mark.parametrize("count", [300, pytest.param(4200, marks=pytest.mark.slow)])
def test_any_number_of_columns_fits_in_the_room_reserved(study, output, count):
    shapes = {"wide": layout.Shape(tuple(f"x{k}" for k in range(count)), 2, 10, 3)}
    create_run(output, load_study(study), shapes, {})
    assert output.stat().st_size < 2000 * count < require_room(output, load_study(study), shapes)
    with h5py.File(output) as file:
        group = file["wide/posterior"]
        for name in ("x0", f"x{count - 1}"):
            for axis, scale in enumerate(("chain", "draw")):
                assert h5py.h5ds.is_attached(group[name].id, group[scale].id, axis)
