"""What a reader may choose about any report: its words for evidence and data, and BIC or none."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from bayesmodels import checks
from bayesmodels.data.reading.request import text_of
from bayesmodels.errors import Argument, InputError
from bayesmodels.labels import SCALES, LabelScale, label_of_log
from bayesmodels.reporting import phrases

# From columns, levels and hypotheses to their words in a report.
type Wording = Mapping[str, str] | None

_SOURCES = {
    "raftery": ("Raftery's", "Raftery (1995)"),
    "jeffreys": ("JASP's", "Lee and Wagenmakers (2013)"),
    "jeffreys1961": ("Jeffreys's", "Jeffreys (1961)"),
}


@dataclass(frozen=True)
class Style:
    labels: LabelScale = "raftery"
    bic: bool = True
    names: Wording = None

    def __post_init__(self) -> None:
        checks.choice("labels", self.labels, SCALES)
        checks.flag("bic", self.bic)
        given = checks.mapping("names", self.names, "columns or levels to their words") or {}
        if not all(isinstance(word, str) and word.strip() for word in given.values()):
            raise InputError(Argument("names"), " must give each column or level some text.")
        object.__setattr__(self, "names", {text_of(key): word for key, word in given.items()})

    def among(self, words: Collection[str]) -> Style:
        """Itself, unless it names something that is not among the words of a result."""
        for key in self.names or ():
            if key not in words:
                raise checks.unknown("column, level or hypothesis to name called", key, words)
        return self

    def label(self, log_bf: float) -> str:
        return label_of_log(log_bf, self.labels)

    def say(self, text: str) -> str:
        return phrases.renamed(text, self.names or {})

    def word(self, text: str) -> str:
        """A phrase as a figure shows it."""
        return phrases.formal(self.say(text))

    @property
    def grades(self) -> dict[int, str]:
        """Each word, by the Bayes factor from which it applies."""
        return SCALES[self.labels]

    @property
    def owner(self) -> str:
        return _SOURCES[self.labels][0]

    @property
    def source(self) -> str:
        return _SOURCES[self.labels][1]


USUAL = Style()
