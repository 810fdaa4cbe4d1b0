"""The conditions under which samplers and searches run."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> ThreadpoolController:
    # Only those that are loaded can be found, and SciPy brings its own.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController()


@contextmanager
def numerical_context() -> Iterator[None]:
    """One BLAS thread, and silence about overflow.

    Sums then round alike everywhere, and many small products run sooner than on threads. Draws
    probe the far tails on purpose, and what they bring back is checked.
    """
    with _libraries().limit(limits=1, user_api="blas"), np.errstate(all="ignore"):
        yield
