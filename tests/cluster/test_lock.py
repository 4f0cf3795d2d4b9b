import errno
import fcntl
import json
import os
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import Mock

import pytest

from nsmpi.errors import InputError
from nsmpi.runfile import lock
from nsmpi.runfile.lock import RunLock, live_holder


def is_flocked(descriptor):
    return "FLOCK" in Path(f"/proc/self/fdinfo/{descriptor}").read_text()


def make_locks_mandatory(monkeypatch):
    """As flock(2) says of SMB: I/O fails with EACCES through all but the holder's descriptor."""
    flock, holders = fcntl.flock, set()

    def check(descriptor):
        for holder in holders - {descriptor}:
            with suppress(FileNotFoundError):  # It was closed.
                if is_flocked(holder) and os.path.sameopenfile(holder, descriptor):
                    raise OSError(errno.EACCES, os.strerror(errno.EACCES))

    def guarded(call):
        return lambda descriptor, *rest: check(descriptor) or call(descriptor, *rest)

    def take(descriptor, operation):
        flock(descriptor, operation)
        holders.add(descriptor)

    monkeypatch.setattr(fcntl, "flock", guarded(take))
    monkeypatch.setattr(os, "pread", guarded(os.pread))
    monkeypatch.setattr(os, "pwrite", guarded(os.pwrite))


@pytest.fixture(params=["flock", "mandatory", errno.ENOSYS, 524], autouse=True)
def file_system(request, monkeypatch):
    def unsupported(*arguments):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(lock, "BEAT", 0.05)
    if request.param == "mandatory":
        if sys.platform != "linux":
            pytest.skip("this system has no /proc")
        make_locks_mandatory(monkeypatch)
    elif request.param != "flock":
        monkeypatch.setattr(fcntl, "flock", unsupported)


def leave_lock(output, host, pid):
    output.with_name("run.h5.lock").write_text(json.dumps([host, pid, time.time()]).ljust(512))


def test_a_second_holder_is_refused_until_the_first_leaves(output):
    with RunLock(output) as first:
        assert "process" in live_holder(output)
        with pytest.raises(InputError, match="another job"), RunLock(output):
            pass
        first.verify()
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


def test_a_holder_notices_that_its_lock_is_gone(output):
    with RunLock(output) as first:
        output.with_name("run.h5.lock").unlink()
        with pytest.raises(InputError, match="was removed"):
            first.verify()


def test_a_live_job_that_got_no_flock_is_respected(output, monkeypatch):
    """As after one ENOLCK from an NFS lock daemon that was restarting."""
    with ExitStack() as held:
        with monkeypatch.context() as patch:
            patch.setattr(fcntl, "flock", Mock(side_effect=OSError(errno.ENOLCK, "No locks")))
            first = held.enter_context(RunLock(output))
        with pytest.raises(InputError, match="another job"), RunLock(output):
            pass
        first.verify()


@pytest.mark.parametrize("kind", ["notes", "JSON", "link", "dangling link", "folder", "pipe"])
def test_what_else_has_the_lock_files_name_is_left_alone(output, kind):
    name, precious = output.with_name("run.h5.lock"), output.with_name("precious")
    precious.touch()
    {
        "notes": lambda: name.write_text("my notes"),
        "JSON": lambda: name.write_text('["a", 1, 2.0]'),
        "link": lambda: name.symlink_to(precious),
        "dangling link": lambda: name.symlink_to("missing"),
        "folder": name.mkdir,
        "pipe": lambda: os.mkfifo(name),
    }[kind]()

    def listing():
        return {path: path.is_file() and path.read_bytes() for path in output.parent.iterdir()}

    before = listing()
    assert live_holder(output) is None
    with pytest.raises(InputError, match="something else has it"), RunLock(output):
        pass
    assert listing() == before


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
