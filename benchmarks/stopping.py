"""Where `target_ess` stops a run, against stopping at the first check that the chains pass.

python benchmarks/stopping.py [SEEDS]; about 45 CPU seconds a seed.
"""

import contextlib
import io
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nsmpi.cli import main
from nsmpi.convergence import judged_columns
from nsmpi.run.stopping import StoppingRule
from nsmpi.runfile import RunFile

FAR_MODE = Path(__file__).parents[1] / "tests/reference/far_mode.toml"


@contextlib.contextmanager
def sampled(seed: int) -> Iterator[RunFile]:
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "run.h5")
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            assert main(["run", str(FAR_MODE), "-o", str(output), "--seed", str(seed)]) == 0
        with RunFile(output) as run:
            yield run


def first_pass(run: RunFile) -> int | None:
    """The draws of each chain at the first check that passes, however short they are."""
    settings, step = run.study.sampler, 0
    rule = StoppingRule(settings)
    while step < run.progress("far_mode").step:
        step = rule.next_check(step + 1)
        draws = (step - settings.burn_in) // settings.thin
        if all(
            rule.is_met(run.read("far_mode", name, slice(draws)), name in run.study.priors.free)
            for name in judged_columns(run.columns("far_mode"))
        ):
            return draws
    return None


def outcome(run: RunFile, draws: int | None) -> str:
    probability = (run.read("far_mode", "n_trans", slice(draws)) > 0.5).mean()
    steps = f"met at {draws * run.study.sampler.thin:,}" if draws else "not met"
    return f"{steps:>15}, P = {probability:.3f}"


if __name__ == "__main__":
    for seed in range(1, 1 + int(sys.argv[1] if sys.argv[1:] else 20)):
        with sampled(seed) as run:
            stop = run.complete("far_mode") if run.progress("far_mode").reached_target else None
            before, after = outcome(run, first_pass(run)), outcome(run, stop)
            print(f"seed {seed:2}: first pass {before}; nsmpi {after}", flush=True)
