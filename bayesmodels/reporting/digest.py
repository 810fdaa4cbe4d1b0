"""What a result says besides its Bayes factors: directions, sizes, observed values and checks."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np

from bayesmodels.records import Floats
from bayesmodels.reporting import formats
from bayesmodels.reporting.phrases import Formal, Name, Phrase, fill
from bayesmodels.reporting.sections import Column, Section, fraction

FULL_MODEL = "in the full model"
QUANTILES = np.array([0.5, 0.025, 0.975])


@dataclass(frozen=True)
class Estimate:
    """A posterior median with its 95% equal-tailed interval. A fraction cannot exceed 1."""

    label: str
    median: float
    lower: float
    upper: float
    is_fraction: bool = False

    @classmethod
    def from_draws(cls, label: str, draws: Floats, is_fraction: bool = False) -> Estimate:
        median, lower, upper = np.quantile(draws, QUANTILES).tolist()
        return cls(label, median, lower, upper, is_fraction)

    def mapped(
        self, label: str, rising: Callable[[Floats], Floats], is_fraction: bool = False
    ) -> Estimate:
        """The estimate of a rising function of the parameter."""
        with np.errstate(over="ignore"):
            median, lower, upper = rising(np.array([self.median, self.lower, self.upper])).tolist()
        return Estimate(label, median, lower, upper, is_fraction)

    def _numbers(self) -> list[str]:
        # Two decimals are the custom for standardised sizes, and are all that draws support.
        sd = (self.upper - self.lower) / 4
        sd = max(sd, 0.1) if 0.02 < sd < 1 else min(sd, self.lower or sd) if self.lower > 0 else sd
        texts = [formats.estimate(x, sd) for x in (self.median, self.lower, self.upper)]
        return list(map(fraction, texts)) if self.is_fraction else texts

    def cell(self) -> Phrase:
        return fill("{} [{}, {}]", *self._numbers())

    def clause(self) -> Phrase:
        return fill("{} = {}, 95% CrI [{}, {}]", self.label, *self._numbers())


@dataclass(frozen=True)
class Statement:
    """One effect in the data's own words.

    Attributes
    ----------
    topic, absence : str
        What the two sides of its Bayes factor claim, such as "a difference in len between OJ and
        VC" and "no difference". Empty where the hypotheses must speak for themselves.
    found : str
        A clause on what the sample shows, such as "len was greater for OJ than for VC".
    is_signed : bool
        Whether the size alone shows the direction, as that of a correlation does.
    statistic : pair of str
        The symbol and the value of a sample's coefficient, such as r.
    """

    topic: str = ""
    absence: str = ""
    found: str = ""
    size: Estimate | None = None
    is_signed: bool = False
    statistic: tuple[str, str] = ("", "")


@dataclass(frozen=True)
class Check:
    """One assumption. It has failed if there is a `finding`, and was not run if there is a reason.

    Attributes
    ----------
    name : str
        What is looked for, such as "outliers".
    advice : str
        The call to make in its place.
    """

    name: str
    finding: str = ""
    advice: str = ""
    skipped: str = ""


@dataclass(frozen=True)
class Digest:
    """A saved result keeps it, as it cannot be made again without the data.

    Attributes
    ----------
    statements : mapping
        By term; under "" for a test of one effect.
    sample, method : str
        Phrases for the sentence of method: "60 observations", and "a uniform prior on θ".
    basis : str
        What the sizes were estimated under, such as "in the full model".
    words : sequence of str
        The columns and levels, which a reader may name anew.
    """

    statements: Mapping[str, Statement] = field(default_factory=dict)
    observed: Section = field(default_factory=Section)
    checks: Sequence[Check] = ()
    sample: str = ""
    method: str = ""
    basis: str = ""
    response: str = ""
    words: Sequence[str] = ()

    @property
    def main(self) -> Statement:
        return self.statements.get("", Statement())


_RECORDS = {
    kind.__name__: kind
    for kind in (Name, Formal, Column, Section, Estimate, Statement, Check, Digest)
}


def encoded(value: Any) -> Any:
    """A digest, or a part of one, as values for JSON."""
    if isinstance(value, Phrase):
        return {"Phrase": encoded(value.parts)}
    if is_dataclass(value):
        return {
            type(value).__name__: {f.name: encoded(getattr(value, f.name)) for f in fields(value)}
        }
    if isinstance(value, Mapping):
        return {"Mapping": {key: encoded(item) for key, item in value.items()}}
    return list(map(encoded, value)) if isinstance(value, list | tuple) else value


def decoded(value: Any) -> Any:
    if not isinstance(value, dict):
        return tuple(map(decoded, value)) if isinstance(value, list) else value
    ((kind, content),) = value.items()
    if kind == "Phrase":
        return Phrase(*decoded(content))
    items = {key: decoded(item) for key, item in content.items()}
    return items if kind == "Mapping" else _RECORDS[kind](**items)
