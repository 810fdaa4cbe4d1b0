"""Writing to terminals and pipes, whatever their encoding."""

from __future__ import annotations

import sys
from contextlib import suppress
from typing import TextIO

from bayesmodels.progress import Progress
from bayesmodels.reporting.formats import printable, spelled_for


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    stream.write(spelled_for(stream, text))
    stream.flush()


def show(text: str) -> None:
    """Print a result. Users' names in it must already be printable."""
    _write(sys.stdout, f"{text}\n")


def tell(message: str) -> None:
    """Print one line on stderr, in which nothing can steer the terminal."""
    with suppress(OSError):
        _write(sys.stderr, f"bayesmodels: {printable(message)}\n")


def working(activity: str) -> Progress:
    """Say what is going on, once it has lasted long enough for the user to wonder."""
    return Progress(f"bayesmodels: {activity}")
