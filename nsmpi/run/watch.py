"""Long work that all ranks abandon together, within seconds of a stop signal to any of them."""

import time
from collections.abc import Callable

from nsmpi.parallel.signals import StopRequest
from nsmpi.parallel.world import World

# Between meetings of ranks that are at work. With one call, it is within a failed rank's patience.
MEETING_SECONDS = 3.0


class _Abandoned(Exception):
    pass


class Watch:
    """Ranks meet every few seconds during an `attempt`, to learn of each other's stop signals."""

    def __init__(self, world: World, stop: StopRequest) -> None:
        self.world, self.stop = world, stop
        self._due, self._is_patient, self._signal = 0.0, False, 0

    def attempt(self, work: Callable[[], object], *, patient: bool = False) -> int:
        """Collective. Do `work`, which calls `check` often and makes no other collective call.

        Gives 0 if every rank finished, or else the signal for which the work was abandoned.
        `patient` work goes on after a signal until the next meeting, and so ends if it is short.
        """
        self._due, self._is_patient = time.monotonic() + MEETING_SECONDS, patient
        try:
            work()
            while self._meet(is_busy=False):
                pass
        except _Abandoned:
            return self._signal
        return 0

    def check(self) -> None:
        """A point at which the work may be left, by an exception that `attempt` catches."""
        if time.monotonic() >= self._due or (self.stop.signal and not self._is_patient):
            self._meet(is_busy=True)

    def _meet(self, is_busy: bool) -> bool:
        """Whether any rank is still at work."""
        any_busy, signal = self.world.meet(is_busy, self.stop.signal)
        self._due, self._signal = time.monotonic() + MEETING_SECONDS, int(signal)
        if any_busy and signal:
            raise _Abandoned
        return bool(any_busy)
