"""Checks of single arguments, with messages that name the argument and its value."""

import copy
import difflib
import math
import numbers
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from bayesmodels import limits
from bayesmodels.errors import Argument, InputError
from bayesmodels.records import Seed


def shown(value: object) -> str:
    """A short, escaped rendering of a user's value."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(values: Iterable[object], most: int = 12) -> str:
    """The first few of some values, separated by commas."""
    values = list(values)
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(shown, values[:most])) + rest


def _subject(name: str) -> str | Argument:
    """A check is given an argument's name, or a phrase such as "Each count"."""
    return Argument(name) if name.isidentifier() else name


def _is_finite(value: Any) -> bool:
    """By comparison, since a huge integer cannot be made a float."""
    return -1e308 < value < 1e308


def finite(name: str, value: object) -> float:
    """The value as a finite float."""
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:
        value = value.item()
    if not isinstance(value, numbers.Real) or isinstance(value, bool) or not _is_finite(value):
        raise InputError(_subject(name), f" must be a finite number, not {shown(value)}.")
    return float(value)


def positive(name: str, value: object) -> float:
    """The value as a float above zero."""
    number = finite(name, value)
    if number <= 0:
        raise InputError(_subject(name), f" must be above 0, not {shown(value)}.")
    return number


def between(name: str, value: object, lower: float, upper: float) -> float:
    """The value as a float in a closed interval."""
    number = finite(name, value)
    if not lower <= number <= upper:
        raise InputError(
            _subject(name), f" must be between {lower:g} and {upper:g}, not {shown(value)}."
        )
    return number


def inside_unit(name: str, value: object) -> float:
    """A probability other than 0 and 1."""
    if not 0 < (number := finite(name, value)) < 1:
        raise InputError(_subject(name), f" must be above 0 and below 1, not {shown(value)}.")
    return number


def outcome_counts(successes: object, trials: object) -> tuple[int, int]:
    """Successes and trials as integers."""
    successes, trials = count("successes", successes), count("trials", trials, 1)
    if successes > trials:
        raise InputError(f"successes ({successes}) cannot exceed trials ({trials}).")
    return successes, trials


def count(name: str, value: object, minimum: int = 0) -> int:
    """The value as a Python integer, which cannot overflow."""
    number = finite(name, value)
    if number != math.floor(number) or not minimum <= number <= limits.COUNT:
        raise InputError(
            _subject(name),
            f" must be a whole number from {minimum} to {limits.COUNT:.0e}, not {shown(value)}.",
        )
    return int(number)


def seed(value: Seed) -> int | None:
    """A random seed or generator as one integer, which can be stored and used again."""
    if value is None:
        return None
    try:
        rng = np.random.default_rng(value)
    except (TypeError, ValueError) as error:
        raise InputError(
            _subject("random_seed"), f" must be a whole number of 0 or more, not {shown(value)}."
        ) from error
    return int(value) if isinstance(value, int | np.integer) else int(rng.integers(2**62))


def every(name: str, values: np.ndarray, valid: np.ndarray, requirement: str) -> None:
    """Refuse an array unless all its elements are valid."""
    if not valid.all():
        culprit = np.broadcast_to(values, valid.shape)[~valid][0]
        raise InputError(_subject(name), f" must be {requirement}, not {shown(culprit)}.")


def counts(name: str, values: np.ndarray, minimum: int = 0) -> None:
    """Refuse an array unless it holds whole numbers of at least `minimum`."""
    valid = np.minimum(np.maximum(np.floor(values), minimum), limits.COUNT) == values
    every(name, values, valid, f"a whole number from {minimum} to 1e12")


def flag(name: str, value: object) -> bool:
    """True or False. Text such as "False" would otherwise count as true."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(_subject(name), f" must be True or False, not {shown(value)}.")
    return bool(value)


def names(name: str, value: object) -> list[str]:
    """None, one name or several, as a list."""
    values = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(values, Iterable) or not all(isinstance(item, str) for item in values):
        raise InputError(_subject(name), f" must be a name or a list of names, not {shown(value)}.")
    return list(values)


def mapping[T](name: str, value: T, what: str) -> T:
    """A copy of a mapping, or None. `what` says what it maps to what."""
    if not isinstance(value, Mapping | None):
        raise InputError(_subject(name), f" must map {what}, not {shown(value)}.")
    return copy.deepcopy(value)


def choice[T](name: str, value: T, options: Collection[T]) -> T:
    """The value, if it is one of the options."""
    if not any(isinstance(value, type(option)) and value == option for option in options):
        raise InputError(_subject(name), f" must be one of {listed(options)}, not {shown(value)}.")
    return value


def hypothesis_names(hypotheses: object) -> None:
    """Refuse anything but two or more hypotheses named by text."""
    if not isinstance(hypotheses, Mapping) or len(hypotheses) < 2:
        raise InputError(
            Argument("hypotheses"),
            " must map two or more names to hypotheses, such as "
            f"{{'H0': bm.Point(0), 'H1': bm.Cauchy(0, 1)}}, not {shown(hypotheses)}.",
        )
    for name in hypotheses:
        if not isinstance(name, str) or not name:
            raise InputError(f"A hypothesis needs a name in text, not {shown(name)}.")


def unknown(kind: str, value: object, known: Iterable[object]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    known = list(known)
    by_text = {str(name).casefold(): name for name in known[:2000]}
    close = difflib.get_close_matches(str(value).casefold()[:200], by_text, n=1)
    hint = f" Did you mean {shown(by_text[close[0]])}?" if close else ""
    return InputError(f"There is no {kind} {shown(value)}.{hint} Choose from: {listed(known)}.")
