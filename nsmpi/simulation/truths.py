"""The true EOSs that a user chooses for a forecast."""

from collections.abc import Sequence

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.inputs.settings import require
from nsmpi.models.parameter_input import names_a_table, read_parameters
from nsmpi.quantities import STATUSES
from nsmpi.simulation import MOST_SIMULATIONS
from nsmpi.simulation.forecast import Stars, solve_radii, stars_name
from nsmpi.study import Study


def read_truths(words: Sequence[str], study: Study, campaigns: Sequence[Stars]) -> Floats:
    """Rows of all parameters, each an EOS that the study's one scenario allows."""
    fixed = {name: prior.fixed for name, prior in study.priors.items() if prior.fixed is not None}
    theta = read_parameters(words, study.solver.model, fixed)
    require(len(theta) <= MOST_SIMULATIONS, f"--truth has more than {MOST_SIMULATIONS:,} rows")

    def refusal(row: int, cause: str) -> InputError:
        place = f"{words[0]}, row {row + 1}" if names_a_table(words) else "--truth"
        return InputError(f"{place}: {cause}")

    for (name, prior), values in zip(study.priors.items(), theta.T, strict=True):
        if (outside := prior.log_pdf(values) == -np.inf).any():
            row, (low, high) = int(outside.argmax()), prior.bounds
            raise refusal(
                row, f"{name} = {values[row]:g} is outside its prior, {low:g} to {high:g}"
            )
    (scenario,) = study.scenarios
    log_likelihoods, _ = study.target(scenario).evaluate(theta)
    if log_likelihoods.min() == -np.inf:
        row = int(log_likelihoods.argmin())
        status = study.solver.solve(theta[row : row + 1]).status[0]
        cause = f"the filter {STATUSES[status]}" if status else f"the data of {scenario}"
        raise refusal(row, f"this EOS is ruled out by {cause}")
    require(
        any(np.isfinite(solve_radii(study.solver, theta, s)).all(axis=1).any() for s in campaigns),
        f"no true EOS has a star of {', '.join(map(stars_name, campaigns))} solar masses",
    )
    return theta
