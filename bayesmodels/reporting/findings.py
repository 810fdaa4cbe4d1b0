"""What a comparison found, as plain records that text, prose, pages and plots all read."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from bayesmodels.errors import Argument, NotApplicable
from bayesmodels.records import Bic, Description
from bayesmodels.reporting import phrases
from bayesmodels.reporting.digest import FULL_MODEL, Digest
from bayesmodels.reporting.style import USUAL, Style

# A log Bayes factor closer to zero than this is rounding, and has no direction.
_TIE = 1e-9


@dataclass(frozen=True)
class EvidenceRatio:
    """A log Bayes factor of `name` over `other`, with its error and BIC's approximation."""

    name: str
    other: str
    log_bf: float
    se: float
    bic_log_bf: float
    style: Style = USUAL

    def in_style(self, style: Style) -> EvidenceRatio:
        return replace(self, style=style, bic_log_bf=self.bic_log_bf if style.bic else math.nan)

    def reversed(self) -> EvidenceRatio:
        """`other` over `name`."""
        return EvidenceRatio(
            self.other, self.name, -self.log_bf, self.se, -self.bic_log_bf, self.style
        )

    @property
    def is_tie(self) -> bool:
        """Whether the direction is lost in numerical error."""
        return abs(self.log_bf) <= max(_TIE, 2 * self.se)

    @property
    def bic_turns(self) -> bool:
        """Whether BIC favours the other side."""
        opposed = self.log_bf * self.bic_log_bf < 0
        return opposed and not self.is_tie and abs(self.bic_log_bf) > _TIE

    @property
    def bic_strays(self) -> bool:
        """Whether BIC changes the verdict, or is off twofold where the size still matters."""
        modest = min(abs(self.log_bf), abs(self.bic_log_bf)) < math.log(max(self.style.grades))
        return self.bic_disagrees or (modest and abs(self.bic_log_bf - self.log_bf) > math.log(2))

    @property
    def bic_regrades(self) -> bool:
        """Whether BIC gives another grade."""
        grades = {self.style.label(self.log_bf), self.style.label(self.bic_log_bf)}
        return len(grades) == 2 and "" not in grades

    @property
    def bic_disagrees(self) -> bool:
        return self.bic_turns or self.bic_regrades


@dataclass(frozen=True)
class Row:
    """One hypothesis. Its `ratio` is with the reference."""

    name: str
    meaning: str
    ratio: EvidenceRatio
    prior_prob: float
    posterior_prob: float
    bic_posterior_prob: float
    bic: Bic
    impossible: bool


@dataclass(frozen=True)
class Findings:
    """The part of a comparison that a reader is shown.

    Attributes
    ----------
    rows : tuple of Row
        The reference first, then all the other hypotheses or the most probable few.
    total : int
        How many hypotheses were compared.
    routes : mapping
        The hypotheses that each route served. Empty where there is only BIC.
    leading : EvidenceRatio
        The most probable hypothesis against the next.
    effects : tuple of EvidenceRatio
        One for each term; `other` says which models it compares.
    is_space : bool
        Whether the hypotheses are all the subsets of those terms.
    builds_on : str
        The earlier study whose posterior was the prior, if there is one.
    """

    description: Description
    rows: tuple[Row, ...]
    total: int
    routes: Mapping[str, list[str]]
    leading: EvidenceRatio
    effects: tuple[EvidenceRatio, ...]
    is_space: bool
    digest: Digest = field(default_factory=Digest)
    builds_on: str = ""

    @property
    def style(self) -> Style:
        return self.leading.style

    def in_style(self, style: Style) -> Findings:
        if not (style.bic or self.has_evidence):
            raise NotApplicable(Argument("bic", False), " leaves nothing of a comparison by BIC.")
        style = style.among(self.words) if style.names else style
        rows = [replace(row, ratio=row.ratio.in_style(style)) for row in self.rows]
        if not style.bic:
            rows = [replace(row, bic=Bic(math.nan), bic_posterior_prob=math.nan) for row in rows]
        effects = tuple(effect.in_style(style) for effect in self.effects)
        return replace(
            self, rows=tuple(rows), leading=self.leading.in_style(style), effects=effects
        )

    @property
    def has_evidence(self) -> bool:
        return bool(self.routes)

    @property
    def has_bic(self) -> bool:
        """Whether BIC gives any Bayes factor over the reference."""
        return any(not math.isnan(row.ratio.bic_log_bf) for row in self.rows[1:])

    @property
    def words(self) -> list[str]:
        """All that a reader may name anew."""
        own = [*(e.name for e in self.effects), *(row.name for row in self.rows)]
        names = (p for text in own for p in self.phrase(text).parts if isinstance(p, phrases.Name))
        return list(dict.fromkeys([*self.digest.words, *(name.text for name in names)]))

    def phrase(self, name: str) -> phrases.Phrase:
        """A hypothesis or a term."""
        is_linear = self.is_space or self.digest.basis == FULL_MODEL
        if is_linear and name == "null":
            return phrases.Phrase(phrases.Formal("the null model", name))
        is_model = self.is_space or (is_linear and " + " in name)
        return phrases.term(name) if is_model else phrases.name(name)

    @property
    def other_effects(self) -> list[EvidenceRatio]:
        """Those that the first two hypotheses' own Bayes factor does not already give."""
        own = self.rows[1].ratio
        return [
            e for e in self.effects if self.total > 2 or e.other != f"{own.name} over {own.other}"
        ]

    @property
    def reference(self) -> str:
        return self.rows[0].name
