"""SIGUSR1, SIGTERM and Ctrl-C as requests to stop at the next safe point."""

import signal
from types import FrameType

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)


class StopRequest:
    """Catches the stop signals from its creation on. `signal` is the first one's number, or 0."""

    def __init__(self) -> None:
        self.signal = 0
        self.listen()

    def listen(self) -> None:
        """Call again after MPI has started, since some libraries take SIGUSR1 for themselves."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._note)
            signal.siginterrupt(number, False)  # MPI and HDF5 do not all retry after EINTR.

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.signal = self.signal or number


def ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
