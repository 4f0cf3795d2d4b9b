"""`nsmpi init`: print a commented study file to edit."""

import argparse

from nsmpi.study import preset_names, preset_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "preset",
        nargs="?",
        default="paper",
        metavar="PRESET",
        help=f"one of {', '.join(preset_names())} (default: paper)",
    )


def run(args: argparse.Namespace) -> int:
    print(preset_text(args.preset), end="")
    return 0
