"""A planned contrast in the data's own words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bayesmodels.reporting.digest import Digest, Statement
from bayesmodels.reporting.phrases import Name, Phrase, fill, joined, level, name, series

WEIGHTS = "weights"


def digest(
    factors: Sequence[str], weights: Mapping[object, float], response: str, estimate: float
) -> Digest:
    """`estimate` is the average of the side with positive weights minus that of the other."""
    cells = {
        joined(" at ", map(level, factors, key if isinstance(key, tuple) else [key])): weight
        for key, weight in weights.items()
        if weight
    }
    sides = [{c: w for c, w in cells.items() if sign * w > 0} for sign in (1, -1)]
    stated = series(fill("{} for {}", f"{weight:+.4g}", cell) for cell, weight in cells.items())
    if len(factors) > 1 < len(sides[0]) or any(len(set(side.values())) > 1 for side in sides):
        topic = fill("contrast in {} with weights {}", name(response), stated)
        found = Phrase(f"the contrast was {'positive' if estimate > 0 else 'negative'}")
    else:
        first, second = (
            fill("the average of {}", series(side)) if len(side) > 1 else next(iter(side))
            for side in sides
        )
        topic = fill("difference in {} of {} minus {}", name(response), first, second)
        high, low = (first, second) if estimate > 0 else (second, first)
        found = fill("{} was greater for {} than for {}", name(response), high, low)
    statement = Statement(topic, "none", found if estimate else "")
    method = "the contrast in residual standard deviations"
    words = [
        response,
        *factors,
        *(p.text for cell in cells for p in cell.parts if isinstance(p, Name)),
    ]
    statements = {"": statement, WEIGHTS: Statement(stated)}
    return Digest(statements, method=method, response=response, words=words)


def sided(words: Digest, direction: str) -> Digest:
    """With the sign that H1 claims."""
    sign = {"greater": "positive ", "less": "negative "}.get(direction, "")
    topic = fill("a {}{}", sign, words.main.topic)
    return replace(words, statements={**words.statements, "": replace(words.main, topic=topic)})
