"""The option that the commands of nsmpi-analysis share."""

import argparse


def add_trust(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust",
        action="store_true",
        help="run the Python that the run file holds, even if you have not run it from a study "
        "file; read it first with `nsmpi-analysis code`",
    )
