"""All of a run's headline numbers, as they go into summary.json."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from nsmpi.convergence import FLAGS
from nsmpi.errors import InputError
from nsmpi_analysis.reductions.chains import quantity_names, verdict
from nsmpi_analysis.reductions.leave_one_out import leave_one_out
from nsmpi_analysis.reductions.marginal import marginal
from nsmpi_analysis.reductions.paper import against_paper
from nsmpi_analysis.reductions.prior import (
    Estimate,
    evidence,
    filter_information,
    filtered_prior,
    information,
    joint_information,
)
from nsmpi_analysis.reductions.solver_error import solver_error
from nsmpi_analysis.run import Run, reduction


def summary(run: Run) -> dict[str, Any]:
    prior = filtered_prior(run)
    everything = {
        "study": run.study.name,
        "model": run.study.solver.model.name,
        "converged": all(verdict(run, x).converged for x in run.scenarios) and not run.waiting,
        "partial": run.partial,
        "scenarios_without_draws": run.waiting,
        "prior_draws": prior.draws,
        "prior_fraction": {name: x.value for name, x in prior.shares.items()},
        "prior_fraction_error": {name: x.error for name, x in prior.shares.items()},
        "filter_information_bits": filter_information(run),
        "scenarios": {scenario: _scenario(run, scenario) for scenario in run.scenarios},
        "against_paper": against_paper(run),
        "run": run.file.metadata,
    }
    return dict(as_json(everything))


@reduction
def with_likelihoods(run: Run, scenario: str) -> dict[str, Any]:
    """The results that evaluate the likelihoods again, or else the reason that they are omitted.

    A user's own likelihood may need a module or a file that is only on the cluster.
    """
    try:
        left_out, shifts = leave_one_out(run, scenario), solver_error(run, scenario)
    except InputError as error:
        return {"leave_one_out": {}, "solver_error": {}, "omitted": str(error)}
    return {"leave_one_out": left_out, "solver_error": shifts, "omitted": None}


def as_json(value: Any) -> Any:
    """Dictionaries, lists and plain values only. What is NaN or infinite becomes None."""
    if is_dataclass(value):
        return {field.name: as_json(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, dict):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | float):
        return np.where(np.isfinite(value), value, np.array(None)).tolist()
    return value


def _scenario(run: Run, scenario: str) -> dict[str, Any]:
    def statistics(name: str) -> dict[str, float]:
        return marginal(run, scenario, name).statistics

    chains, draws = run.shape(scenario)
    judged, ln_z = verdict(run, scenario), evidence(run, scenario)
    quantities = quantity_names(run, scenario)
    flags = [name for name in FLAGS if name in run.columns(scenario)]
    likelihoods = [name for name in run.columns(scenario) if name not in (*quantities, *flags)]
    return {
        "label": run.label(scenario),
        "constraints": [x.name for x in run.study.scenarios[scenario].constraints],
        "chains": chains,
        "draws": draws,
        **as_json(judged),
        "acceptance": run.file.acceptance(scenario),
        "ln_evidence": ln_z.whole.value,
        "ln_evidence_error": ln_z.whole.error,
        "ln_evidence_filtered": ln_z.filtered.value,
        "ln_evidence_filtered_error": ln_z.filtered.error,
        "quantities": {name: statistics(name) for name in quantities},
        "probabilities": {x: Estimate(statistics(x)["mean"], statistics(x)["mcse"]) for x in flags},
        "log_likelihoods": {name: statistics(name) for name in likelihoods},
        "information_bits": information(run, scenario),
        "joint_information_bits": joint_information(run, scenario),
        **with_likelihoods(run, scenario),
    }
