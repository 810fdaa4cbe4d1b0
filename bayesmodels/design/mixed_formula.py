"""lme4's formulas: fixed terms, random terms in parentheses with bars, and offsets."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from bayesmodels import checks, limits
from bayesmodels.design.formula import Formula, FormulaReader, Term, label, quoted
from bayesmodels.errors import Argument, InputError, keyword

_RESPONSE_CALLS = {
    "cbind": ("Give the successes there, and name their totals in ", keyword("trials")),
    "log": ("For its logarithm, give ", Argument("family", "lognormal")),
}


@dataclass(frozen=True)
class Bar:
    """The random terms of the cells of `grouping`. The empty term is the intercept."""

    terms: tuple[Term, ...]
    grouping: Term
    correlated: bool

    def __str__(self) -> str:
        terms = ["1" if () in self.terms else "0", *map(label, filter(None, self.terms))]
        return f"({' + '.join(terms)} {'|' if self.correlated else '||'} {label(self.grouping)})"


@dataclass(frozen=True)
class MixedFormula:
    fixed: Formula
    bars: tuple[Bar, ...]
    offsets: tuple[str, ...]

    @property
    def variables(self) -> list[str]:
        """Those of the fixed terms, and then any that have random slopes only."""
        slopes = (name for bar in self.bars for term in bar.terms for name in term)
        return list(dict.fromkeys([*self.fixed.variables, *slopes]))

    @property
    def ids(self) -> list[str]:
        return list(dict.fromkeys(name for bar in self.bars for name in bar.grouping))

    def without(self, gone: Collection[str], fixed: Formula) -> MixedFormula:
        """With these fixed terms, and the random terms that are left once some factors are not."""
        bars: dict[tuple[Term, tuple[Term, ...]], Bar] = {}
        for bar in self.bars:
            terms = tuple(term for term in bar.terms if not set(term) & set(gone))
            grouping = tuple(name for name in bar.grouping if name not in gone)
            if terms and grouping:
                bars.setdefault((grouping, terms[:1]), Bar(terms, grouping, bar.correlated))
        return MixedFormula(fixed, tuple(bars.values()), self.offsets)

    def __str__(self) -> str:
        offsets = (f"offset({quoted(name)})" for name in self.offsets)
        return " + ".join([str(self.fixed), *offsets, *map(str, self.bars)])


def parse_mixed(formula: str | MixedFormula) -> MixedFormula:
    """From text such as ``"y ~ a * b + (1 + a | id)"``."""
    if isinstance(formula, MixedFormula):
        return formula
    if not isinstance(formula, str):
        raise InputError(f"A formula must be text such as 'y ~ a', not {checks.shown(formula)}.")
    return _MixedReader(formula, ()).mixed()


class _MixedReader(FormulaReader):
    def mixed(self) -> MixedFormula:
        response = self._name()
        if response in _RESPONSE_CALLS and self._queue[-1:] == ["("]:
            raise InputError("The response is one column. ", *_RESPONSE_CALLS[response], ".")
        self.expect("~")
        self._bars: list[Bar] = []
        self._offsets: list[str] = []
        terms = self._sum()
        self.finish()
        found = MixedFormula(Formula.of(response, terms), tuple(self._bars), tuple(self._offsets))
        if response in (*found.variables, *found.ids, *found.offsets):
            raise InputError(f"{response!r} cannot be both the response and a predictor.")
        limits.within(len({frozenset(b.grouping) for b in found.bars}), limits.FACTORS, "groupings")
        return found

    def _crossing(self) -> list[Term]:
        """Bars and offsets stand only in the outermost sum."""
        if not self._depth and self._queue[-2:] == ["(", "offset"]:
            del self._queue[-2:]
            self._offsets.append(self._name())
            self.expect(")")
            return []
        if not self._depth and self._opens_bar():
            self.expect("(")
            self._bars += self.enclosed(self._bar)
            return []
        return super()._crossing()

    def _opens_bar(self) -> bool:
        depth = 0
        for token in reversed(self._queue):
            depth += (token == "(") - (token == ")")
            if depth < 1 or token == "|":
                return depth == 1
        return False

    def _bar(self) -> list[Bar]:
        has_intercept = not self.take("0")
        if has_intercept and self.take("-"):
            self.expect("1")
            has_intercept = False
        if not has_intercept:
            self.expect("+")
        slopes = sorted(self._sum(), key=len)
        self.expect("|")
        correlated, terms = not self.take("|"), tuple([()] * has_intercept + slopes)
        if not terms:
            raise self.error("a random term")
        groupings: list[Term] = [(self._name(),)]
        while sign := self.take(":", "/"):
            inner = (*groupings[-1], self._name())
            groupings = [*(groupings if sign == "/" else groupings[:-1]), inner]
        return [Bar(terms, grouping, correlated) for grouping in groupings]
