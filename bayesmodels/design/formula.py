"""Formulas and model names. They are parsed, and never evaluated as code."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from bayesmodels import checks, limits
from bayesmodels.errors import InputError

type Term = tuple[str, ...]

_HELP = (
    "Use column names with +, *, :, - and parentheses, as in 'y ~ a * b'. Put backticks around a "
    "name that has spaces or symbols, and compute any transformation as a column first."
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
        numbered = {tuple(sorted({variables.index(name) for name in term})) for term in given}
        ordered = sorted(numbered, key=lambda term: (len(term), term))
        named = tuple(tuple(variables[index] for index in term) for term in ordered)
        if not named:
            raise InputError("The formula has no predictors.")
        if response in variables:
            raise InputError(f"{response!r} cannot be both the response and a predictor.")
        for term in named:
            for part in itertools.combinations(term, len(term) - 1):
                if part and part not in named:
                    raise InputError(
                        f"The interaction {label(term)} needs {label(part)} beside it. "
                        f"Write {' * '.join(map(quoted, term))}."
                    )
        return cls(response, variables, named)

    def term(self, spelling: Any) -> Term:
        """One of the terms, however it is spelled."""
        if isinstance(spelling, str) and spelling in self.variables:
            return (spelling,)
        found = self.terms_in(spelling)
        if len(found) != 1:
            raise InputError(f"{checks.shown(spelling)} must be one term, such as 'a' or 'a:b'.")
        return found[0]

    def terms_in(self, model: Any) -> list[Term]:
        """The terms that a model's name stands for. The name may start with the response."""
        if isinstance(model, str) and model in self.variables and model != "null":
            return [(model,)]
        if isinstance(model, str) and model.strip() == "null":
            return []
        response, spelled = _read(model)
        if response not in (None, self.response):
            raise InputError(f"The response is {self.response!r}, not {response!r}.")
        known = {frozenset(term): term for term in self.terms}
        for term in spelled:
            if frozenset(term) not in known:
                raise checks.unknown("term", label(term), map(label, self.terms))
        return [known[frozenset(term)] for term in spelled]

    def __str__(self) -> str:
        return f"{quoted(self.response)} ~ {' + '.join(map(label, self.terms))}"


def quoted(name: str) -> str:
    """A column name as a formula must spell it."""
    plain = name[:1].isalpha() and name.replace(".", "").replace("_", "").isalnum()
    return name if plain and name != "null" else f"`{name}`"


def label(term: Term) -> str:
    return ":".join(map(quoted, term))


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


def _read(text: Any, columns: Sequence[str] = ()) -> tuple[str | None, list[Term]]:
    from formulae.parser import ParseError, Parser
    from formulae.scanner import ScanError, Scanner

    if not isinstance(text, str):
        raise InputError(f"A formula must be text such as 'y ~ a * b', not {checks.shown(text)}.")
    limits.within(len(text), limits.FORMULA_LENGTH, "characters in a formula")
    try:
        # R's ^ is the parser's **, except inside backticks.
        pieces = [
            part if i % 2 else part.replace("^", "**") for i, part in enumerate(text.split("`"))
        ]
        tokens = Scanner("`".join(pieces)).scan(add_intercept=False)
        depths = itertools.accumulate(
            (token.kind == "LEFT_PAREN") - (token.kind == "RIGHT_PAREN") for token in tokens
        )
        limits.within(max(depths), limits.FORMULA_NESTING, "nested parentheses")
        if any(token.kind == "PIPE" for token in tokens):
            raise InputError("Leave terms with | out: name random factors in subject= or random=.")
        if columns and any(token.kind == "PERIOD" for token in tokens):
            others = [f"`{name}`" for name in columns if name != tokens[0].lexeme.strip("`")]
            spelled = Scanner(f"({' + '.join(others)})").scan(add_intercept=False)[:-1]
            tokens = [
                t for token in tokens for t in (spelled if token.kind == "PERIOD" else [token])
            ]
        parser = Parser(tokens)
        tree = parser.parse()
        if not parser.at_end():
            raise ParseError
        if _operator(tree) == "~":
            return _name(tree.left), _expand(tree.right)
        return None, _expand(tree)
    except InputError:
        raise
    except (ScanError, ParseError, IndexError, RecursionError, ValueError, TypeError) as error:
        raise InputError(f"Cannot read the formula {checks.shown(text)}. {_HELP}") from error


def _operator(node: Any) -> str | None:
    return node.operator.lexeme if type(node).__name__ == "Binary" else None


def _name(node: Any) -> str:
    kind = type(node).__name__
    if kind == "QuotedName":
        return node.expression.lexeme[1:-1]
    if kind == "Variable" and node.level is None:
        return node.name.lexeme
    if kind == "Literal" and (node.value is None or isinstance(node.value, bool)):
        return str(node.value)
    raise ValueError(kind)


def _is_whole_number(node: Any) -> bool:
    return type(node).__name__ == "Literal" and type(node.value) is int


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[str], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    limits.within(len(found), limits.TERMS, "terms")
    return list(found.values())


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    return [first + second for first in left for second in right]


def _expand(node: Any) -> list[Term]:
    if type(node).__name__ == "Grouping":
        return _expand(node.expression)
    if _is_whole_number(node) and node.value == 1:
        return []
    if (operator := _operator(node)) is None:
        return [(_name(node),)]
    left = _expand(node.left)
    if operator == "**" and _is_whole_number(node.right) and node.right.value > 0:
        if len(left) == 1:
            raise InputError(f"A formula cannot raise {label(left[0])} to a power: add a column.")
        terms = left
        for _ in range(min(node.right.value, limits.FACTORS) - 1):
            terms = _distinct(terms + _products(terms, left))
        return terms
    right = _expand(node.right)
    if operator == "+":
        return _distinct(left + right)
    if not right:
        raise InputError("Every model has an intercept: leave the number out of the formula.")
    if operator == "-":
        for name in set(itertools.chain(*right)) - set(itertools.chain(*left)):
            raise checks.unknown(
                "predictor to remove called", name, dict.fromkeys(itertools.chain(*left))
            )
        return [term for term in left if set(term) not in map(set, right)]
    if operator in ("*", ":"):
        return _distinct((left + right if operator == "*" else []) + _products(left, right))
    raise ValueError(operator)
