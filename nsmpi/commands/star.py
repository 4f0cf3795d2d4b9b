"""nsmpi star: the stars of tabulated EOSs, and their scores against a study."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from nsmpi.barotrope_table import SURFACES
from nsmpi.files import writing
from nsmpi.parameter_input import listed
from nsmpi.settings import require
from nsmpi.tables import FORMATS, Score, Stars, output, read_table, score
from nsmpi.tables.stars import MASSES, solve_tables

_PICTURES = (".png", ".pdf", ".svg")


def masses(text: str) -> list[float]:
    return [float(word) for word in listed(text)]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tables", type=Path, nargs="+", metavar="TABLE", help="a file, or a CompOSE folder"
    )
    add = parser.add_argument_group("reading").add_argument
    add("--format", choices=FORMATS, type=str.lower, help="only where the file does not show it")
    add("--columns", metavar="NAMES", help='of a text table, as in "n[fm^-3],_,eps[g/cm^3],P[Pa]"')
    add("--units", help='for columns that state none: "MeV/fm^3", or "eps=g/cm^3,P=dyn/cm^2"')
    add("--surface", choices=SURFACES, help="what lies outside the first row (default: from it)")
    add = parser.add_argument_group("computing").add_argument
    add("--masses", type=masses, default=MASSES, metavar="M,M", help="default: 1.4,2.0")
    add("--extras", type=listed, default=(), metavar="X,X", help="I, M_baryon, crust_thickness ...")
    add("--study", help="score each table against this study: a TOML file or a preset")
    add("--scenario", action="append", metavar="NAME", help="only this one (repeatable)")
    add = parser.add_argument_group("writing").add_argument
    add("--json", action="store_true", help="print JSON, with the curve")
    add("-o", "--output", type=Path, metavar="FILE.csv", help="one row for each table")
    add("--curve", type=Path, metavar="FILE.csv", help="M, R, Lambda and eps_c of the stable stars")
    add("--profile", type=Path, metavar="FILE.csv", help="the inside of the stars of --masses")
    add("--plot", type=Path, metavar="FILE", help=f"a figure: {', '.join(_PICTURES)}")


def run(args: argparse.Namespace) -> int:
    require(args.study or not args.scenario, "--scenario needs --study")
    require(args.masses, "--masses lists no mass")
    _check_outputs(args)
    rows = [read_table(path, args.format, args.units, args.columns) for path in args.tables]
    options = {"masses": tuple(args.masses), "extras": tuple(args.extras)}
    scores: list[Score] = []
    if args.study:
        from nsmpi.study import load_study

        study = load_study(args.study, scenarios=args.scenario)
        scores = score(rows, study, args.surface, **options)
    tables = [x.stars for x in scores] or solve_tables(rows, args.surface, **options)
    _write_files(args, tables, scores)
    print((output.as_json if args.json else output.as_text)(tables, scores))
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    """Outputs are replaced, so none may be an input."""
    paths = [x for x in (args.output, args.curve, args.profile, args.plot) if x]
    folders = [x if x.is_dir() else x.parent for x in args.tables]
    inputs = [*args.tables, *(x for folder in set(folders) for x in folder.glob("eos.thermo"))]
    inputs += [x.with_name("eos.nb") for x in inputs if x.name == "eos.thermo"]
    taken = {x.resolve() for x in (*inputs, Path(args.study or ""))}
    for path in paths:
        require(path.resolve() not in taken, f"{path} is an input, or another output, already")
        require(path.parent.is_dir(), f"cannot write {path}: there is no folder {path.parent}")
        taken.add(path.resolve())
    if args.plot:
        kinds = ", ".join(_PICTURES)
        require(args.plot.suffix.lower() in _PICTURES, f"--plot must end in one of {kinds}")


def _write_files(args: argparse.Namespace, tables: Sequence[Stars], scores: list[Score]) -> None:
    texts = {}
    if args.output:
        texts[args.output] = output.summary_csv(tables, scores)
    if args.curve:
        texts[args.curve] = output.columns_csv([{**x.curve(), "table": x.name} for x in tables])
    if args.profile:
        inside = [{**x.profile(m), "M": m, "table": x.name} for x in tables for m in args.masses]
        inside = [x for x in inside if np.isfinite(x["r"]).all()]
        require(inside, "no star has any of --masses, so there is no profile")
        texts[args.profile] = output.columns_csv(inside)
    for path, text in texts.items():
        with writing(path):
            path.write_text(text, encoding="utf-8")
    if args.plot:
        from nsmpi.tables.plot import draw_stars

        with writing(args.plot):
            draw_stars(tables).savefig(args.plot)
