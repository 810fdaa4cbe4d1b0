"""A user's expression as a queue of tokens, for the readers of formulas and of contrasts."""

import re
from collections.abc import Callable

from bayesmodels import checks, limits
from bayesmodels.errors import InputError


class Tokens:
    """A subclass adds one method for each rule of its grammar."""

    def __init__(self, text: str, pattern: str, kind: str) -> None:
        limits.within(len(text), limits.FORMULA_LENGTH, f"characters in {kind}")
        self.text, self._depth = text, 0
        self._queue: list[str] = re.findall(pattern, text)[::-1]

    @property
    def place(self) -> str:
        """What comes next, for a message."""
        return checks.shown(self._queue[-1]) if self._queue else "the end"

    def error(self, expected: str) -> InputError:
        return InputError(
            f"In {checks.shown(self.text)}, {expected} should stand before {self.place}."
        )

    def holds(self, symbol: str) -> bool:
        return symbol in self._queue

    def take(self, *symbols: str) -> str:
        """The next token if it is one of these, and otherwise nothing."""
        return self._queue.pop() if self._queue and self._queue[-1] in symbols else ""

    def take_matching(self, pattern: str) -> str:
        return self._queue.pop() if self._queue and re.fullmatch(pattern, self._queue[-1]) else ""

    def expect(self, symbol: str) -> None:
        if not self.take(symbol):
            raise self.error(repr(symbol))

    def enclosed[T](self, rule: Callable[[], T]) -> T:
        """What a rule reads after an opening parenthesis, and then the closing one."""
        self._depth += 1
        limits.within(self._depth, limits.FORMULA_NESTING, "nested parentheses")
        inner = rule()
        self._depth -= 1
        self.expect(")")
        return inner

    def finish(self) -> None:
        if self._queue:
            raise self.error("the end")
