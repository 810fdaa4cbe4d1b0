"""Turn what NumPy, PyTensor and PyMC raise into the library's own errors."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from bayesmodels.errors import EvidenceError, InputError

_LIBRARIES = ("pymc.", "pytensor.", "numba.")
_NUMERICAL = (ValueError, ArithmeticError, AssertionError)


def _summary(error: Exception) -> str:
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line.rstrip('.')}"


def _unsupported(error: Exception) -> InputError:
    return InputError(
        f"The model's log density can't be evaluated ({_summary(error)}). Check that "
        "model.point_logps() works, and replace the distribution or operation that fails."
    )


@contextmanager
def as_input_errors() -> Iterator[None]:
    """For reading a model's graph."""
    try:
        yield
    except (InputError, EvidenceError):
        raise
    except Exception as error:
        raise _unsupported(error) from error


@contextmanager
def as_evidence_errors() -> Iterator[None]:
    """For sampling, where a numerical failure may not recur in another attempt."""
    try:
        yield
    except (InputError, EvidenceError):
        raise
    except _NUMERICAL as error:
        raise EvidenceError(f"the arithmetic broke down ({_summary(error)})") from error
    except Exception as error:
        # A broken or cancelled executor is no fault of the model.
        frames = traceback.walk_tb(error.__traceback__)
        if not any(f.f_globals.get("__name__", "").startswith(_LIBRARIES) for f, _ in frames):
            raise
        raise _unsupported(error) from error
