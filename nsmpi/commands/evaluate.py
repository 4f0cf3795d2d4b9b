"""`nsmpi evaluate`: the stars of one EOS, or of each row of a table."""

import argparse
import gzip
import json
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, Literal

import numpy as np

from nsmpi.arrays import Floats
from nsmpi.constraints.nicer import nicer_log_likelihood
from nsmpi.inputs.settings import require
from nsmpi.models import MODELS, build_model
from nsmpi.models.parameter_input import listed, names_a_table, number, pair, read_parameters
from nsmpi.outputs import disk
from nsmpi.outputs.drafts import refuse_input, replacing, writing
from nsmpi.posterior.evaluation import explain
from nsmpi.posterior.target import Target
from nsmpi.quantities import STATUSES, describe
from nsmpi.stars.batch import Batch
from nsmpi.stars.solver import ACCURACIES, Solver
from nsmpi.text.csv import csv_rows
from nsmpi.text.terminal import aligned

_CHUNK = 512  # rows solved and written at a time
_STATUS_CELLS = np.array(STATUSES, dtype=bytes)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("inputs", nargs="+", metavar="INPUT", help="a table with a header, or NAME=VALUE ...")
    add("-o", "--output", type=Path, metavar="OUT.csv", help="default: standard output")
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--model", help=f"one of {', '.join(MODELS)} (default: crossover)")
    source.add_argument("--study", help="take the model, filters and scenarios from this study")
    add("--option", action="append", default=[], metavar="KEY=VALUE", help="of the model")
    add("--accuracy", choices=list(ACCURACIES))
    add("--masses", metavar="M,M", type=listed, default=[], help="besides 1.4 and 2.0")
    add("--extras", metavar="NAME,NAME", type=listed, default=[], help="such as I,M_baryon")


@dataclass(frozen=True)
class Request:
    solver: Solver
    # Each column of log-likelihood, as the terms that add up to it.
    likelihoods: dict[str, Sequence[Callable[[Batch], Floats]]]
    fixed: dict[str, float] = field(default_factory=dict)  # for parameters that are not given
    files: Sequence[Path] = ()
    target: Target | None = None  # with all of a study's constraints

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.solver.quantities, *self.likelihoods)

    def values(self, batch: Batch) -> Floats:
        values = np.full((len(batch), len(self.columns)), np.nan)
        if batch.accepted.any():
            stars = batch.take(batch.accepted)
            totals = [sum(term(stars) for term in terms) for terms in self.likelihoods.values()]
            values[batch.accepted] = np.column_stack([stars.table(self.solver.quantities), *totals])
        return values


def run(args: argparse.Namespace) -> int:
    request = _request(args)
    from_table = names_a_table(args.inputs)
    if args.output and str(args.output) != "-":
        with writing(args.output):
            _require_replaceable(args.output, [args.inputs[0], *request.files])
    theta = read_parameters(args.inputs, request.solver.model, request.fixed)
    if request.target and len(theta):
        _require_repeatable(request.target, theta)
    if from_table or args.output:
        _write(_csv(theta, request), args.output)
    if not from_table:
        print(_describe(theta, request))
    return 0


def _request(args: argparse.Namespace) -> Request:
    if args.study:
        from nsmpi.study import load_study

        require(not args.option, "--option goes with --model; a study has its own options")
        study = load_study(args.study, sampled=False)
        request = Request(
            study.solver,
            {
                f"lnL_{name}": [constraint.log_likelihood for constraint in scenario.constraints]
                for name, scenario in study.scenarios.items()
                if scenario.constraints
            },
            {name: prior.fixed for name, prior in study.priors.items() if prior.fixed is not None},
            study.inputs,
            Target(study.solver, study.priors, list(study.constraints.values())),
        )
    else:
        options = {key: _option_value(text) for key, text in map(pair, args.option)}
        model = build_model(args.model or "crossover", options)
        request = Request(Solver(model), {"lnL_nicer": [nicer_log_likelihood]})
    solver = request.solver
    masses = {*solver.masses, *(number("--masses", word) for word in args.masses)}
    solver = replace(
        solver,
        accuracy=args.accuracy or solver.accuracy,
        masses=tuple(sorted(masses)),
        extras=tuple(dict.fromkeys([*solver.extras, *args.extras])),
    )
    return replace(request, solver=solver)


def _require_repeatable(target: Target, theta: Floats) -> None:
    from nsmpi.posterior.repeatability import POINTS, require_repeatable

    # Only given points, repeated if they are few: the user's function need not cover the prior.
    points = theta[np.linspace(0, len(theta) - 1, POINTS).astype(int)]
    require_repeatable(target, dict(zip(target.priors.names, points.T, strict=True)))


def _option_value(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _describe(theta: Floats, request: Request) -> str:
    batch = request.solver.solve(theta)
    rows = [
        (name, "none" if np.isnan(value) else f"{value:.6g} {describe(name).unit}")
        for name, value in zip(request.columns, request.values(batch)[0], strict=True)
    ]
    return explain(theta, request.solver) + (f"\n{aligned(rows)}" if batch.accepted[0] else "")


def _csv(theta: Floats, request: Request) -> Iterator[bytes]:
    yield ",".join([*request.solver.model.parameters, "status", *request.columns]).encode() + b"\n"
    for start in range(0, len(theta), _CHUNK):
        batch = request.solver.solve(theta[start : start + _CHUNK])
        yield csv_rows(batch.theta, _STATUS_CELLS[batch.status].tolist(), request.values(batch))


def _require_replaceable(path: Path, inputs: Iterable[str | Path]) -> None:
    """Refuses an input, and a file that holds anything but a table of this command's."""
    if not disk.exists(path) or not path.is_file():
        return
    refuse_input(path, inputs)
    if _is_stream(path):
        return
    with _opened(path, "rb", path.suffix) as file:
        try:
            header = file.readline(2**20)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            header = b"?"
    require(
        not header or re.fullmatch(rb"[^\s\"]+,status,([^\s\"]+,)?M_TOV,R_TOV,[^\s\"]+\n", header),
        f"{path} exists, and is not a table from `nsmpi evaluate`: move it away, or choose "
        "another output",
    )


def _write(chunks: Iterable[bytes], path: Path | None) -> None:
    """A regular file appears only when whole, so a failure leaves an earlier one as it was."""
    if path is None or str(path) == "-":
        sys.stdout.buffer.writelines(chunks)
        return
    place = nullcontext(path) if _is_stream(path) else replacing(path.resolve())
    with writing(path), place as draft, _opened(draft, "wb", path.suffix) as file:
        file.writelines(chunks)


def _is_stream(path: Path) -> bool:
    return path.parent in (Path("/dev"), Path("/dev/fd")) or (path.exists() and not path.is_file())


def _opened(path: Path, mode: Literal["rb", "wb"], suffix: str) -> BinaryIO | gzip.GzipFile:
    return gzip.open(path, mode, compresslevel=1) if suffix == ".gz" else path.open(mode)
