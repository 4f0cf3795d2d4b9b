"""Published data, and the rule that nothing is skipped under NSMPI_TEST_REQUIRE=1.

Only what no installation can supply may still be skipped. Such a skip's reason starts with
"this ", as in "this processor has no avx512".
"""

import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Published sample files and EOS tables, which their licences keep out of the repository."""
    beside = Path(__file__).parents[2] / "shared"
    named = os.environ.get("NSMPI_TEST_DATA")
    if not named and not beside.is_dir():
        pytest.skip("this checkout has no published data: set NSMPI_TEST_DATA to their folder")
    folder = Path(named or beside / "data")
    if not folder.is_dir():
        pytest.skip(f"there is no folder {folder} of published data")
    return folder


@pytest.fixture(scope="session", autouse=True)
def state_folder(tmp_path_factory):
    """Keeps the record of trusted code out of the developer's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


def fail_if_required(report):
    required = os.environ.get("NSMPI_TEST_REQUIRE", "") not in ("", "0")
    if required and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if not reason.startswith("this "):
            report.outcome = "failed"
            report.longrepr = f"NSMPI_TEST_REQUIRE allows no skip: {reason}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_required((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_required((yield))
