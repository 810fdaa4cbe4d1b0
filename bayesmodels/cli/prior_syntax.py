"""Priors written as in Python. The text is parsed, and never run."""

from __future__ import annotations

import argparse
import ast
import inspect
import math
import operator
import warnings
from collections.abc import Callable
from typing import Any

from bayesmodels import checks, priors
from bayesmodels.errors import InputError

_FAMILIES = {
    name.casefold(): getattr(priors, name)
    for name in (
        *("Point", "Beta", "Uniform", "Normal", "Cauchy", "StudentT", "Logistic"),
        *("StretchedBeta", "InverseGamma", "LogOdds", "Mixture", "UnitInformation"),
    )
}
_ARITHMETIC: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_LONGEST = 2_000


def parse_prior(text: str) -> priors.Prior:
    """A prior such as ``Normal(0.3, 0.15).truncate(0, None)``."""
    try:
        if len(text) > _LONGEST:
            raise SyntaxError
        with warnings.catch_warnings(action="ignore", category=SyntaxWarning):
            tree = ast.parse(text.strip().replace("−", "-"), mode="eval")
        if not isinstance(prior := _value(tree.body), priors.Prior):
            raise SyntaxError
    except InputError as error:
        raise argparse.ArgumentTypeError(f"in {checks.shown(text)}: {error}") from error
    except (SyntaxError, ValueError, TypeError, ArithmeticError, RecursionError, MemoryError):
        raise argparse.ArgumentTypeError(
            f"{checks.shown(text)} is not a prior such as 'Cauchy(0, 1)', 'Point(0)' or "
            "'Normal(0.3, 0.15).truncate(0, None)'"
        ) from None
    return prior


def parse_hypothesis(text: str) -> tuple[str, priors.Prior]:
    """NAME=PRIOR. Both may contain "=", as in ``d = 0=Point(value=0)``."""
    for position, sign in enumerate(text):
        head = text[position + 1 :].partition("(")[0]
        if sign == "=" and text[:position].strip() and "=" not in head:
            return text[:position].strip(), parse_prior(text[position + 1 :])
    raise argparse.ArgumentTypeError(f"{checks.shown(text)} must have the form NAME=PRIOR")


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=None):
            return None
        case ast.Constant(value=int() | float() as value) if not isinstance(value, bool):
            return float(value)
        case ast.Name(id="inf" | "Inf"):
            return math.inf
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_value(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _ARITHMETIC:
            return _ARITHMETIC[type(sign)](_value(left), _value(right))
        case ast.Dict(keys=keys, values=weights):
            components = dict(zip(map(_value, keys), map(_value, weights), strict=True))
            if len(components) < len(keys):
                raise InputError("A component is listed twice.")
            return components
        case ast.Call(func=function, args=arguments, keywords=keywords):
            by_keyword = {str(keyword.arg): _value(keyword.value) for keyword in keywords}
            return _call(_function(function), list(map(_value, arguments)), by_keyword)
    raise SyntaxError


def _function(node: ast.expr) -> Callable[..., Any]:
    match node:
        case ast.Name(id="sqrt"):
            return math.sqrt
        case ast.Name(id=name) | ast.Attribute(value=ast.Name(id="bm"), attr=name):
            if name.casefold() not in _FAMILIES:
                raise checks.unknown("prior", name, (f.__name__ for f in _FAMILIES.values()))
            return _FAMILIES[name.casefold()]
        case ast.Attribute(value=owner, attr="truncate" | "outside" as method):
            if isinstance(prior := _value(owner), priors.Prior):
                return getattr(prior, method)
    raise SyntaxError


def _call(function: Callable[..., Any], arguments: list[Any], keywords: dict[str, Any]) -> Any:
    signature = inspect.signature(function)
    try:
        signature.bind(*arguments, **keywords)
    except TypeError:
        form = f"{function.__name__}({', '.join(signature.parameters)})"
        raise InputError(f"The form is {form}.") from None
    return function(*arguments, **keywords)
