"""Time and memory of `nsmpi-analysis report`, against the run that made its file.

    python benchmarks/report_cost.py paper             # samples on all cores, then reports
    python benchmarks/report_cost.py paper --steps 3000000
    python benchmarks/report_cost.py paper.h5          # a run that exists: its own clock is used

Memory is the peak of the proportional set size, summed over the processes (Linux).
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from nsmpi.parallel.launcher import available_cores
from nsmpi.runfile import RunFile

PROGRAMS = Path(sys.executable).parent


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float


def measure(*words: object) -> Cost:
    def cpu_so_far() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, cpu, peak = time.perf_counter(), cpu_so_far(), 0
    job = psutil.Popen([str(word) for word in words], stdout=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error):  # a process ended between the two calls
            family = [job, *job.children(recursive=True)]
            peak = max(peak, sum(process.memory_full_info().pss for process in family))
        time.sleep(0.1)
    if job.returncode:
        raise SystemExit(f"{words[0]} failed with status {job.returncode}")
    return Cost(time.perf_counter() - start, cpu_so_far() - cpu, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("source", help="a preset, a study file, or a run file (.h5)")
    parser.add_argument("--cores", type=int, default=available_cores())
    args, run_options = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(args.source)
        if path.suffix == ".h5":
            with RunFile(path) as file:
                seconds = file.clock.sampling_seconds or float("nan")  # none in a reweighted run
                run = Cost(seconds, seconds * file.clock.ranks, float("nan"))
        else:
            path = Path(folder, "run.h5")
            launch = (PROGRAMS / "mpiexec", "-n", args.cores, PROGRAMS / "nsmpi")
            run = measure(*launch, "run", args.source, "-o", path, *run_options)
        analysis = (PROGRAMS / "nsmpi-analysis", "report", path, "--processes", args.cores)
        report = measure(*analysis, "-o", Path(folder, "report"))
    print(f"{'':8}{'wall s':>8}{'CPU s':>8}{'MB':>8}")
    for name, cost in (("run", run), ("report", report)):
        print(f"{name:8}{cost.wall:8.1f}{cost.cpu:8.1f}{cost.megabytes:8.0f}")
    print(f"{'ratio':8}{report.wall / run.wall:8.2f}{report.cpu / run.cpu:8.2f}")


if __name__ == "__main__":
    main()
