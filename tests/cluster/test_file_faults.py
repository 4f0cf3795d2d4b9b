"""A few of the trials of file_fault_trials.py: what real mounts lack, and how they fail."""

import shutil

import pytest

from support import launching
from support.file_faults import CASES, Fault, Trials

pytestmark = pytest.mark.slow

LACKS = [
    Fault("fallocate", "EOPNOTSUPP"),  # NFS before 4.2, Lustre on ZFS, FUSE
    Fault("flock", "524"),  # Cray DVS
    Fault("fsync", "524"),
    Fault("statfs", "ENOSYS"),
]
FAILURES = {
    "new": [
        Fault("fallocate", "EDQUOT"),
        Fault("pwrite64", "ENOSPC"),  # in the lock file
        Fault("pwrite64", "EDQUOT", "20+"),  # while HDF5 builds the file
        Fault("rename", "EACCES"),
    ],
    "resumed": [
        Fault("newfstatat", "ELOOP"),
        Fault("pread64", "EIO"),
        Fault("pwrite64", "ENOSPC", "9+"),  # within a checkpoint
        Fault("read", "ESTALE"),
    ],
    "extended": [Fault("fallocate", "ENOSPC"), Fault("fsync", "EIO", "2"), Fault("mkdir", "EROFS")],
    "trimmed": [Fault("rename", "EBUSY")],
    "status": [Fault("openat", "EMFILE"), Fault("read", "EIO")],
    "calibrate-resumed": [Fault("pwrite64", "ENOSPC", "3+"), Fault("ftruncate", "EIO")],
}


@pytest.fixture(autouse=True)
def strace():
    launching.require(shutil.which("strace"), "strace")


@pytest.mark.parametrize("case", ["new", "extended", "doctor"])
def test_a_mount_may_lack_what_is_not_needed(own, case, tmp_path):
    trials = Trials(CASES[case], tmp_path, None if case == "extended" else own)
    for fault in LACKS:
        assert trials.run(fault) == "worked", fault


@pytest.mark.parametrize("case", FAILURES)
def test_a_failing_call_gives_one_line_and_loses_nothing(case, tmp_path):
    trials = Trials(CASES[case], tmp_path)
    for fault in FAILURES[case]:
        assert trials.run(fault) == "one line", fault


@pytest.mark.parametrize("installation", [launching.own, launching.parallel_h5py])
def test_one_rank_whose_disk_fails_ends_them_all(installation, tmp_path):
    trials = Trials(CASES["resumed"], tmp_path, installation())
    for fault in (Fault("pwrite64", "ENOSPC", "19+", rank=0), Fault("fsync", "EIO", "2+", rank=1)):
        assert trials.run(fault) == "one line", fault
