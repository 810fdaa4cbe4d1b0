"""Text that knows which of its words are the user's, and which belong in a paper alone."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bayesmodels.data.reading.request import text_of

# A level such as these means nothing without its factor's name.
_MUTE = re.compile(r"(?i).|[\W\d_]+|\w\d+|yes|no|true|false|low|medium|high|none|other")
_IN_TERM = re.compile(r"`([^`]+)`|(:)|\^(\d)|( \+ )|\[(.*)\]$|([^`:^ [\]]+)")


@dataclass(frozen=True)
class Name:
    """A column, a hypothesis, or a level of `factor`. In a `sentence`, a level may need that."""

    text: str
    factor: str = ""
    sentence: bool = False
    is_typed: bool = True

    def __str__(self) -> str:
        return self.formal * self.is_typed

    @property
    def formal(self) -> str:
        is_mute = self.sentence and self.factor and _MUTE.fullmatch(self.text)
        return f"{self.factor} {self.text}" if is_mute else self.text

    def named(self, names: Mapping[str, str]) -> Name:
        own = names.get(f"{self.factor}={self.text}", names.get(self.text))
        factor = names.get(self.factor, self.factor)
        return replace(self, factor=factor) if own is None else replace(self, text=own, factor="")


@dataclass(frozen=True)
class Formal:
    """Text for a paper, and what a terminal shows in its place."""

    formal: str
    typed: str = ""

    def __str__(self) -> str:
        return self.typed


type Part = str | Name | Formal


class Phrase(str):
    """As a string, it is what a terminal shows."""

    parts: tuple[Part, ...]

    def __new__(cls, *parts: Part) -> Phrase:
        flat = tuple(p for part in parts for p in getattr(part, "parts", (part,)) if p != "")
        phrase = super().__new__(cls, "".join(map(str, flat)))
        phrase.parts = flat
        return phrase

    def __bool__(self) -> bool:
        return bool(self.parts)

    def __getnewargs__(self) -> tuple[Part, ...]:  # type: ignore[override]
        return self.parts


def fill(template: str, *values: Part) -> Phrase:
    """The template with a value at each ``{}``."""
    first, *rest = template.split("{}")
    return Phrase(first, *(part for pair in zip(values, rest, strict=True) for part in pair))


def joined(between: Part, items: Iterable[Part]) -> Phrase:
    return Phrase(*[part for item in items for part in (between, item)][1:])


def series(items: Iterable[Part], last: str = "and", between: str = ", ") -> Phrase:
    """Such as "a, b, and c"."""
    *others, final = items
    link = f" {last} " if len(others) == 1 and between == ", " else f"{between}{last} "
    return Phrase(joined(between, others), link * bool(others), final)


def level(factor: object, value: object, sentence: bool = True) -> Phrase:
    return Phrase(Name(text_of(value), str(factor or ""), sentence))


def outcome(column: object, value: object) -> Phrase:
    """What is counted. Where that is 1 or True, the column's name says it."""
    return name(column) if text_of(value) in ("1", "1.0", "True") else level(column, value)


def name(text: object) -> Phrase:
    return Phrase(Name(str(text)))


def term(label: str) -> Phrase:
    """A term or a model, from its spelling in a formula."""
    parts: list[Part] = []
    for quoted, colon, power, plus, levels, word in _IN_TERM.findall(label):
        if quoted:
            parts += [Formal("", "`"), Name(quoted), Formal("", "`")]
        elif colon or power:
            parts.append(
                Formal(" × ", ":") if colon else Formal("⁰¹²³⁴⁵⁶⁷⁸⁹"[int(power)], f"^{power}")
            )
        elif levels:
            parts += [
                Formal(" (", "["),
                joined(", ", map(Name, levels.split(", "))),
                Formal(")", "]"),
            ]
        else:
            parts.append(plus or Name(word))
    return phrase if (phrase := Phrase(*parts)) == label else name(label)


def only_formal(text: str) -> Phrase:
    """Text that a terminal leaves out."""
    return Phrase(
        *(
            replace(p, is_typed=False) if isinstance(p, Name) else Formal(formal(Phrase(p)))
            for p in Phrase(text).parts
        )
    )


def sentence(clause: str) -> Phrase:
    """With a full stop, and a capital unless it starts with a user's word."""
    first, *rest = Phrase(clause).parts
    return Phrase(first[0].upper() + first[1:] if isinstance(first, str) else first, *rest, ".")


def renamed(text: str, names: Mapping[str, str]) -> str:
    if not (names and isinstance(text, Phrase)):
        return text
    return Phrase(*(p.named(names) if isinstance(p, Name) else p for p in text.parts))


def formal(text: str) -> str:
    """As a paper has it, in plain text."""
    return "".join(p if isinstance(p, str) else p.formal for p in Phrase(text).parts)
