"""Kills runs at random moments, resumes them, and compares them with runs never interrupted.

    python tests/kill_trials.py --kills 200

Each job has its own number of ranks and its own writer. Run it in an environment made from
environment.yml to include the mpio writer. It needs the `test` extra.
"""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter
from pathlib import Path

import h5py
import psutil

from nsmpi.outputs.drafts import remove_drafts
from support import launching
from support.launching import SMALL_STUDY, assert_is_start_of, assert_same_run, step_of, wait_until

BURN_IN, STEPS, MORE_STEPS = 700, 1500, 2600


class Trials:
    def __init__(self, installation, writers, folder, seed):
        self.installation, self.writers, self.random = installation, writers, random.Random(seed)
        self.study, self.path = folder / "study.toml", folder / "killed.h5"
        self.study.write_text(SMALL_STUDY)
        self.references = {steps: folder / f"{steps}.h5" for steps in (STEPS, MORE_STEPS)}
        for steps, path in self.references.items():
            installation.run(0, "run", self.study, "-o", path, "--steps", steps)
        self.tally = Counter()

    def has_draft(self):
        return any(self.path.parent.glob(".nsmpi-draft-*"))

    def job(self, steps, *options):
        ranks, writer = self.random.choice((0, 2, 2, 3, 3)), self.random.choice(self.writers)
        words = ["run", self.study, "-o", self.path, "--resume", "--steps", steps]
        description = f"{ranks} ranks, {writer}" if ranks else "no launcher"
        return description, self.installation.start(ranks, *words, "--writer", writer, *options)

    def kill(self, steps, making_file):
        """One job, killed as it makes the file or else at a random step. Checks what it leaves."""
        before = step_of(self.path)
        goal = before + self.random.randint(1, 500)
        delay, victim = self.random.uniform(0, 0.04), self.random.choice(("all", 0, -1))
        if making_file:
            remove_drafts(self.path)
        # So many checkpoints that most kills land within one.
        description, started = self.job(steps, "--checkpoint", "0.002")
        with started as job:
            if making_file:
                in_time = wait_until(self.has_draft, job, poll=0.002)
            else:
                in_time = wait_until(lambda: step_of(self.path) >= goal, job)
            ranks = launching.ranks_of(job) if in_time else []
            time.sleep(delay)
            launching.send(signal.SIGKILL, ranks if victim == "all" else ranks[victim:][:1])
            job.communicate(timeout=launching.TIMEOUT)
            psutil.wait_procs([r for r in ranks if r.pid != job.pid], timeout=0.1)
        if job.returncode == 0:
            return
        assert in_time, f"{job.args} failed by itself"
        after = step_of(self.path)
        assert after >= (before if making_file else goal), "a checkpoint was lost"
        if after >= 0:
            assert_is_start_of(self.path, self.references[MORE_STEPS])
        if self.has_draft():
            moment = "creation" if after < 0 else "extension"
        else:
            moment = "burn-in" if after < BURN_IN else "production"
        who = {"all": "all ranks", 0: "rank 0", -1: "the last rank"}[victim]
        self.tally.update(["kills", f"during {moment}", f"on {description}", f"of {who}"])

    def round(self, most_kills):
        """A run, then its extension; each is killed up to `most_kills` times, and then finished."""
        self.path.unlink(missing_ok=True)
        for steps, reference in self.references.items():
            for number in range(most_kills):
                if step_of(self.path) < BURN_IN + steps:
                    self.kill(steps, making_file=number == 0)
            with self.job(steps)[1] as job:
                launching.finish(job, 0)
            assert_same_run(self.path, reference)
            self.tally["finished runs, all identical"] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    writers = ["mpi-io", "mpio"] if h5py.get_config().mpi else ["mpi-io"]
    with tempfile.TemporaryDirectory() as folder:
        trials = Trials(launching.own(), writers, Path(folder), args.seed)
        while trials.tally["kills"] < args.kills:
            trials.round(most_kills=7)
            print(trials.tally["kills"], "kills so far", flush=True)
    for what, count in sorted(trials.tally.items()):
        print(f"{count:5} {what}")


if __name__ == "__main__":
    main()
