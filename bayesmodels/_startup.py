"""Ctrl-C while the command still imports its libraries, before `main` can catch it."""

import os
import signal
import sys


def _leave(number: int, frame: object) -> None:
    os.write(2, b"bayesmodels: interrupted\n")
    os._exit(130)


def finish() -> None:
    """From here on, Ctrl-C raises KeyboardInterrupt again."""
    if signal.getsignal(signal.SIGINT) is _leave:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _is_command() -> bool:
    started = sys.argv[0] if sys.argv else ""
    program = sys.orig_argv[-len(sys.argv)] if started == "-m" else os.path.basename(started)
    return program in ("bayesmodels", "bayesmodels.exe")


if _is_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _leave)
