"""Whether an id stands for one person in one group, or is used again or mislabelled."""

import math
import re

import numpy as np

from bayesmodels.data.factors import Factor, Level

# The largest chance, under random dropout, at which a pattern of gaps points to reused ids.
_UNLIKELY = 0.03


def _in_counting_order(level: Level) -> tuple[list[str], list[int]]:
    text = str(level)
    return re.split(r"\d+", text), [int(digits[-18:]) for digits in re.findall(r"\d+", text)]


def with_stray_rows(subject: Factor, factor: Factor) -> list[Level]:
    """The few ids that have one row at odds with their others, where the rest have one level."""
    import pandas as pd

    known = (subject.codes >= 0) & (factor.codes >= 0)
    counts = pd.Series(factor.codes[known]).groupby(subject.codes[known]).value_counts()
    rows, usual = (counts.groupby(level=0).agg(how) for how in ("sum", "max"))
    varies = usual < rows
    if 10 * varies.sum() > (rows > 1).sum() or (varies & ((usual < rows - 1) | (usual < 3))).any():
        return []
    return [subject.levels[index] for index in rows.index[varies]]


def seems_renumbered(subject: Factor, factor: Factor) -> bool:
    """Whether each level of a factor seems to number its own people from the start.

    A smaller group then lacks just the highest ids, as dropouts hardly would. Groups of one size
    leave no such trace. Rows whose response is missing count, since they show the design.
    """
    import pandas as pd

    known = (subject.codes >= 0) & (factor.codes >= 0)
    ids, levels = len(subject.levels), len(factor.levels)
    pairs = pd.unique(subject.codes[known] * levels + factor.codes[known])
    coverage = np.bincount(pairs // levels, minlength=ids)
    present = coverage.nonzero()[0].tolist()
    lacking = coverage < coverage.max(initial=0)
    if (gaps := int(lacking[present].sum())) < 2:
        return False
    present.sort(key=lambda index: _in_counting_order(subject.levels[index]), reverse=True)
    run = int(lacking[present].argmin())
    log_chance = sum(math.log((gaps - i) / (len(present) - i)) for i in range(run))
    return run >= 2 + int((~known).sum()) and log_chance < math.log(_UNLIKELY)
