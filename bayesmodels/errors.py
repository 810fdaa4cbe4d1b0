"""The ways in which a computation is refused."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from bayesmodels.records import Evidence


@dataclass(frozen=True)
class Argument:
    """An argument that a message mentions, so that each interface can spell it in its own way.

    `python` replaces the usual spelling, ``name`` or ``name=value``.
    """

    name: str
    value: object = None
    python: str = ""

    def __str__(self) -> str:
        return self.python or (self.name if self.value is None else f"{self.name}={self.value!r}")


def keyword(name: str) -> Argument:
    """An argument that the user is advised to give, spelled ``name=`` in Python."""
    return Argument(name, python=f"{name}=")


class Refusal(Exception):
    """An error whose message is made of text and of the arguments that it mentions."""

    def __init__(self, *parts: str | Argument) -> None:
        super().__init__("".join(map(str, parts)))
        self.parts = parts

    @property
    def argument(self) -> str | None:
        """The name of the first argument that the message mentions."""
        return next((part.name for part in self.parts if isinstance(part, Argument)), None)

    def after(self, text: str) -> Self:
        """The same error, with some text before its message."""
        error = type(self)(text, *self.parts)
        vars(error).update(vars(self), parts=error.parts)
        return error

    def worded(self, spell: Callable[[Argument], str]) -> str:
        """The message, with its arguments spelled by a function. Other text stays as it is."""
        return "".join(part if isinstance(part, str) else spell(part) for part in self.parts)


class InputError(Refusal, ValueError):
    """The input cannot be analysed. The message names the cause and the way out.

    Attributes
    ----------
    argument : str or None
        The argument at fault, or the one that would settle the matter.

    Examples
    --------
    >>> try:
    ...     bm.BinomialTest(9, 12, null=50)
    ... except bm.InputError as error:
    ...     print(error.argument, "|", error)
    null | null must be between 0 and 1, not 50.
    """


class NotApplicable(InputError):
    """The input is sound, but what was asked has no meaning for this test.

    A report leaves out a table or figure that raises it, and passes over no other error.

    Examples
    --------
    >>> try:
    ...     bm.BinomialTest(9, 12).compare().effects()
    ... except bm.NotApplicable as error:
    ...     print(error)
    Effects need a space of models, as in an ANOVA, a regression or a meta-analysis.
    """


class EvidenceError(Refusal, RuntimeError):
    """A marginal likelihood could not be computed well enough to be reported.

    Attributes
    ----------
    estimate : Evidence or None
        What SMC had found, if its checks had passed and only its error was too large.

    Examples
    --------
    >>> try:
    ...     bm.ANOVA("len ~ supp * dose", teeth[1:]).compare(target_error=1e-5)
    ... except bm.EvidenceError as error:
    ...     print(error.argument)
    target_error
    """

    def __init__(self, *parts: str | Argument, estimate: Evidence | None = None) -> None:
        super().__init__(*parts)
        self.estimate = estimate


@contextmanager
def at(place: str) -> Iterator[None]:
    """Says where, among several tests or models, a refusal arose."""
    try:
        yield
    except Refusal as error:
        raise error.after(f"{place}: ") from None


def if_applicable[**P, T](function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T | None:
    """The function's result, or None where it raises `NotApplicable`."""
    try:
        return function(*args, **kwargs)
    except NotApplicable:
        return None
