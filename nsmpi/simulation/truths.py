"""The true EOSs that a user chooses for a forecast."""

from collections.abc import Sequence

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.errors import InputError
from nsmpi.inputs.settings import require
from nsmpi.models.parameter_input import names_a_table, read_parameters
from nsmpi.simulation import MOST_SIMULATIONS
from nsmpi.simulation.forecast import Campaign, solve_radii, stars_name
from nsmpi.study import Study


def read_truths(words: Sequence[str], study: Study, campaigns: Sequence[Campaign]) -> Floats:
    """Rows of all parameters, each an EOS that the study's one scenario allows."""
    theta = read_parameters(words, study.solver.model, study.priors.fixed, study.further_parameters)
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
    for key, block in study.priors.joint.items():
        values = theta[:, [study.priors.names.index(name) for name in block.names]]
        if (outside := block.log_density(values) == -np.inf).any():
            names = ", ".join(block.names)
            raise refusal(int(outside.argmax()), f"{names} are not in the order of priors.{key}")
    (scenario,) = study.scenarios
    log_likelihoods, _ = study.target(scenario).evaluate(theta)
    if log_likelihoods.min() == -np.inf:
        row = int(log_likelihoods.argmin())
        (status,) = study.solve(theta[row : row + 1]).status_names
        cause = f"the filter {status}" if status != "ok" else f"the data of {scenario}"
        raise refusal(row, f"this EOS is ruled out by {cause}")
    require(
        any(np.isfinite(solve_radii(study, theta, s)).all(axis=1).any() for s in campaigns),
        f"no true EOS has a star of {', '.join(map(stars_name, campaigns))} solar masses",
    )
    return theta
