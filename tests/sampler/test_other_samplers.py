"""The likelihood and prior transform mean to another sampler what they mean to ours."""

import math
import runpy
from pathlib import Path

import pytest

import nsmpi
from nsmpi.parallel.threads import one_thread


@pytest.mark.slow
def test_the_nautilus_example_agrees_with_a_run(tmp_path):
    with one_thread():
        theirs = runpy.run_path(Path(__file__).parents[2] / "examples/other_sampler.py")
    settings = {"walkers": 2, "burn_in": 5000, "steps": 20_000, "processes": 1}
    run = nsmpi.sample("paper", tmp_path / "run.h5", scenario="nicer", **settings)
    ln_z, error = run.evidence("nicer")
    assert abs(theirs["ln_z"] - ln_z) < 3 * math.hypot(theirs["ln_z_error"], error) < 0.07
    radii = run.read("nicer", "R_1.4")
    assert abs(theirs["mean_radius"] - radii.mean()) < 3 * radii.std() * math.sqrt(2 / 3000)
