"""A GLM's response: its family, and its values as that family needs them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.data.factors import Factor, Level
from bayesmodels.data.table import DataTable
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.records import Floats

type FamilyName = Literal[
    "gaussian", "lognormal", "binomial", "ordinal", "poisson", "negative_binomial"
]

# Each family's links, the default first.
LINKS = {
    "gaussian": ("identity",),
    "lognormal": ("identity",),
    "binomial": ("logit", "probit"),
    "ordinal": ("logit", "probit"),
    "poisson": ("log",),
    "negative_binomial": ("log",),
}
_MOST_CATEGORIES = 50
# Where two values make up this share of a response, the others are likely to be codes or slips.
_NEARLY_BINARY = 0.8


def read_response(
    table: DataTable, name: str, family: str | None, counted: bool, ordered: Factor | None
) -> tuple[Floats, tuple[Level, ...]]:
    """The column as numbers with NaN where missing; and, if these number labels, the labels."""
    has_categories = not counted and family in (None, "binomial", "ordinal")
    if ordered and not has_categories:
        raise InputError(Argument("levels"), f" cannot order {name!r}, which is taken as numbers.")
    if not has_categories or (table.holds_numbers(name) and not ordered):
        return table.numbers(name), ()
    factor = ordered or table.factor(name)
    if len(factor.levels) > 2 and family is None:
        raise InputError(
            f"{name!r} holds more than two labels: {checks.listed(factor.levels, 6)}. Correct any "
            "stray value or, for ratings, give ",
            Argument("family", "ordinal"),
            ".",
        )
    if len(factor.levels) > 2 and family == "ordinal" and not (ordered or table.is_ordered(name)):
        raise InputError(
            f"The labels of {name!r} have no order. List them from the lowest to the highest in ",
            keyword("levels"),
            ".",
        )
    return np.where(factor.codes < 0, np.nan, factor.codes), factor.levels


def check_not_nearly_binary(name: str, values: Floats) -> None:
    """A code such as 9 among 0 and 1 would otherwise make the default family Gaussian."""
    found, counts = np.unique(values, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    if len(found) > 2 and counts[order[:2]].sum() >= _NEARLY_BINARY * len(values):
        common, rare = ([f"{x:g}" for x in sorted(found[part])] for part in np.split(order, [2]))
        raise InputError(
            f"{name!r} is mostly {' or '.join(common)}, but also has {', '.join(rare[:5])}. If "
            "those are codes or slips, correct them or mark them as missing. If not, give ",
            keyword("family"),
            ".",
        )


def check_one_scale(name: str, values: Floats) -> None:
    """Only the order of ratings counts, so a code such as 99 would pass for the highest."""
    gaps = np.diff(found := np.unique(values))
    if len(gaps) > 2 and gaps.max() >= max(gaps.sum() / 2, 4 * np.median(gaps)):
        low, high = found[gaps.argmax() :][:2]
        raise InputError(
            f"The ratings in {name!r} jump from {low:g} to {high:g}. If one side holds codes, mark "
            "them as missing. If not, list the categories in ",
            keyword("levels"),
            ".",
        )


@dataclass(frozen=True, eq=False)
class Outcome:
    """`values` are measurements, counts, or the numbers of `categories` from 0."""

    name: str
    family: str
    link: str
    values: Floats
    trials: Floats
    categories: tuple[Level, ...]

    @classmethod
    def of(
        cls,
        name: str,
        values: Floats,
        labels: tuple[Level, ...],
        trials: Floats | None,
        family: str | None,
        link: str | None,
    ) -> Outcome:
        """From complete rows."""
        found, codes = np.unique(values, return_inverse=True)
        family = family or ("binomial" if len(found) == 2 or trials is not None else "gaussian")
        link = LINKS[family][0] if link is None else link
        if link not in LINKS[family]:
            raise InputError(
                Argument("link"),
                f" of a {family} model must be {' or '.join(LINKS[family])}, "
                f"not {checks.shown(link)}.",
            )
        column, ones = f"Column {name!r}", np.ones(len(values))
        if trials is not None:
            if family != "binomial":
                raise InputError(Argument("trials"), f" has no effect in a {family} model.")
            checks.counts(column, values)
            checks.counts("The column of trials", trials)
            checks.every(column, values, values <= trials, "at most the number of trials")
            if not 0 < values.sum() < trials.sum():
                raise InputError(f"There is no variation in {name!r}: all trials end alike.")
            return cls(name, family, link, values, trials, ())
        if len(found) < 2:
            raise InputError(f"There is no variation in {name!r}: all its values are the same.")
        if family == "binomial" and len(found) > 2:
            raise InputError(
                f"{name!r} has {len(found):,} different values, and not two. For counts of "
                "successes, name the totals in ",
                keyword("trials"),
                ".",
            )
        if family in ("binomial", "ordinal"):
            limits.within(len(found), _MOST_CATEGORIES, "categories", "Is the response continuous?")
            names = tuple(labels[int(x)] if labels else f"{x:.12g}" for x in found)
            return cls(name, family, link, codes.astype(float), ones, names)
        if family == "lognormal":
            checks.every(column, values, values > 0, "above 0 in a lognormal model")
        elif link == "log":
            checks.counts(column, values)
        return cls(name, family, link, values, ones, ())

    @property
    def is_normal(self) -> bool:
        return self.link == "identity"

    def __str__(self) -> str:
        text = f"{self.family.replace('_', ' ')}, with the {self.link} link"
        if self.family == "ordinal":
            return f"cumulative {text}; categories {' < '.join(map(str, self.categories))}"
        if self.family == "binomial" and self.categories:
            return f"{text}; a success is {self.name} = {self.categories[1]}"
        if self.family == "binomial":
            return f"{text}; {self.name} counts the successes in {self.trials.sum():,.0f} trials"
        return self.family if self.is_normal else text
