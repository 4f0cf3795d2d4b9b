import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Published sample files and EOS tables, which their licences keep out of the repository."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("NSMPI_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("set NSMPI_TEST_DATA to a folder of published data")
    return folder
