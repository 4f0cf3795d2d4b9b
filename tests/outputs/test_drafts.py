"""A file appears whole or not at all, and never in the place of an input."""

import signal
import subprocess
import sys

import pytest

from nsmpi.errors import InputError
from nsmpi.outputs.drafts import refuse_input, replacing, signals_deferred

SIGNALLED_WRITER = """
import signal, sys
from pathlib import Path
from nsmpi.outputs.drafts import replacing
signal.signal(signal.SIGINT, signal.default_int_handler)
with replacing(Path(sys.argv[1])) as draft:
    draft.write_text("half")
    signal.raise_signal(int(sys.argv[2]))
"""


def test_an_input_is_known_by_any_name(tmp_path):
    data = tmp_path / "data"
    data.write_text("1")
    (tmp_path / "copy").write_text("1")
    (tmp_path / "soft").symlink_to(data)
    (tmp_path / "hard").hardlink_to(data)
    (tmp_path / "here").symlink_to(tmp_path)
    for name in ("data", "soft", "hard", "here/data"):
        with pytest.raises(InputError, match="is an input"):
            refuse_input(tmp_path / name, [tmp_path / "missing", data])
    for name in ("copy", "new"):
        refuse_input(tmp_path / name, [data])


def test_a_replaced_file_keeps_its_permissions_and_a_link_is_not_followed(tmp_path):
    file, link = tmp_path / ("x" * 255), tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    for path, text in ((file, "new"), (link, "other")):
        with replacing(path) as draft:
            draft.write_text(text)
    assert (file.read_text(), file.stat().st_mode & 0o777) == ("new", 0o600)
    assert link.read_text() == "other"
    assert set(tmp_path.iterdir()) == {file, link}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_old_file_and_no_lasting_litter(tmp_path, number):
    file = tmp_path / "out"
    file.write_text("old")
    command = [sys.executable, "-c", SIGNALLED_WRITER, file, str(number.value)]
    assert subprocess.run(command, capture_output=True).returncode == -number
    assert file.read_text() == "old"
    if number == signal.SIGKILL:
        with replacing(file) as draft:
            draft.write_text("new")
    assert list(tmp_path.iterdir()) == [file]


def test_a_deferred_signal_arrives_after_the_block():
    events = []
    earlier = signal.signal(signal.SIGUSR1, lambda *_: events.append("signal"))
    try:
        with signals_deferred():
            signal.raise_signal(signal.SIGUSR1)
            events.append("block")
    finally:
        signal.signal(signal.SIGUSR1, earlier)
    assert events == ["block", "signal"]
