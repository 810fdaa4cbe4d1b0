"""Formulas and model names. They are parsed, and never evaluated as code."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from bayesmodels import checks, limits
from bayesmodels.design.tokens import Tokens
from bayesmodels.errors import InputError, keyword

# A power repeats its variable: ("x", "x") is x².
type Term = tuple[str, ...]

_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = rf"{_NAME}|\*\*|\d[\w.]*|\S"
_HELP = (
    "Use column names with +, *, :, -, ^ and parentheses, as in 'y ~ a * b'. Put backticks around "
    "a name that has spaces or symbols, and compute any other transformation as a column first."
)


@dataclass(frozen=True)
class Formula:
    """A response, the predictors in order of appearance, and the terms, lower orders first."""

    response: str
    variables: tuple[str, ...]
    terms: tuple[Term, ...]

    @classmethod
    def of(cls, response: str, terms: Iterable[Iterable[str]]) -> Formula:
        """From terms in any order and spelling; each needs the terms that it is made of."""
        given = [tuple(term) for term in terms]
        variables = tuple(dict.fromkeys(itertools.chain(*given)))
        numbered = {tuple(sorted(map(variables.index, term))) for term in given}
        ordered = sorted(numbered, key=lambda term: (len(term), term))
        named = tuple(tuple(variables[index] for index in term) for term in ordered)
        if not named:
            raise InputError("The formula has no predictors.")
        if response in variables:
            raise InputError(f"{response!r} cannot be both the response and a predictor.")
        for term in named:
            for part in itertools.combinations(term, len(term) - 1):
                if part and part not in named:
                    whole = (
                        f"poly({quoted(name)}, {power})" if power > 1 else quoted(name)
                        for name, power in Counter(term).items()
                    )
                    raise InputError(
                        f"The {'interaction' if len(set(term)) > 1 else 'power'} {label(term)} "
                        f"needs {label(part)} beside it. Write {' * '.join(whole)}."
                    )
        return cls(response, variables, named)

    def term(self, spelling: object) -> Term:
        """One of the terms, however it is spelled."""
        if isinstance(spelling, tuple) and spelling in self.terms:
            return spelling
        if isinstance(spelling, str) and spelling in self.variables:
            return (spelling,)
        found = self.terms_in(spelling)
        if len(found) != 1:
            raise InputError(f"{checks.shown(spelling)} must be one term, such as 'a' or 'a:b'.")
        return found[0]

    def terms_in(self, model: object) -> list[Term]:
        """The terms that a model's name stands for. The name may start with the response."""
        if isinstance(model, str) and model in self.variables and model != "null":
            return [(model,)]
        if isinstance(model, str) and model.strip() == "null":
            return []
        response, spelled = _read(model)
        if response not in (None, self.response):
            raise InputError(f"The response is {self.response!r}, not {response!r}.")
        known = {_key(term): term for term in self.terms}
        for term in spelled:
            if _key(term) not in known:
                raise checks.unknown("term", label(term), map(label, self.terms))
        return [known[_key(term)] for term in spelled]

    def __str__(self) -> str:
        return f"{quoted(self.response)} ~ {' + '.join(map(label, self.terms))}"


def quoted(name: str) -> str:
    """A column name as a formula must spell it."""
    plain = name[:1].isalpha() and name.replace(".", "").replace("_", "").isalnum()
    return name if plain and name != "null" else f"`{name}`"


def label(term: Term) -> str:
    return ":".join(
        quoted(name) + f"^{term.count(name)}" * (term.count(name) > 1)
        for name in dict.fromkeys(term)
    )


def is_part(low: Term, high: Term) -> bool:
    """Whether a term divides another, or is the same."""
    return all(low.count(name) <= high.count(name) for name in low)


def _key(term: Term) -> Term:
    return tuple(sorted(term))


def columns_in(formula: str) -> list[str]:
    """The columns that a formula names, the response first."""
    if not has_dot(formula):
        parsed = parse(formula)
        return [parsed.response, *parsed.variables]
    names = (token for token in re.findall(_TOKEN, formula) if re.fullmatch(_NAME, token))
    return list(dict.fromkeys(name.strip("`") for name in names))


def has_dot(formula: str) -> bool:
    """Whether a formula stands for all the columns of its data."""
    return Tokens(formula, _TOKEN, "a formula").holds(".")


def parse(formula: str | Formula, columns: Sequence[str] = ()) -> Formula:
    """The response and terms of a formula such as ``"y ~ a * b"``.

    A dot stands for all the `columns` but the response.
    """
    if isinstance(formula, Formula):
        return formula
    response, terms = _read(formula, columns)
    if response is None:
        raise InputError(f"The formula {checks.shown(formula)} has no 'response ~'. {_HELP}")
    return Formula.of(response, terms)


def _read(text: object, columns: Sequence[str] = ()) -> tuple[str | None, list[Term]]:
    if not isinstance(text, str):
        raise InputError(f"A formula must be text such as 'y ~ a * b', not {checks.shown(text)}.")
    return FormulaReader(text, columns).formula()


class FormulaReader(Tokens):
    """Expands Wilkinson's notation into terms, by recursive descent."""

    def __init__(self, text: str, columns: Sequence[str]) -> None:
        super().__init__(text, _TOKEN, "a formula")
        self._columns = columns

    def error(self, expected: str) -> InputError:
        return InputError(
            f"Cannot read the formula {checks.shown(self.text)}: {expected} should stand before "
            f"{self.place}. {_HELP}"
        )

    def formula(self) -> tuple[str | None, list[Term]]:
        if self.holds("|"):
            raise InputError(
                "Leave terms with | out: name random factors in ",
                keyword("subject"),
                " or ",
                keyword("random"),
                ". Or use a GLM, which takes them.",
            )
        response = None
        if self.holds("~"):
            response = self._name()
            self.expect("~")
            self._columns = [name for name in self._columns if name != response]
        terms = self._sum()
        self.finish()
        return response, terms

    def _name(self) -> str:
        if not (token := self.take_matching(_NAME)):
            raise self.error("a column's name")
        return token.strip("`")

    def _sum(self) -> list[Term]:
        terms = self._crossing()
        while sign := self.take("+", "-"):
            more = self._crossing()
            terms = _distinct(terms + more) if sign == "+" else _without(terms, _some(more))
        return terms

    def _crossing(self) -> list[Term]:
        terms = self._interaction()
        while self.take("*"):
            more = _some(self._interaction())
            terms = _distinct(terms + more + _products(terms, more))
        return terms

    def _interaction(self) -> list[Term]:
        terms = self._power()
        while self.take(":"):
            terms = _distinct(_products(_some(terms), _some(self._power())))
        return terms

    def _power(self) -> list[Term]:
        base = terms = self._atom()
        if self.take("**", "^"):
            order = self._order()
            if len(base) == 1:
                return _powers(base[0], order)[-1:]
            for _ in range(min(order, limits.FACTORS) - 1):
                terms = _distinct(terms + _products(terms, base))
        return terms

    def _order(self) -> int:
        if not (order := self.take_matching(r"[1-9]\d{0,8}")):
            raise self.error("a whole number")
        return int(order)

    def _polynomial(self, function: str) -> list[Term]:
        """What stands inside I(x^2) or poly(x, 2)."""
        name = self._name()
        if not (self.take("**", "^") if function == "I" else self.take(",")):
            raise self.error("^" if function == "I" else "a comma and the degree")
        powers = _powers((name,), self._order())
        return powers[-1:] if function == "I" else powers

    def _atom(self) -> list[Term]:
        if self._queue[-2:] in (["(", "I"], ["(", "poly"]):
            function = self._name()
            self.expect("(")
            return self.enclosed(lambda: self._polynomial(function))
        if self.take("("):
            return self.enclosed(self._sum)
        if self.take("1"):
            return []
        if self._columns and self.take("."):
            return _distinct((name,) for name in self._columns)
        return [(self._name(),)]


def _some(terms: list[Term]) -> list[Term]:
    if not terms:
        raise InputError("Every model has an intercept: leave the number out of the formula.")
    return terms


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[Term, Term] = {}
    for term in terms:
        found.setdefault(_key(term), term)
    limits.within(len(found), limits.TERMS, "terms")
    return list(found.values())


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    """A variable in both keeps its higher power, so that a:a is a."""
    pairs = itertools.product(map(Counter, left), map(Counter, right))
    return [tuple((first | second).elements()) for first, second in pairs]


def _powers(term: Term, degree: int) -> list[Term]:
    if len(term) > 1:
        raise InputError(f"Only a single column can be raised to a power, not {label(term)}.")
    limits.within(degree, limits.DEGREE, "powers of a predictor")
    return [term * power for power in range(1, degree + 1)]


def _without(terms: list[Term], removed: list[Term]) -> list[Term]:
    known = dict.fromkeys(itertools.chain(*terms))
    for name in itertools.chain(*removed):
        if name not in known:
            raise checks.unknown("predictor to remove called", name, known)
    return [term for term in terms if _key(term) not in map(_key, removed)]
