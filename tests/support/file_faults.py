"""Runs a command while strace makes one system call fail on its files, and judges the outcome.

python -m support.file_faults SPEC   is one MPI rank of such a trial.
"""

import errno
import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from nsmpi.cli import main
from nsmpi.outputs import drafts
from nsmpi.runfile import RunFile
from support import launching
from support.mock_studies import SMALL

# Once, and not in each fork, where strace would slow it down.
for module in ("nsmpi.run.job", "nsmpi.convergence", "nsmpi.simulation.journal"):
    import_module(module)

TOKEN = "0badcafe"  # in place of the random part of a name, so that strace can be given the path
RUN, JOURNAL, DOCTOR = "run.h5", "simulations.jsonl", f"nsmpi-doctor-{TOKEN}.h5"
PATIENCE = 60  # s, after which a command counts as hung

# Errors that say only "not here". The command must then do its work.
UNSUPPORTED = {"EINVAL", "ENOSYS", "EOPNOTSUPP", "524"}
# What removing a draft or a lock file takes: if that fails, it stays until the next run.
CLEANING_CALLS = {"unlink", "unlinkat", "rmdir", "getdents64", "openat", "newfstatat", "close"}

# How nsmpi, Python or ROMIO says what a call or an error means.
OTHER_WORDS = {
    "lseek": "not seekable",
    "ENOENT": "was removed|not see the same|no folder|does not exist",
    "ENOSPC": "not enough space",
    ("newfstatat", "ENOENT"): "file exists",  # A draft stays, and TOKEN gives the next its name.
    ("flock", "EAGAIN"): "another job",
    ("write", "EAGAIN"): "without blocking",
    ("pread64", "EACCES"): "another job",  # as from SMB's mandatory lock
}


class Fault(NamedTuple):
    call: str
    error: str  # a name from errno, or a number
    when: str = "1+"  # strace's: "3" is the third such call, and "3+" that and all after it
    rank: int | None = None  # None: on every rank

    @property
    def cause(self):
        number = int(self.error) if self.error.isdigit() else getattr(errno, self.error)
        return os.strerror(number).lower()

    @property
    def is_harmless(self):
        if self.call == "flock" and self.error == "EAGAIN":  # It means that the lock is held.
            return False
        if self.call == "fallocate":
            return self.error not in ("ENOSPC", "EDQUOT", "EFBIG", "EIO")
        is_lack = self.call == "statfs" or (self.call == "fsync" and self.error in UNSUPPORTED)
        return (is_lack and self.when == "1+") or self.call in ("flock", "chmod")


@dataclass(frozen=True)
class Case:
    """A command, and the commands (each with its own fault) that prepare its folder."""

    name: str
    words: tuple[str, ...]
    preparation: tuple[tuple[tuple[str, ...], Fault | None], ...] = ()
    status: int = 0


def _run(*words):
    return ("run", "../plain.toml", "-o", RUN, "--resume", "--scenario", "pulsar", *words)


def _farm(command, simulations, *words):
    options = "--simulations", str(simulations), "--processes", "1", "--resume"
    return (command, "../plain.toml", "-o", ".", *options, *words)


SHORT, LONG = _run("--steps", "30"), _run("--steps", "60")
AIMING = ("run", "../aiming.toml", *_run()[2:])
FORECAST = _farm("forecast", 2, "--masses", "1.4", "--precisions", "0.5", "--scenario", "none")
_STOPPED = (
    (SHORT, None),
    (LONG, Fault("preadv,preadv2", "EIO")),
)  # It ends as it reads its walkers.
CASES = {
    case.name: case
    for case in (
        Case("new", SHORT),
        Case("resumed", LONG, _STOPPED),
        Case("extended", LONG, ((SHORT, None),)),
        Case("trimmed", AIMING, ((AIMING, Fault("rename", "EIO", "2")),)),
        Case("doctor", ("doctor", ".")),
        Case("status", ("status", RUN), _STOPPED),
        Case("calibrate", _farm("calibrate", 2), status=3),
        Case("calibrate-resumed", _farm("calibrate", 2), ((_farm("calibrate", 1), None),), 3),
        Case("forecast", FORECAST),
    )
}


class Outcome(NamedTuple):
    status: int | None  # None: it hung
    errors: str
    trace: str


def _watched_paths(folder, is_farm):
    """Each by its full path, which a descriptor has, and as the command spells it."""
    paths = [] if is_farm else [Path()]  # A farm's tables and figures are not on trial here.
    for name in (JOURNAL,) if is_farm else (RUN, DOCTOR):
        draft = Path(f"{drafts._prefix(Path(name))}{drafts._host()}-{os.getpid()}-{TOKEN}")
        paths += [Path(name), Path(name + ".lock"), draft, draft / name]
    return [spelling for path in paths for spelling in (path, folder / path)]


def _main_under_strace(words, fault, log):
    """Attaches strace only now, so that Python starts at full speed, or has started already."""
    secrets.token_hex = lambda _: TOKEN
    rank = int(os.environ.get("PMI_RANK", os.environ.get("OMPI_COMM_WORLD_RANK", 0)))
    options = ["-qq", "-f", "-e", "trace=%file,%desc", "-e", "signal=none", "-o", f"{log}.{rank}"]
    for path in _watched_paths(Path.cwd(), words[0] in ("calibrate", "forecast")):
        options += ["-P", str(path)]
    if fault and fault.rank in (None, rank):
        options += ["-e", f"inject={fault.call}:error={fault.error}:when={fault.when}"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    strace = subprocess.Popen(["strace", *options, "-p", str(os.getpid())], **quiet)
    while "TracerPid:\t0\n" in Path("/proc/self/status").read_text():
        assert strace.poll() is None, "strace could not attach"
        time.sleep(0.002)
    time.sleep(0.01)  # It has yet to stop this process for the first time.
    try:
        return main(words)
    finally:
        strace.terminate()
        strace.wait()


def _run_forked(words, fault, folder, log):
    with tempfile.TemporaryFile("w+") as errors:
        if not (child := os.fork()):
            status = 70
            try:
                os.chdir(folder)
                os.dup2(errors.fileno(), 2)
                sys.stdout, sys.stderr = Path(os.devnull).open("w"), errors  # noqa: SIM115
                sys.unraisablehook = sys.__unraisablehook__
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(PATIENCE)
                status = _main_under_strace(words, fault, log) if log else main(words)
            except BaseException:
                traceback.print_exc()
            finally:
                errors.flush()
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        errors.seek(0)
        return None if status == -signal.SIGALRM else status, errors.read()


def _run_on_ranks(installation, words, fault, folder, log):
    spec = json.dumps([words, fault, str(log)])
    env = {"PYTHONPATH": str(Path(__file__).parents[1])}
    words = "-P", "-m", __name__, spec  # -P: imports stay out of the watched folder.
    with installation.start(2, *words, program="python", cwd=folder, env=env) as job:
        try:
            _, errors = job.communicate(timeout=PATIENCE)
        except subprocess.TimeoutExpired:
            return None, ""
        return job.returncode, errors


def _content(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


class Trials:
    """Trials of one case: on 2 ranks of an installation, or without one in a single process."""

    def __init__(self, case, root, installation=None):
        self.case, self.root, self.installation = case, root.resolve(), installation
        self.before, self.clean, self.folder = (self.root / x for x in ("before", "clean", "trial"))
        (root / "plain.toml").write_text(SMALL)
        (root / "aiming.toml").write_text(
            SMALL.replace("thin = 1", "thin = 1\ntarget_ess = 100\ntarget_r_hat = 1.2")
        )
        self.before.mkdir()
        for words, fault in case.preparation:
            status, errors = _run_forked(words, fault, self.before, self.root / "log")
            assert fault.cause in errors.lower() if fault else status == case.status, errors
        outcome = self._attempt(None)
        assert outcome.status == case.status, outcome.errors
        self.folder.rename(self.clean)
        self.calls = {
            log.suffix[1:]: Counter(re.findall(r"^\d+ +(\w+)\(", log.read_text(), re.MULTILINE))
            for log in sorted(self.root.glob("log.*"))
        }

    def _attempt(self, fault):
        shutil.rmtree(self.folder, ignore_errors=True)
        shutil.copytree(self.before, self.folder)
        status, errors = self._launch(fault, self.root / "log")
        return Outcome(status, errors, "".join(x.read_text() for x in self.root.glob("log.*")))

    def _launch(self, fault, log):
        """Always in one installation, since another compiler's build rounds otherwise."""
        if self.installation:
            log = log or self.root / "unread"
            return _run_on_ranks(self.installation, self.case.words, fault, self.folder, log)
        return _run_forked(self.case.words, fault, self.folder, log)

    def run(self, fault):
        """Gives "worked", "one line" or "not reached"; AssertionError for anything else."""
        status, errors, trace = self._attempt(fault)
        assert status is not None, "it hung"
        assert "Traceback" not in errors and "Exception" not in errors, errors
        worked = status == self.case.status
        if worked:
            self._check_result()
        else:
            assert not fault.is_harmless, f"it should have worked: {errors}"
            self._check_message(fault, status, errors)
            self._check_nothing_lost()
        names = {path.name for path in self.folder.iterdir()}
        litter = names - {path.name for path in self.clean.iterdir()}
        is_held = fault.call == "flock" and not worked  # The lock file is then another job's.
        # Ranks that are stuck within parallel HDF5 can only be killed.
        was_killed = "mpio writer" in errors and not worked and litter == {RUN + ".lock"}
        assert not litter or fault.call in CLEANING_CALLS or is_held or was_killed, f"left {litter}"
        if litter or not (worked or _content(self.folder) == _content(self.before)):
            status, errors = self._launch(None, None)
            assert status == self.case.status, f"the next run failed: {errors}"
            self._check_result()
        return "not reached" if "INJECTED" not in trace else "worked" if worked else "one line"

    def _check_message(self, fault, status, errors):
        lines = [line for line in errors.splitlines() if line.startswith("nsmpi:")]
        assert status in (1, 2) and len(lines) == 1, f"status {status}: {errors}"
        assert self.installation or errors.endswith(lines[0] + "\n"), errors
        wordings = (OTHER_WORDS.get(key) for key in (fault.call, fault.error, fault[:2]))
        cause = "|".join([re.escape(fault.cause), *filter(None, wordings)])
        assert re.search(cause, lines[0].lower()), f"not the cause: {errors}"
        assert "is damaged" not in lines[0], errors

    def _check_nothing_lost(self):
        before, after = self.before / RUN, self.folder / RUN
        assert launching.step_of(after) >= launching.step_of(before), "a checkpoint was lost"
        if after.exists():
            launching.assert_is_start_of(after, self.clean / RUN)
        if (self.before / JOURNAL).exists():
            kept = (self.folder / JOURNAL).read_text()
            assert kept.startswith((self.before / JOURNAL).read_text()), "a result was lost"

    def _check_result(self):
        if (self.clean / JOURNAL).exists():
            assert (self.folder / JOURNAL).read_text() == (self.clean / JOURNAL).read_text()
        elif self.case.words[0] == "run":
            launching.assert_same_run(self.folder / RUN, self.clean / RUN)
        elif (self.clean / RUN).exists():
            with RunFile(self.folder / RUN) as run:
                assert run.partial


if __name__ == "__main__":
    words, fault, log = json.loads(sys.argv[1])
    sys.exit(_main_under_strace(words, fault and Fault(*fault), log))
