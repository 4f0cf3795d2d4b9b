"""Under NSMPI_TEST_REQUIRE=1, a test that lacks data or a tool fails."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = """
import pytest

def test_tool(): pytest.importorskip("no_such_module")
def test_data(shared_data): pass
def test_processor(): pytest.skip("this processor has no avx512")
@pytest.mark.skipif(True, reason="needs a compiler")
def test_marked(): pass
"""


@pytest.mark.parametrize(
    ("required", "shared", "failures"),
    [
        ("", True, set()),
        ("1", False, {"test_tool", "test_marked", "test_module.py"}),
        ("1", True, {"test_tool", "test_marked", "test_module.py", "test_data"}),
    ],
)
def test_only_fair_skips_remain(tmp_path, required, shared, failures):
    folder = tmp_path / "clone" / "tests"
    folder.mkdir(parents=True)
    if shared:
        (tmp_path / "shared").mkdir()
    shutil.copy(Path(__file__).with_name("conftest.py"), folder)
    (folder / "test_each.py").write_text(TESTS)
    (folder / "test_module.py").write_text("import pytest; pytest.importorskip('no_such_module')")
    variables = {"NSMPI_TEST_REQUIRE": required, "NSMPI_TEST_DATA": ""}
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"],
        cwd=folder,
        env=os.environ | variables | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": ""},
        capture_output=True,
        text=True,
    )
    failed = re.findall(r"^(?:FAILED|ERROR) (?:\S+::)?(\S+)", result.stdout, re.M)
    assert set(failed) == failures
    assert result.returncode == bool(failures)
