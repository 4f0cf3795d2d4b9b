"""The nsmpi-analysis command line."""

from collections.abc import Sequence

from nsmpi.commands.dispatch import dispatch

COMMANDS = {
    "report": "figures, summary.json and index.html of a run; safe while it runs",
    "export": "a run in the formats of other tools",
    "reweight": "a run with another source or prior, without sampling again",
    "compare": "several runs side by side, with Bayes factors",
    "code": "print the Python that a run file holds, without running it",
}


def main(argv: Sequence[str] | None = None) -> int:
    description = "Post-processing of nsmpi's run files."
    return dispatch("nsmpi-analysis", description, "nsmpi_analysis.commands", COMMANDS, argv)
