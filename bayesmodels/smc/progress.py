"""One line on stderr that says what a long run is doing."""

import sys
import time
from types import TracebackType

from bayesmodels.smc import settings


class Progress:
    """Call it with the current activity. A terminal gets one live line, and a log gets few."""

    def __init__(self, show: bool | None) -> None:
        delay = {None: settings.PROGRESS_DELAY_SECONDS, True: 0.0, False: float("inf")}[show]
        self._began = time.monotonic()
        self._due = self._began + delay
        self._length = 0
        self.subject = ""

    def __enter__(self) -> "Progress":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._length:
            print("\r" + " " * self._length, end="\r", file=sys.stderr, flush=True)

    def __call__(self, activity: str) -> None:
        now = time.monotonic()
        if now < self._due:
            return
        subject = f" for {self.subject!r}" if self.subject else ""
        line = f"SMC{subject}: {activity} ({now - self._began:.0f} s)"
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            print("\r" + line.ljust(self._length), end="", file=sys.stderr, flush=True)
            self._due, self._length = now + 0.2, len(line)
        else:
            print(line, file=sys.stderr, flush=True)
            self._due = now + 10
