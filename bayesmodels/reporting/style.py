"""What a reader may choose about any report: its words for evidence, and whether it shows BIC."""

from dataclasses import dataclass

from bayesmodels import checks
from bayesmodels.labels import SCALES, LabelScale, label_of_log

_SOURCES = {"raftery": "Raftery (1995)", "jeffreys": "Jeffreys (1961), in JASP's words"}
# Lee and Wagenmakers (2013) renamed two of Jeffreys's grades, and JASP follows them.
_IN_JASP = {"substantial": "moderate", "decisive": "extreme"}


@dataclass(frozen=True)
class Style:
    labels: LabelScale = "raftery"
    bic: bool = True

    def __post_init__(self) -> None:
        checks.choice("labels", self.labels, SCALES)
        checks.flag("bic", self.bic)

    def label(self, log_bf: float) -> str:
        word = label_of_log(log_bf, self.labels)
        return _IN_JASP.get(word, word)

    @property
    def grades(self) -> dict[int, str]:
        """Each word, by the Bayes factor from which it applies."""
        return {bound: _IN_JASP.get(word, word) for bound, word in SCALES[self.labels].items()}

    @property
    def source(self) -> str:
        return _SOURCES[self.labels]


USUAL = Style()
