"""How much of a posterior rests on matter that its model does not describe well."""

import numpy as np

from nsmpi.convergence import mean_ess
from nsmpi_analysis.reductions.prior import Estimate
from nsmpi_analysis.reductions.sizes import band_draws
from nsmpi_analysis.run import Run, reduction
from nsmpi_analysis.solving import in_batches

# Each flag of a batch, and what an EOS with that flag has.
EXTRAPOLATIONS = {
    "crust_past_table": "a crust past the crust table's end",
    "negative_symmetry_energy": "a negative symmetry energy inside a star",
}


@reduction
def extrapolation(run: Run, scenario: str, size: int | None = None) -> dict[str, Estimate]:
    """The fraction of the posterior with each of EXTRAPOLATIONS that the model can have."""
    if not run.can_solve:
        return {}
    theta = run.subsample(scenario, size or band_draws(run))
    flags = in_batches(run.solve, theta, lambda x: x.table(list(EXTRAPOLATIONS)))
    fractions = {}
    for name, values in zip(EXTRAPOLATIONS, flags.T, strict=True):
        if np.isfinite(values).any():
            spread = float(np.nanstd(values))
            ess = mean_ess(values.reshape(run.shape(scenario)[0], -1))
            fractions[name] = Estimate(float(np.nanmean(values)), spread and spread / ess**0.5)
    return fractions
