"""Mounts that say little, and names that nsmpi has no right to."""

import os
import shutil

import pytest

from nsmpi.outputs import disk
from support.launching import step_of


def test_a_mount_that_gives_its_size_as_zero_is_not_taken_for_full(
    nsmpi, study, output, monkeypatch
):
    """FUSE answers so for a file system that has no statfs."""
    nothing = shutil.disk_usage(output.parent)._replace(total=0, used=0, free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: nothing)
    nsmpi("run", study, "-o", output, "--steps", 30)
    assert step_of(output) == 730


def test_a_write_that_is_cut_short_goes_on(tmp_path, monkeypatch):
    pwrite = os.pwrite
    monkeypatch.setattr(os, "pwrite", lambda file, data, at: pwrite(file, data[:3], at))
    with (tmp_path / "file").open("wb") as file:
        disk.write_at(file.fileno(), b"neutron star", 2)
    assert (tmp_path / "file").read_bytes() == b"\0\0neutron star"


def test_an_error_is_not_taken_for_absence(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    assert disk.exists(tmp_path) and not disk.exists(tmp_path / "missing")
    with pytest.raises(OSError, match="symbolic links"):
        disk.exists(tmp_path / "loop")


def test_a_users_file_with_a_drafts_name_is_left_alone(nsmpi, study, output):
    mine = output.with_name("run.h5.draft")
    mine.write_text("my notes")
    nsmpi("run", study, "-o", output, "--steps", 30)
    assert mine.read_text() == "my notes"
    assert set(output.parent.iterdir()) == {mine, output}
