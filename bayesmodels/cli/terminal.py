"""Writing to terminals and pipes, whatever their encoding."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from bayesmodels.reporting.formats import printable

# Each symbol with what stands for it where the terminal lacks it.
_SYMBOLS = (
    "−- –- —- ×x ’' ₀0 ₁1 ²^2 ³^3 ½1/2 ±+/- √sqrt ∞inf ≥>= ≤<= ≈~ …... αalpha βbeta δdelta "
    "ηeta θtheta κkappa μmu ρrho σsigma χchi ωomega ΔDelta"
)
_SPELLED = {pair[0]: pair[1:] for pair in _SYMBOLS.split()}
_PATIENCE_SECONDS = 3


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    lacking = {ord(c): name for c, name in _SPELLED.items() if not c.encode(encoding, "ignore")}
    stream.write(text.translate(lacking).encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


def show(text: str) -> None:
    """Print a result. Users' names in it must already be printable."""
    _write(sys.stdout, f"{text}\n")


def tell(message: str) -> None:
    """Print one line on stderr, in which nothing can steer the terminal."""
    with suppress(OSError):
        _write(sys.stderr, f"bayesmodels: {printable(message)}\n")


@contextmanager
def working(activity: str) -> Iterator[None]:
    """Say what is going on, once it has lasted long enough for the user to wonder."""
    timer = threading.Timer(_PATIENCE_SECONDS, tell, [f"{activity}..."])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
