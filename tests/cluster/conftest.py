import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pytest

from nsmpi.cli import main
from support import launching

BRAKE = """
import os, time
import numpy as np

def log_likelihood(batch):
    if os.path.exists(os.environ.get("BRAKE", "")):
        time.sleep(0.05)
    return np.zeros(len(batch))
"""


class Braked(NamedTuple):
    """A study that crawls until `release()`, so that a test can catch it running on any machine."""

    study: Path
    reference: Path
    release: Callable[[], None]


@pytest.fixture(scope="session")
def own():
    return launching.own()


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "small.toml"
    path.write_text(launching.SMALL_STUDY)
    return path


@pytest.fixture(scope="session")
def reference(study):
    """The small study, run in one process and never interrupted. Not to be changed."""
    path = study.with_name("reference.h5")
    assert main(["run", str(study), "-o", str(path)]) == 0
    return path


@pytest.fixture(scope="session")
def unbraked(tmp_path_factory):
    study = tmp_path_factory.mktemp("braked") / "braked.toml"
    study.write_text(launching.PYTHON_STUDY.replace("burn_in = 100", "burn_in = 0"))
    study.with_name("mine.py").write_text(BRAKE)
    assert main(["run", str(study), "-o", str(study.with_suffix(".h5"))]) == 0
    return study, study.with_suffix(".h5")


@pytest.fixture
def braked(unbraked, tmp_path, monkeypatch):
    brake = tmp_path / "brake"
    brake.touch()
    monkeypatch.setenv("BRAKE", str(brake))
    return Braked(*unbraked, brake.unlink)


@pytest.fixture
def output(tmp_path):
    return tmp_path / "run.h5"


@pytest.fixture
def finished(reference, output):
    """A copy of the reference."""
    return shutil.copy(reference, output)


@pytest.fixture
def nsmpi(capsys):
    """Runs a command in this process, checks its status, and gives what it printed."""

    def run(*words, status=0):
        capsys.readouterr()
        assert main(list(map(str, words))) == status
        printed = capsys.readouterr()
        if status == 2:
            assert len(printed.err.splitlines()) == 1, printed.err
        return printed

    return run
