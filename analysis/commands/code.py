"""nsmpi-analysis code: the Python that a run file holds, to read before trusting it."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.h5", help="any run; nothing in it is run")


def run(args: argparse.Namespace) -> int:
    from nsmpi.inputs.settings import array_text, as_table
    from nsmpi.inputs.trust import BARRED, holds_code
    from nsmpi.runfile import RunFile

    with RunFile(args.file) as file:
        parts = {place: part for place, part in file.study.parts.items() if holds_code(part)}
    if not parts:
        print(f"{args.file} holds no Python.")
    for place, part in parts.items():
        verdict = "needs --trust" if BARRED in part.data else "you have run this from a study file"
        table = as_table(part)
        print(f"# [{place.replace('/', '.')}]: {verdict}")
        print(f"# function = {json.dumps(table['function'])}")
        print(f"# options = {json.dumps(table['options'])}")
        print(f"# __file__ = {json.dumps(array_text(part.data['path']))}")
        print(_visible(array_text(part.data["source"])))
    return 0


def _visible(source: str) -> str:
    """With Python's own line ends, and no control character that could hide text on a terminal."""
    text = source.replace("\r\n", "\n").replace("\r", "\n")
    return "".join(x if x.isprintable() or x in "\n\t" else ascii(x)[1:-1] for x in text)
