import os
import signal

import pytest

from nsmpi.cli import main
from nsmpi.parallel.signals import STOP_SIGNALS


@pytest.fixture
def nsmpi(capsys, monkeypatch):
    """Runs a command in this process, checks its status, and gives what it printed."""
    monkeypatch.setattr(os, "environ", os.environ.copy())
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}

    def run(*words, status=0):
        found = main([*map(str, words), "--processes", "1"])
        printed = capsys.readouterr()
        assert found == status, printed
        return printed

    yield run
    for number, handler in handlers.items():
        signal.signal(number, handler)
