"""Small run files for the tests of the analysis."""

import subprocess
import sys

import numpy as np

import nsmpi_analysis
from nsmpi.runfile import write_derived
from nsmpi.study import parse_study


def command(program, *arguments, launcher=()):
    """Run nsmpi or nsmpi-analysis as a user does."""
    module = {"nsmpi": "nsmpi.cli", "nsmpi-analysis": "nsmpi_analysis.cli"}[program]
    start = f"import sys; from {module} import main; sys.exit(main())"
    words = [*launcher, sys.executable, "-W", "error::RuntimeWarning", "-c", start, *arguments]
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=600)


def sampled(folder, text, *options):
    """The path of a real run of the study in `text`."""
    (folder / "study.toml").write_text(text)
    done = command("nsmpi", "run", folder / "study.toml", "-o", folder / "run.h5", *options)
    assert done.returncode == 0, done.stderr
    return folder / "run.h5"


def made_up(path, columns, text="[scenarios.only]"):
    """A run with the given (chain, draw) columns; its other parameters are fresh prior draws."""
    study = parse_study(text, name="made up", folder=path.parent)
    shape = next(iter(columns.values())).shape
    unit = np.random.default_rng(0).random((np.prod(shape), len(study.priors.free)))
    theta = study.priors.transform(unit).T.reshape(-1, *shape)
    draws = dict(zip(study.priors.names, theta, strict=True)) | columns
    write_derived(path, study, {"only": draws}, {"only": (0.0, 0.1)}, {})
    return nsmpi_analysis.open(path)


def of_states(path, theta, text="[scenarios.only]"):
    """A run whose chains visit the (chain, draw, parameter) states, with their true records."""
    target = parse_study(text, name="made up", folder=path.parent).target("only")
    records = target.evaluate(theta.reshape(-1, theta.shape[2]))[1]
    columns = dict(zip(target.columns, records.T.reshape(-1, *theta.shape[:2]), strict=True))
    return made_up(path, columns, text)


def accepted_draws(count, text="[scenarios.only]", tries=20_000):
    """Prior draws that pass the filters."""
    study = parse_study(text, name="made up")
    unit = np.random.default_rng(3).random((tries, len(study.priors.free)))
    theta = study.priors.transform(unit)
    theta = theta[np.isfinite(study.target("only").evaluate(theta)[0])]
    assert len(theta) >= count
    return theta[:count]


def snapshot(folder):
    """The content of each file under `folder`, by its path there; None for anything else."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {name: path.read_bytes() if path.is_file() else None for name, path in paths.items()}
