"""Runs a command line. A command's module is imported only when that command is chosen."""

import argparse
import os
import signal
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from nsmpi.errors import InputError
from nsmpi.parallel import mpi
from nsmpi.parallel.signals import STOP_SIGNALS
from nsmpi.parallel.threads import ONE_THREAD


class OneLineParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see `{self.prog} --help`)")


def dispatch(
    program: str,
    description: str,
    package: str,
    commands: Mapping[str, str],
    argv: Sequence[str] | None = None,
) -> int:
    """Run the command that `argv` names, from `package`.NAME, and give its exit status."""
    os.environ.update(ONE_THREAD)  # before NumPy loads
    words = list(sys.argv[1:] if argv is None else argv)
    parser = OneLineParser(prog=program, description=description)
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND")
    handlers = {number: signal.getsignal(number) for number in STOP_SIGNALS}
    try:
        for name, summary in commands.items():
            subparser = subparsers.add_parser(
                name, help=summary, description=summary, allow_abbrev=False
            )
            if words[:1] == [name]:
                module = import_module(f"{package}.{name}")
                module.add_arguments(subparser)
        args = parser.parse_args(words)
        if args.version:
            print(program, import_module("importlib.metadata").version("nsmpi"))
            return 0
        if args.command is None:
            parser.error(f"name a command: {', '.join(commands)}")
        args.command_line = [program, *words]
        status = _run(module, args)
        mpi.leave()
        return status
    except (Exception, KeyboardInterrupt) as error:
        return mpi.report_failure(error)
    finally:
        # A program is about to exit, and a late signal must not change its status. A caller in
        # Python gets its handlers back.
        for number, handler in handlers.items():
            signal.signal(number, signal.SIG_IGN if argv is None else handler or signal.SIG_DFL)


def _run(command: ModuleType, args: argparse.Namespace) -> int:
    try:
        status: int = command.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # As under `| head`. Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
