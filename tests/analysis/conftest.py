import pytest

import nsmpi_analysis
from support.short_runs import STUDY, sample


@pytest.fixture(scope="session")
def short_run(tmp_path_factory):
    """A real run of support.short_runs.STUDY, opened."""
    with nsmpi_analysis.open(sample(tmp_path_factory.mktemp("short") / "short.h5", STUDY)) as run:
        yield run
