"""Run tasks here or on an executor, with the same results either way."""

import pickle
import threading
import uuid
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, Executor, Future
from weakref import WeakValueDictionary

from bayesmodels.numerics.context import numerical_context

# Takes the current activity, or nothing new. It raises once the work is to stop.
type Report = Callable[[str], None]

# Ctrl-C reaches worker processes by itself, but threads have to be told.
_ABANDONED: WeakValueDictionary[str, threading.Event] = WeakValueDictionary()


def _run_task(job: str, function: bytes, argument: bytes) -> object:
    abandoned = _ABANDONED.get(job)

    def report(activity: str) -> None:
        if abandoned is not None and abandoned.is_set():
            raise CancelledError

    with numerical_context():
        return pickle.loads(function)(pickle.loads(argument), report)


def map_in_order[T, R](
    function: Callable[[T, Report], R],
    arguments: Sequence[T],
    executor: Executor | None,
    report: Report,
) -> Generator[R]:
    """Like `map`, and an error or Ctrl-C stops the remaining tasks."""
    if executor is None:
        yield from (function(argument, report) for argument in arguments)
        return
    job = uuid.uuid4().hex
    _ABANDONED[job] = abandoned = threading.Event()
    # As bytes, so that each thread has a copy of its own, and no executor looks inside.
    pickled = pickle.dumps(function)
    futures: list[Future] = []
    try:
        for argument in arguments:
            futures.append(executor.submit(_run_task, job, pickled, pickle.dumps(argument)))
        yield from (future.result() for future in futures)
    finally:
        abandoned.set()
        for future in futures:
            future.cancel()
