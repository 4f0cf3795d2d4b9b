import numpy as np
from numpy.typing import NDArray

from nsmpi.arrays import Floats, Ints

TAIL_SHARE: float

def normal_peak(mass: Floats, radius: Floats, branch: Ints, frames: Floats) -> Floats: ...
def normal_mean(
    mass: Floats,
    radius: Floats,
    branch: Ints,
    frame_values: Floats,
    lowest: float,
    normalised: bool,
) -> Floats: ...
def sample_density(u: Floats, v: Floats, values: NDArray[np.float32], layout: Floats) -> Floats: ...
def sample_mean(
    mass: Floats,
    radius: Floats,
    branch: Ints,
    frame_values: Floats,
    lowest: float,
    normalised: bool,
    values: NDArray[np.float32],
    layout: Floats,
    spacing: float,
    bulk: Floats,
) -> Floats: ...
def merger_integral(
    mass: Floats,
    log_lambda: Floats,
    branch: Ints,
    binaries: Floats,
    values: NDArray[np.float32],
    layout: Floats,
) -> Floats: ...
def pqcd_share(
    eps: Floats, pressure: Floats, n: Floats, mu_high: float, p_high: Floats, n_high: Floats
) -> Floats: ...
