import shutil

import pytest

from nsmpi.cli import main
from support import launching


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
