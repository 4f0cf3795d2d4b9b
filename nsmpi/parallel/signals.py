"""SIGUSR1, SIGTERM and Ctrl-C as requests to stop at the next safe point."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import FrameType

STOP_SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)


class StopRequest:
    """Catches the stop signals from its creation on. `signal` is the first one's number, or 0."""

    def __init__(self, numbers: Sequence[int] = STOP_SIGNALS, yields: bool = False) -> None:
        """One that `yields` lets a second Ctrl-C raise KeyboardInterrupt at once."""
        self.signal, self._numbers, self._yields = 0, numbers, yields
        self.listen()

    def listen(self) -> None:
        """Call again after MPI has started, since some libraries take SIGUSR1 for themselves."""
        for number in self._numbers:
            signal.signal(number, self._note)
            signal.siginterrupt(number, False)  # MPI and HDF5 do not all retry after EINTR.

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self._yields and self.signal == number == signal.SIGINT:
            raise KeyboardInterrupt
        self.signal = self.signal or number


@contextmanager
def stop_request(yields: bool) -> Iterator[StopRequest]:
    """A request that listens for one block of a caller's program, and gives its handlers back."""
    # Only the main thread may set handlers, and one that a C library has set cannot be restored.
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    earlier = {x: handler for x in numbers if (handler := signal.getsignal(x)) is not None}
    try:
        yield StopRequest(list(earlier), yields)
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def ignore_stop_signals() -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
