"""Makes each file-system call of each command fail, with each error of its manual page.

    python tests/file_fault_trials.py [--mpi own|open_mpi] [--sample N] [CASE ...]

The calls are those that strace sees in a run without faults. Each error is given once to all such
calls, and then a typical error to single calls and to all from some point on. A trial passes if the
command does its work, or ends with one line that names the error and loses nothing.
"""

import argparse
import io
import os
import random
import sys
import tempfile
from collections import Counter
from contextlib import chdir, redirect_stdout
from pathlib import Path

from nsmpi.parallel.threads import ONE_THREAD

os.environ.update(ONE_THREAD)  # before NumPy loads

from nsmpi.cli import main as nsmpi
from support import launching
from support.file_faults import CASES, Fault, Trials

PATH = "EACCES EFAULT ELOOP ENAMETOOLONG ENOENT ENOMEM ENOTDIR "
WRITE = "EAGAIN EBADF EDESTADDRREQ EDQUOT EFAULT EFBIG EINTR EINVAL EIO ENOSPC EPERM EPIPE "
READ = "EAGAIN EBADF EFAULT EINTR EINVAL EIO EISDIR "
SEEK = "EBADF EINVAL ENXIO EOVERFLOW ESPIPE "
STAT = PATH + "EBADF EINVAL EOVERFLOW"
UNLINK = PATH + "EBADF EBUSY EINVAL EIO EISDIR EPERM EROFS"
# From Linux man-pages 6.03. Every call also gets the errors of NETWORK.
ERRORS = {
    "chmod": PATH + "EBADF EINVAL EIO EOPNOTSUPP EPERM EROFS",
    "close": "EBADF EDQUOT EINTR EIO ENOSPC",
    "fallocate": "EBADF EDQUOT EFBIG EINTR EINVAL EIO ENODEV ENOSPC EPERM ESPIPE ETXTBSY",
    "fcntl": "EACCES EAGAIN EBADF EBUSY EDEADLK EFAULT EINTR EINVAL EMFILE ENOLCK ENOTDIR EPERM",
    "flock": "EACCES EAGAIN EBADF EINTR EINVAL ENOLCK",
    "fstat": STAT,
    "fsync": "EBADF EDQUOT EINTR EINVAL EIO ENOSPC EROFS",
    "ftruncate": PATH + "EBADF EFBIG EINTR EINVAL EIO EISDIR EPERM EROFS ETXTBSY",
    "getdents64": "EBADF EFAULT EINVAL ENOENT ENOTDIR",
    "ioctl": "EBADF EFAULT EINVAL ENOTTY",
    "lseek": SEEK,
    "lstat": STAT,
    "mkdir": PATH + "EBADF EDQUOT EEXIST EINVAL EMLINK ENOSPC EPERM EROFS",
    "newfstatat": STAT,
    "openat": PATH + "EAGAIN EBADF EBUSY EDQUOT EEXIST EFBIG EINTR EINVAL EISDIR EMFILE ENFILE "
    "ENODEV ENOSPC ENXIO EOVERFLOW EPERM EROFS ETXTBSY",
    "pread64": READ + SEEK + "EACCES",
    "preadv": READ + SEEK,
    "preadv2": READ + SEEK,
    "pwrite64": WRITE + SEEK + "EACCES",
    # Python takes its EAGAIN for "no data yet"; only a non-blocking descriptor gives that.
    "read": READ.replace("EAGAIN", ""),
    "readlink": PATH + "EBADF EINVAL EIO",
    "rename": PATH + "EBADF EBUSY EDQUOT EEXIST EINVAL EISDIR EMLINK ENOSPC ENOTEMPTY EPERM EROFS "
    "EXDEV",
    "rmdir": PATH + "EBUSY EINVAL ENOTEMPTY EPERM EROFS",
    "stat": STAT,
    "statfs": PATH + "EBADF EINTR EIO EOVERFLOW",
    "unlink": UNLINK,
    "unlinkat": UNLINK,
    "write": WRITE,
}
NETWORK = "EIO ENOSYS EOPNOTSUPP ESTALE 524"
MOST_MOMENTS = 8


def faults(calls, rng):
    """`calls` has, for each rank, how often it makes each call."""
    for call in sorted(set().union(*calls.values())):
        for error in sorted({*ERRORS[call].split(), *NETWORK.split()}):
            # Python and MPI repeat an interrupted call, so that error has to pass.
            yield Fault(call, error, "1" if error == "EINTR" else "1+")
    for rank, counts in calls.items():
        for call, count in sorted(counts.items()):
            moments = {1, count, *rng.sample(range(1, count + 1), min(count, MOST_MOMENTS - 2))}
            for moment in sorted(moments):
                yield Fault(call, "EIO", str(moment), int(rank))
                yield Fault(
                    call,
                    "ENOSPC" if "ENOSPC" in ERRORS[call] else "ESTALE",
                    f"{moment}+",
                    int(rank),
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--mpi", choices=("own", "open_mpi"), help="run on 2 ranks of this MPI")
    parser.add_argument("--calls", nargs="+", help="only these system calls")
    parser.add_argument("--sample", type=int, help="only so many trials of each case, at random")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    installation = args.mpi and getattr(launching, args.mpi)()
    rng, failures = random.Random(args.seed), 0
    for name in args.cases or CASES:
        with tempfile.TemporaryDirectory() as root:
            trials = Trials(CASES[name], Path(root), installation)
            if name != "doctor":  # It starts MPI, which a fork cannot share.
                with chdir(trials.clean), redirect_stdout(io.StringIO()):
                    nsmpi(CASES[name].words)  # Each trial is a fork, and finds all modules loaded.
            chosen = [x for x in faults(trials.calls, rng) if x.call in (args.calls or [x.call])]
            tally = Counter()
            for fault in rng.sample(chosen, min(args.sample or len(chosen), len(chosen))):
                try:
                    tally[trials.run(fault)] += 1
                except AssertionError as error:
                    tally["FAILED"] += 1
                    print(f"FAILED {name} {tuple(fault)}: {str(error)[-600:]!r}", flush=True)
        print(f"RESULT {name}: {dict(tally)}", flush=True)
        failures += tally["FAILED"]
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
