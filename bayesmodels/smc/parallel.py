"""Run tasks here or on an executor, with the same results either way."""

from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

from bayesmodels.smc.batched import GRAPH_LOCK


@contextmanager
def numerical_context() -> Iterator[None]:
    """One BLAS thread, so that sums round alike everywhere, and silence about overflow.

    Particles probe the far tails on purpose, and what they bring back is checked.
    """
    with threadpool_limits(1, user_api="blas"), np.errstate(all="ignore"):
        yield


def _run_packed(packed_function: bytes, packed_argument: bytes) -> bytes:
    with GRAPH_LOCK:
        function, argument = map(cloudpickle.loads, (packed_function, packed_argument))
    with numerical_context():
        return cloudpickle.dumps(function(argument))


def map_in_order[T, R](
    function: Callable[[T], R], arguments: Sequence[T], executor: Executor | None
) -> Generator[R]:
    """Like `map`. An error or Ctrl-C cancels the tasks that haven't started."""
    if executor is None:
        yield from map(function, arguments)
        return
    # Graphs may hold closures, which plain pickle refuses. Each thread also gets its own copy.
    packed = cloudpickle.dumps(function)
    futures: list[Any] = []
    try:
        for argument in arguments:
            futures.append(executor.submit(_run_packed, packed, cloudpickle.dumps(argument)))
        for future in futures:
            result = future.result()
            with GRAPH_LOCK:
                result = cloudpickle.loads(result)
            yield result
    finally:
        for future in futures:
            future.cancel()
