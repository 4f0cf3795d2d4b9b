"""lnL_nicer, the paper's NICER likelihood, without the cost of loading a study."""

import tomllib
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.constraints.frame import normal_frame
from nsmpi.kernels import curve_likelihood

if TYPE_CHECKING:
    from nsmpi.stars.batch import Batch


@cache
def _pulsar_frames() -> Floats:
    paper = tomllib.loads((Path(__file__).parents[1] / "study/presets/paper.toml").read_text())
    pulsars = [paper["constraints"][name] for name in paper["scenarios"]["nicer"]["constraints"]]
    return np.array([normal_frame(p["mass"], p["radius"], p["correlation"]) for p in pulsars])


def nicer_log_likelihood(batch: "Batch") -> Floats:
    """The `nicer` scenario of the `paper` preset; -inf for an EOS without stars."""
    curves = batch.curves()
    return curve_likelihood.normal_peak(curves.mass, curves.radius, curves.branch, _pulsar_frames())
