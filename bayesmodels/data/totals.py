"""Totals among counts, which would be counted a second time."""

import re
from collections.abc import Sequence

import numpy as np

from bayesmodels.errors import InputError
from bayesmodels.records import Floats

_WORDS = (
    "totals?|totale|totaal|subtotal|sum|summe|somme|suma|gesamt|gesamtergebnis|mean|means|average"
    "|avg|median|mittelwert|durchschnitt|moyenne|promedio|gemiddelde|итого|合計|合计|总计|平均"
)
_SUMMARY = re.compile(
    rf"((grand|overall|column|group) )?({_WORDS})[.:]?( ?\(.*\))?|.+ (sub)?total|total .+",
    re.IGNORECASE,
)
# Counts that equal a sum by chance less than once in this many tables are that sum.
_COINCIDENCE = 300


def is_summary_word(label: object) -> bool:
    """Whether a label is a word such as "Total" or "Mean"."""
    return isinstance(label, str) and len(label) < 60 and bool(_SUMMARY.fullmatch(label))


def _sums_the_rest(lines: Floats, index: int) -> bool:
    return len(lines) > 2 and np.array_equal(2 * lines[index], lines.sum(axis=0))


def check_labelled_totals(lines: Floats, labels: Sequence[str]) -> None:
    """Refuse a line of counts that is called a total and is one."""
    for index, label in enumerate(labels):
        is_called = label.casefold() == "all" or is_summary_word(label)
        if is_called and np.array_equal(2 * lines[index], lines.sum(axis=0)):
            raise InputError(f"{label!r} holds the totals of the other counts. Leave it out.")


def check_margins(counts: Floats) -> None:
    """Refuse a table whose first or last row, or column, is the sum of the others."""
    for index, place in ((-1, "last"), (0, "first")):
        sides = {"row": counts, "column": counts.T}
        sums = {side: lines[index] for side, lines in sides.items() if _sums_the_rest(lines, index)}
        if not sums:
            continue
        # Round counts, as in a textbook's example, agree by chance far more easily.
        unit = np.gcd.reduce(counts.astype(np.int64), axis=None)
        log_odds = sum(np.log1p(line / unit).sum() for line in sums.values())
        if len(sums) == 2 or log_odds > np.log(_COINCIDENCE):
            what = " and column are both totals" if len(sums) == 2 else " holds totals"
            raise InputError(
                f"The {place} {next(iter(sums))}{what} of the other counts. Leave totals out or, "
                "if these are real counts, move them to the middle of the table."
            )
