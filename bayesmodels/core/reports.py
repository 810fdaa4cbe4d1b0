"""A comparison and its follow-ups, put together as text, a paragraph, tables or a page."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bayesmodels import checks
from bayesmodels.core import findings, posteriors
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, NotApplicable, if_applicable
from bayesmodels.records import Classical
from bayesmodels.reporting import follow_ups, prose, result
from bayesmodels.reporting.findings import Findings
from bayesmodels.reporting.follow_ups import FollowUp
from bayesmodels.reporting.page import Block, Plot, as_page
from bayesmodels.reporting.sections import Section, restyled
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayesmodels.core.comparison import Comparison

type FollowUps = Iterable[pd.DataFrame | xr.Dataset | Comparison | FollowUp]

_CHECKED_ON_A_PAGE = 200_000


def gathered(scores: Scores, values: FollowUps, best: int) -> list[FollowUp]:
    """One follow-up, or several, in the form that reports take."""
    each: Iterable[Any] = (
        [values] if hasattr(values, "attrs") or hasattr(values, "scores") else values
    )
    numbers = itertools.count(1)
    return [
        findings.as_follow_up(value.scores, str(next(numbers)))
        if isinstance(getattr(value, "scores", None), Scores)
        else follow_ups.of(value, scores.ranked()[: best + 1])
        for value in each
    ]


@dataclass(frozen=True, eq=False)
class Report:
    """`best` is how many alternatives to the reference it lists."""

    scores: Scores
    style: Style
    best: int
    asked: FollowUps = ()
    classical: bool = False

    @cached_property
    def found(self) -> Findings:
        return findings.findings_of(self.scores, self.best).in_style(self.style)

    @cached_property
    def follow_ups(self) -> list[FollowUp]:
        return gathered(self.scores, self.asked, self.best)

    @cached_property
    def tests(self) -> Mapping[str, Classical]:
        tests = self.scores.test.classical() if checks.flag("classical", self.classical) else {}
        if self.classical and not tests:
            raise NotApplicable(
                Argument("classical", True),
                " has nothing to add: no classical test fits these hypotheses and data. It needs "
                "one null value or, in an ANOVA, subjects who have every cell and no other "
                "random factor.",
            )
        return tests

    def _styled(self, sections: Iterable[Section]) -> list[Section]:
        return [restyled(section, self.style) for section in sections]

    def _observed(self) -> list[Section]:
        table, checked = result.observed(self.found)
        whole = [each.sections[0] for each in self.follow_ups if each.key == "descriptives"]
        is_cut = (
            table.columns and whole and len(table.columns[0].cells) < len(whole[0].columns[0].cells)
        )
        return [whole[0] if is_cut or (whole and not table) else table, checked]

    def sections(self, details: bool = False) -> list[Section]:
        """In the order in which they are printed."""
        more = [s for each in self.follow_ups if each.key != "descriptives" for s in each.sections]
        closing = result.closing(self.found, details)
        if more or self.tests:
            closing[1] = replace(closing[1], heading="Method")
        classical = result.classical(self.tests, self.found.is_space)
        return self._styled(
            [*result.answer(self.found), *self._observed(), classical, *more, *closing]
        )

    def paragraph(self) -> str:
        scores, found = self.scores, self.found
        said = [
            each.sentence(self.style, found.digest.response)
            for each in self.follow_ups
            if each.sentence
        ]
        if found.digest.statements or found.is_space or not scores.has_evidence:
            return prose.paragraph(found, said, (), self.tests)
        name = posteriors.estimable(scores)
        estimates = if_applicable(posteriors.estimates, scores, name) or ()
        found = replace(found, digest=replace(found.digest, basis=f"under {name}"))
        return prose.paragraph(found, said, estimates, self.tests)

    def page(
        self,
        command: str | None,
        plots: Sequence[Plot],
        own: Sequence[Block],
        computed: Sequence[Section],
        is_sound: bool,
    ) -> str:
        """The answer, its figure and the paragraph come first. `own` is what the user adds."""
        drawn = ((plot, if_applicable(plot.draw)) for plot in plots if not plot.detail)
        found, shown = (
            self.found,
            [Plot.of(plot.caption, figure) for plot, figure in drawn if figure],
        )
        blocks: list[Block] = [*self._styled(result.answer(found)), *shown[:1]]
        blocks += [
            Section("For a paper", paragraphs=[self.paragraph()]),
            *shown[1:],
            *self._styled(self._observed()),
        ]
        # The page has descriptives and diagnostics of its own.
        for each in self.follow_ups:
            if each.key not in ("descriptives", "diagnostics"):
                blocks += self._styled(each.sections)
                blocks += [Plot(each.sections[0].heading, each.plot)] if each.plot else []
        classical = result.classical(self.scores.test.classical(), found.is_space)
        folded: dict[str, Sequence[Block]] = {
            "Models, priors and method": self._styled([*result.closing(found, True), classical]),
            "More figures": [plot for plot in plots if plot.detail],
            f"Estimates and diagnostics{'' if is_sound else ', with a warning'}": computed,
        }
        return as_page(
            found.description.title,
            [*blocks, *own],
            folded,
            command,
            self.scores.random_seed,
        )


def computation(comparison: Comparison) -> tuple[list[Section], bool]:
    """A page's estimates and diagnostics, and whether the most probable hypothesis passed."""
    from bayesmodels.reporting.tables import parameters_section

    scores = comparison.scores
    scores.require_evidence(".")
    name, best = posteriors.estimable(scores), posteriors.chosen(scores, None)[:3]
    diagnostics = comparison.diagnostics(best, most_observations=_CHECKED_ON_A_PAGE)
    estimates = parameters_section(name, posteriors.main_summary(scores, name))
    return [estimates, *diagnostics.sections()], diagnostics.passed
