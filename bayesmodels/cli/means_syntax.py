"""Orders, constraints and contrasts of means, as they are written on the command line."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from bayesmodels import checks
from bayesmodels.data.factors import Factor, Level
from bayesmodels.design.constraints import Constraint, Order
from bayesmodels.design.tokens import Tokens
from bayesmodels.errors import InputError

# Levels by factor. The factors that are not named are averaged over.
type Cell = tuple[tuple[str, str], ...]
type Weights = dict[Cell, float]

_EXAMPLE = "'[dose=2, supp=VC] - [dose=1, supp=VC] > [dose=2, supp=OJ] - [dose=1, supp=OJ]'"
_NAME = r"\s*+(`[^`]*`\s*+|[^`=,\]]++)"
_TOKEN = r"\[(?:`[^`]*`|[^`\]])*\]|\d+\.?\d*|\.\d+|\S"
_CONSTANT: Cell = ()


def parse_order(words: Sequence[str], levels: Sequence[object]) -> Order:
    """A factor, then its levels from lowest to highest mean. "a=b" ties two of `levels`."""
    known = set(map(str, levels))
    return Order(words[0], [w if w in known else tuple(w.split("=")) for w in words[1:]])


def parse_constraint(text: str) -> tuple[str, Constraint]:
    """Inequalities between linear combinations of means, perhaps after "NAME=", and their name."""
    name, body = re.fullmatch(r"(?s)(?:([^=\[]+)=)?(.*)", text).groups()  # type: ignore[union-attr]
    reader, contrasts = _MeansReader(body), []
    while True:
        sides, signs = [reader.sum()], []
        while sign := reader.take("<", ">"):
            signs.append(1 if sign == ">" else -1)
            sides.append(reader.sum())
        if not signs:
            raise reader.error("< or >")
        for direction, (left, right) in zip(signs, pairwise(sides), strict=True):
            contrasts.append(_without_constant(_combined((direction, left), (-direction, right))))
        if not reader.take(";"):
            break
    reader.finish()
    return (name or body).strip(), Constraint(_Contrasts(tuple(contrasts)), body.strip())


def parse_contrast(text: str) -> tuple[list[str], dict[Level, float]]:
    """One linear combination of means: its factors, and the weight of each cell among them."""
    reader = _MeansReader(text)
    weights = _without_constant(reader.sum())
    reader.finish()
    factors = [factor for factor, _ in next(iter(weights))]
    if any([factor for factor, _ in cell] != factors for cell in weights):
        raise InputError(f"Every mean in {checks.shown(text)} must name the same factors.")
    levels = (tuple(level for _, level in cell) for cell in weights)
    cells = (cell if len(cell) > 1 else cell[0] for cell in levels)
    return factors, dict(zip(cells, weights.values(), strict=True))


@dataclass(frozen=True)
class _Contrasts:
    """The function of a `Constraint`."""

    rows: tuple[Weights, ...]

    def __call__(self, means: Any) -> list[Any]:
        return [sum(w * _mean(means, cell) for cell, w in row.items()) for row in self.rows]


def _mean(means: Any, cell: Cell) -> float:
    index: list[Any] = [slice(None)] * means.ndim
    for name, level in cell:
        if name not in means.dims:
            raise checks.unknown("factor", name, means.dims)
        levels = tuple(means.indexes[name].tolist())
        index[means.dims.index(name)] = Factor(name, levels, means.values).position(level)
    return float(means.values[tuple(index)].mean())


def _combined(*terms: tuple[float, Weights]) -> Weights:
    total: Weights = defaultdict(float)
    for factor, weights in terms:
        for cell, weight in weights.items():
            total[cell] += factor * weight
    return dict(total)


def _without_constant(weights: Weights) -> Weights:
    if weights.pop(_CONSTANT, 0) or not weights:
        raise InputError(
            "Compare means with each other, or their differences with 0. Any other number would "
            "depend on the data's units, which have no prior."
        )
    return weights


class _MeansReader(Tokens):
    """Reads sums of numbers and bracketed means into weights, by recursive descent."""

    def __init__(self, text: str) -> None:
        super().__init__(text, _TOKEN, "an expression")

    def error(self, expected: str) -> InputError:
        return InputError(f"{super().error(expected)} Write means as in {_EXAMPLE}.")

    def sum(self) -> Weights:
        terms = [(-1.0 if self.take("+", "-") == "-" else 1.0, self._product())]
        while sign := self.take("+", "-"):
            terms.append((-1.0 if sign == "-" else 1.0, self._product()))
        return _combined(*terms)

    def _product(self) -> Weights:
        product = self._atom()
        while sign := self.take("*", "/"):
            other = self._atom()
            if sign == "*" and set(product) == {_CONSTANT}:
                product, other = other, product
            if set(other) != {_CONSTANT} or (sign == "/" and not other[_CONSTANT]):
                raise InputError(
                    f"In {checks.shown(self.text)}, means can only be multiplied by numbers, or "
                    "divided by numbers other than 0."
                )
            product = _combined(
                (other[_CONSTANT] if sign == "*" else 1 / other[_CONSTANT], product)
            )
        return product

    def _atom(self) -> Weights:
        if self.take("("):
            return self.enclosed(self.sum)
        if number := self.take_matching(r"\.?\d[\d.]*"):
            return {_CONSTANT: float(number)}
        if not (token := self.take_matching(rf"\[{_NAME}={_NAME}(?:,{_NAME}={_NAME})*\]")):
            raise self.error("a mean such as [factor=level]")
        pairs = re.findall(rf"[\[,]{_NAME}={_NAME}(?=[,\]])", token)
        cell = {name.strip().strip("`"): level.strip().strip("`") for name, level in pairs}
        if len(cell) < len(pairs):
            raise InputError(f"{checks.shown(token)} names a factor twice.")
        return {tuple(sorted(cell.items())): 1.0}
