"""argparse, with errors that are InputErrors, and the types of arguments."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterable
from typing import Any, NoReturn

from bayesmodels import checks
from bayesmodels.cli import terminal
from bayesmodels.errors import InputError

type Args = argparse.Namespace

_MOST_SIZES = 100_000


class _Once(argparse.Action):
    """Stores a value. Given again, a list grows and a single value is refused."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        earlier = getattr(namespace, self.dest)
        if option and earlier is not self.default:
            if self.nargs != "+":
                parser.error(f"{option} is given twice")
            values = earlier + values
        setattr(namespace, self.dest, values)


class Parser(argparse.ArgumentParser):
    """A parser that neither guesses at abbreviations nor lets one value replace another."""

    def __init__(self, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(**settings, formatter_class=formatter, allow_abbrev=False)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message.rstrip('.')}. See {self.prog} --help.")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuses what is left over here, where this command's own options are known."""
        parsed, extras = super().parse_known_args(args, namespace)
        for extra in extras:
            if extra.startswith("--"):
                raise checks.unknown("option", extra.partition("=")[0], self.options())
        if extras:
            self.error(
                f"{checks.listed(extras)} cannot be placed. Put files and formulas before the "
                "options, and quotes around anything with spaces"
            )
        return parsed, extras

    def print_help(self, file: object = None) -> None:
        terminal.show(self.format_help().rstrip("\n"))

    def options(self) -> list[str]:
        """The long options that this parser takes."""
        return re.findall(r"--[\w-]+", self.format_usage())


def shielded(word: str) -> str:
    """A value such as -1e-3 or -1/3, which argparse would take for an option, after a space."""
    is_plain = re.fullmatch(r"-\d+|-\d*\.\d+", word)
    return f" {word}" if re.match(r"-\.?\d", word) and not is_plain else word


def number(text: str) -> float:
    """A number, or a fraction such as 1/3. A whole one is an int, so that messages echo it."""
    try:
        numerator, slash, denominator = text.replace("−", "-").partition("/")
        value = float(numerator) / float(denominator if slash else 1)
    except (ValueError, ZeroDivisionError):
        raise argparse.ArgumentTypeError(
            f"{checks.shown(text)} is not a number such as 12, 0.5 or 1/3"
        ) from None
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def named(text: str) -> tuple[str, str]:
    """NAME=VALUE, split at the last sign."""
    name, _, value = text.rpartition("=")
    if not name.strip():
        raise argparse.ArgumentTypeError(f"{checks.shown(text)} must have the form NAME=VALUE")
    return name.strip(), value


def named_number(text: str) -> tuple[str, float]:
    """NAME=NUMBER."""
    name, value = named(text)
    return name, number(value)


def maybe_named_number(text: str) -> tuple[str, float]:
    """NAME=NUMBER, or a number with an empty name."""
    return named_number(text) if "=" in text else ("", number(text))


def row_range(text: str) -> range:
    """7, 7-9, or 7- for all rows from there on."""
    if match := re.fullmatch(r"(\d{1,12})(-(\d{0,12}))?", text):
        last = int(match[3] or sys.maxsize - 1) if match[2] else int(match[1])
        if rows := range(int(match[1]), last + 1):
            return rows
    raise argparse.ArgumentTypeError(f"{checks.shown(text)} is not a row such as 7, 7-9 or 7-")


def sizes(text: str) -> range:
    """40, 20-100, or 20-100:10 for every tenth, which must then end on the last."""
    if match := re.fullmatch(r"(\d{1,12})(?:-(\d{1,12})(?::([1-9]\d{0,11}))?)?", text):
        last = int(match[2] or match[1])
        span = range(int(match[1]), last + 1, int(match[3] or 1))
        if last in span and len(span) <= _MOST_SIZES:
            return span
    raise argparse.ArgumentTypeError(
        f"{checks.shown(text)} is not a size such as 40, or up to {_MOST_SIZES:,} sizes such as "
        "20-100 or 20-100:10, whose steps end on the last"
    )


def by_name[T](option: str, pairs: Iterable[tuple[str, T]]) -> dict[str, T]:
    """The pairs as a mapping, in which no name may replace another."""
    mapping: dict[str, T] = {}
    for name, value in pairs:
        if name in mapping:
            raise InputError(f"{option} names {checks.shown(name)} twice.")
        mapping[name] = value
    return mapping


def named_or_listed(option: str, pairs: list[tuple[str, float]] | None) -> Any:
    """A mapping if every value has a name, and a list if none has."""
    if pairs is None:
        return None
    if not any(name for name, _ in pairs):
        return [value for _, value in pairs]
    if not all(name for name, _ in pairs):
        raise InputError(f"{option} needs a name for every value, or for none.")
    return by_name(option, pairs)


def given(args: Args, *names: str) -> dict[str, Any]:
    """Those of the options that the user gave, so that the library's defaults apply to the rest."""
    values = ((name, getattr(args, name)) for name in names)
    return {name: value for name, value in values if value is not None and value is not False}


def flag(name: str) -> str:
    """An argument as the user spells it."""
    return "a file" if name == "file" else f"--{name.replace('_', '-')}"


def refuse(args: Args, names: Iterable[str], beside: str) -> None:
    """Stop at an option that would have no effect."""
    for name in given(args, *names):
        raise InputError(f"There is no use for {flag(name)} {beside}.")


def require(args: Args, names: Iterable[str], needed_by: str) -> None:
    """Stop where an option is missing."""
    if missing := [flag(name) for name in names if not given(args, name)]:
        raise InputError(f"{needed_by} needs {' and '.join(missing)}.")
