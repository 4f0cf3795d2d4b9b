"""One job's work on a run, from the study to the last checkpoint."""

import dataclasses
import os
import shlex
import signal
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from nsmpi import kernels
from nsmpi.arrays import ceil_div
from nsmpi.outputs.drafts import writing
from nsmpi.parallel import mpi
from nsmpi.parallel.failures import Stopped
from nsmpi.parallel.launcher import own_mpiexec
from nsmpi.parallel.signals import StopRequest
from nsmpi.run.group import form_teams, start_walkers
from nsmpi.run.loop import SamplingLoop
from nsmpi.run.output import Start, format_version, make_room, plan_start, trim
from nsmpi.run.pace import Pace
from nsmpi.run.progress import choose_display, counted, say
from nsmpi.run.status import describe_run
from nsmpi.run.stopping import short_scenarios
from nsmpi.run.user_functions import check_functions, starting_records, stored_records
from nsmpi.run.watch import Watch
from nsmpi.runfile import RunFile
from nsmpi.runfile.lock import RunLock
from nsmpi.runfile.stores import choose_writer, open_store
from nsmpi.runfile.writer import RunWriter
from nsmpi.study import load_study

OVERRIDES = ("steps", "burn_in", "thin", "walkers", "seed", "scenarios")


def run_job(args: Namespace, world: mpi.World, stop: StopRequest) -> None:
    """Every rank calls this, with the arguments of `nsmpi run`. Raises Stopped after a signal."""
    # The file is replaced by renaming, which must happen where a link points.
    with writing(args.output):
        path = Path(os.path.realpath(args.output)) if args.output.is_symlink() else args.output
    writer_name = choose_writer(args.writer, world)
    lock, watch = RunLock(path), Watch(world, stop)

    def attempt(where: str, work: Callable[[], object], is_begun: bool = True) -> None:
        if stopped_by := watch.attempt(work):
            raise stopped(stopped_by, where, args, world.size, is_begun)

    def on_root(where: str, work: Callable[[], object], is_begun: bool = True) -> None:
        attempt(where, work if world.is_root else lambda: None, is_begun)

    with ExitStack() as held:

        def plan() -> Start:
            overrides = {key: vars(args)[key] for key in OVERRIDES if vars(args)[key] is not None}
            version = format_version(path, args.resume)
            study = load_study(args.study, format_version=version, **overrides)
            held.enter_context(lock)
            return plan_start(study, path, args.resume, args.overwrite)

        start = world.from_root(plan)
        study = start.study
        teams = form_teams(study, world.rank, world.size, watch.check)
        # These come before the file is touched, since either may refuse the study.
        where, is_begun = "before its first step", not start.is_new
        if start.is_fresh:
            attempt(where, partial(start_walkers, teams), is_begun)
            records = starting_records(world, teams)
        else:
            where = "as it was being resumed"
            records = stored_records(path, study) if world.is_root else {}
        if not start.is_finished:
            on_root(where, lambda: check_functions(study, records, watch.check), is_begun)

        levels = set(world.gather(kernels.LEVEL))
        command = shlex.join(args.command_line)
        on_root(
            "as its file was being extended", lambda: make_room(start, path, command, watch.check)
        )
        if world.is_root:
            start = _announce(start, world.size, writer_name, levels)

        with open_store(world, path, writer_name) as store:
            writer = RunWriter(world, store, start.shapes)
            if not start.is_fresh:
                for team in teams:
                    team.restore(writer)
            verify_lock = lock.verify if world.is_root else lambda: None
            pace = Pace(args.checkpoint, ceil_div(start.walkers, world.size))
            loop = SamplingLoop(watch, start, teams, writer, pace, verify_lock)
            display = choose_display(args.progress if world.is_root else "none")
            steps = loop.step, study.sampler.burn_in, loop.rule.last_step
            with closing(display(*steps)) as shown:
                stopped_by = loop.run(shown)
        if stopped_by:
            where = f"at step {loop.step:,} of {loop.rule.last_step:,}, so it is partial"
            raise stopped(stopped_by, where, args, world.size)
        if loop.reached:
            on_root("as its file was being trimmed", lambda: trim(path, watch.check))
    conclude = partial(_conclude, path, watch.check) if world.is_root else lambda: None
    if stopped_by := watch.attempt(conclude, patient=True):
        raise stopped(stopped_by, "before its convergence verdict", args, world.size)


def _conclude(path: Path, interrupt: Callable[[], None]) -> None:
    from nsmpi.convergence import verdict_lines  # Slow to import: on rank 0 alone.
    from nsmpi.runfile.verdicts import judge_run

    print(describe_run(path), flush=True)
    with RunFile(path) as run:
        print("", *short_scenarios(run), *verdict_lines(judge_run(run, interrupt)), sep="\n")


def _announce(start: Start, ranks: int, writer: str, levels: set[str]) -> Start:
    """Say what is about to happen, and add this job's vector levels to the run's record."""
    study, settings, walkers = start.study, start.study.sampler, start.walkers
    say(
        f"{study.name}: {counted(walkers, 'walker')} of {settings.burn_in:,} + {settings.steps:,} "
        f"steps on {counted(ranks, 'rank')} ({', '.join(sorted(levels))}; {writer} writer)"
    )
    for note in study.notes:
        say(f"note: {note}")
    if ranks > walkers:
        idle = (
            f"rank {walkers} idles" if ranks == walkers + 1 else f"ranks {walkers}-{ranks - 1} idle"
        )
        say(f"note: there are more ranks than walkers, so {idle}; --walkers would give them work")
    if not start.is_new:
        say(f"resuming from step {min(progress.step for progress in start.progress.values()):,}")
    levels = levels | set(start.clock.vector_levels.decode().split())
    if len(levels) > 1:
        say(
            f"note: this run mixes the vector levels {' and '.join(sorted(levels))}: its chains "
            "are as valid, but not bit for bit those of one level (NSMPI_VECTOR forces one)"
        )
    clock = start.clock._replace(vector_levels=" ".join(sorted(levels)).encode())
    return dataclasses.replace(start, clock=clock)


def stopped(number: int, where: str, args: Namespace, ranks: int, is_begun: bool = True) -> Stopped:
    """Until a run `is_begun`, any file at its path is another run, which must not be resumed."""
    words = list(args.command_line)
    if is_begun:
        words = [*(word for word in words if word not in ("--overwrite", "--resume")), "--resume"]
    launcher = [own_mpiexec(), "-n", str(ranks)] if ranks > 1 else []
    return Stopped(
        f"{signal.Signals(number).name} stopped the run {where}. Nothing is lost. To resume it:\n"
        f"  {shlex.join([*launcher, *words])}"
    )
