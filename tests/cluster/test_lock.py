import errno
import fcntl
import json
import socket
import subprocess
import threading
import time

import pytest

from nsmpi.errors import InputError
from nsmpi.runfile import lock
from nsmpi.runfile.lock import RunLock, live_holder


@pytest.fixture(params=["flock", "no flock"], autouse=True)
def file_system(request, monkeypatch):
    def unsupported(*arguments):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(lock, "BEAT", 0.05)
    if request.param == "no flock":
        monkeypatch.setattr(fcntl, "flock", unsupported)


def leave_lock(output, host, pid):
    output.with_name("run.h5.lock").write_text(json.dumps([host, pid, time.time()]).ljust(512))


def test_a_second_holder_is_refused_until_the_first_leaves(output):
    with RunLock(output):
        assert live_holder(output).endswith(socket.gethostname())
        with pytest.raises(InputError, match="another job"), RunLock(output):
            pass
    assert live_holder(output) is None
    with RunLock(output) as second:
        second.verify()
    assert not list(output.parent.iterdir())


@pytest.mark.parametrize("host", [socket.gethostname(), "other-node"])
def test_a_dead_jobs_lock_is_taken_over(output, host, monkeypatch):
    monkeypatch.setattr(lock, "SILENCE", 0.2)
    with subprocess.Popen(["true"]) as dead:
        pass
    leave_lock(output, host, dead.pid)
    with RunLock(output) as mine:
        mine.verify()


def test_a_heartbeat_from_another_node_is_respected(output):
    """As where flock holds only within a node."""
    done = threading.Event()

    def beat():
        while not done.wait(0.02):
            leave_lock(output, "other-node", 1)

    leave_lock(output, "other-node", 1)
    heart = threading.Timer(0.2, beat)
    heart.start()
    try:
        with pytest.raises(InputError, match="another job"), RunLock(output):
            pass
    finally:
        done.set()
        heart.join()
