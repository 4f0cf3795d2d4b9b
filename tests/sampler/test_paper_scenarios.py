"""The paper's scenarios, against 1.2 million reweighted prior draws from another solver."""

import json
from pathlib import Path

import numpy as np
import pytest

from nsmpi import convergence
from nsmpi.sampler import tallies
from nsmpi.study import load_study
from support.densities import sample

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/posterior.json").read_text())


@pytest.mark.parametrize(
    "scenario",
    [
        "precise",
        *(pytest.param(s, marks=pytest.mark.slow) for s in ("filter", "gw170817", "nicer")),
    ],
)
def test_means_evidence_and_effective_samples(scenario):
    study, expected = load_study("paper"), REFERENCE["scenarios"][scenario]
    draws, sums = sample(study.target(scenario), 2, study.sampler.burn_in, 40_000)
    assert tallies.evidence(sums)[0] == pytest.approx(expected["ln_evidence"], abs=0.03)
    for name, chains in zip(study.priors.names, np.moveaxis(draws, 2, 0), strict=False):
        reference = expected["quantities"][name]
        assert chains.mean() == pytest.approx(reference["mean"], abs=0.03 * reference["sd"]), name
        assert convergence.bulk_ess(chains) > 0.15 * chains.size, name
