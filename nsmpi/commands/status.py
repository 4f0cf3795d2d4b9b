"""`nsmpi status FILE.h5`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.h5", help="a run file, finished or not")


def run(args: Namespace) -> int:
    from nsmpi.run.status import describe_run

    print(describe_run(args.file))
    return 0
