"""One line on stderr that says what a long computation is doing."""

from __future__ import annotations

import sys
import threading
import time
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.live import Live

PATIENCE_SECONDS = 3.0
_LOG_EVERY_SECONDS = 10.0


class Progress:
    """Call it with the current activity. A terminal gets one live line, and a log gets few.

    Parameters
    ----------
    show : bool, optional
        By default, it shows once the work has lasted long enough for the user to wonder.
    """

    def __init__(self, activity: str = "", show: bool | None = None) -> None:
        self._activity, self._show = activity, show
        self._began, self._due = time.monotonic(), float("inf")
        self._timer = threading.Timer(PATIENCE_SECONDS, self._appear)
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if self._show:
            self._appear()
        elif self._show is None:
            self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        if self._timer.is_alive():
            self._timer.join()
        if self._live:
            self._live.stop()

    def __call__(self, activity: str) -> None:
        self._activity = activity
        if activity and time.monotonic() >= self._due:
            print(self._line(), file=sys.stderr, flush=True)
            self._due = time.monotonic() + _LOG_EVERY_SECONDS

    def _line(self) -> str:
        return f"{self._activity} ({time.monotonic() - self._began:.0f} s)"

    def _appear(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        console = Console(stderr=True)
        if console.is_terminal:
            self._live = Live(
                console=console,
                transient=True,
                redirect_stdout=False,
                get_renderable=lambda: Text(self._line()),
            )
            self._live.start()
        else:
            self._due = 0.0
            self(self._activity)
