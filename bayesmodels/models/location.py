"""What the t-test and the rank tests share: an effect size of one or two samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from bayesmodels import checks
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data.observations import Descriptives, Observations
from bayesmodels.data.samples import Samples, in_order
from bayesmodels.errors import InputError, NotApplicable, keyword
from bayesmodels.models.ttest.data_models import EFFECT_SIZE
from bayesmodels.records import Fact
from bayesmodels.reporting import observed
from bayesmodels.reporting.digest import Check, Digest, Statement
from bayesmodels.reporting.phrases import Phrase, fill, joined, level, name
from bayesmodels.reporting.style import Style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LocationTest(OneParameterTest):
    """A subclass has the fields `x` and `y`."""

    parameter: ClassVar = EFFECT_SIZE

    paired: bool = False
    mu: float = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples and self.samples.is_sorted and (self.mu or self.priors.have_direction):
            raise InputError(
                "This test has a direction, so give the levels of its groups in order with ",
                keyword("levels"),
                ": the first is x and the second y, and 'greater' means that x exceeds y.",
            )

    @property
    def samples(self) -> Samples | None:
        """The values that are used, unless the test is of a statistic."""
        raise NotImplementedError

    @property
    def design(self) -> str:
        is_two = self.samples and len(self.samples.groups) == 2
        return "paired" if self.paired else "two-sample" if is_two else "one-sample"

    def _on(self, samples: Samples, **changes: Any) -> Self:
        return replace(self, **{"x": samples, "y": None, **changes})

    def effect_facts(self, names: tuple[str, str], measure: str) -> list[Fact]:
        """What δ is, and its direction, in the names of x and y."""
        (first, second), mu = names, self.mu
        contrast = f"{first} − {second}" if second else first
        offset = f" − {mu:g}" if mu > 0 else f" + {-mu:g}" if mu else ""
        subject, versus = (first, second) if second and not mu else (contrast, f"{mu:g}")
        return [
            Fact.parameter(f"δ, the {measure} of {contrast}{offset} in standard deviations"),
            self.direction_fact(f"{subject} is {self.priors.direction} than {versus}"),
        ]

    def continuing(self, earlier: Self) -> Self:
        before, now, batch = earlier.samples, self.samples, self
        designs = {test.design for test in (earlier, self)}
        # A lone t does not say whether it is of pairs.
        if len(designs) > 1 and ("two-sample" in designs or (before and now)):
            raise InputError(
                f"The batch is a {self.design} test, and the earlier one a {earlier.design} test. "
                "Their effect sizes are on different scales."
            )
        if before and now and now.is_reverse_of(before):
            batch = self._on(now.swapped(), mu=-self.mu)
        if batch.mu != earlier.mu:
            raise InputError(f"batch must have mu={earlier.mu:g}, as before, not {batch.mu:g}.")
        return batch

    def shown_data(self) -> Observations:
        if not (samples := self.samples) or samples.rows is None:
            raise NotApplicable("A statistic or a summary has no raw data to show.")
        return samples.observations()

    def plot_of(self, style: Style, title: str) -> Figure:
        from bayesmodels.reporting.plots.cells import plot_cells

        reference = None if self.design == "two-sample" else self.mu
        return plot_cells(self.shown_data(), None, style, title, reference)

    def _descriptives(self, samples: Samples) -> Descriptives:
        table = samples.observations().descriptives()
        if samples.paired:
            group = samples.observations().factors[0]
            label = joined(" − ", (level(group.name, x, sentence=False) for x in group.levels))
            table = table.followed_by(Descriptives.by_name({label: samples.groups[0]}, ""))
        if samples.rows is None:
            table.values[:, 3:] = np.nan
        return table

    def descriptives(self) -> pd.DataFrame:
        return (
            self._descriptives(self.samples).to_frame() if self.samples else super().descriptives()
        )

    def summaries(self, samples: Samples) -> tuple[float, list[str]]:
        """A number with the sign of the observed effect, and each of x and y in brief."""
        raise NotImplementedError

    def quick_checks(self, samples: Samples) -> list[Check]:
        raise NotImplementedError

    def _statement(
        self, sides: Sequence[str], outcome: str, sign: float, numbers: Sequence[str]
    ) -> Statement:
        """`sides` are x and y in words, or x alone."""
        of = Phrase(" in ", outcome) if outcome else ""
        if len(sides) == 2 and not self.mu:
            either = fill("a difference{} between {} and {}", of, *sides)
            up, down = (
                fill("greater {} for {} than for {}", outcome or "values", *sides[::s])
                for s in (1, -1)
            )
            subject, verb = (outcome, "was") if outcome else ("the values", "were")
            found = observed.ranking(subject, sides, [sign, 0], numbers, verb)
            return Statement(self.sided(either, up, down), "no difference", found)
        subject = (
            fill("the difference{}, {} minus {},", of, *sides) if len(sides) == 2 else sides[0]
        )
        either, up, down = (
            fill("{} {} {}", subject, side, f"{self.mu:g}")
            for side in ("different from", "above", "below")
        )
        side = "above" if sign > 0 else "below" if sign else "at"
        found = fill(
            "{} was {} {}{}",
            subject,
            side,
            f"{self.mu:g}",
            observed.aside(joined(" and ", filter(None, numbers))),
        )
        return Statement(self.sided(either, up, down), "no difference", found)

    def own_digest(self) -> Digest:
        samples = self.samples
        assert samples is not None
        shown = samples.observations()
        sides = [level(f.name, x) for f in shown.factors for x in f.levels] or [
            name(shown.response)
        ]
        outcome = name(samples.outcome) if samples.outcome else ""
        contrast = joined(" minus ", [*sides, *[f"{self.mu:g}"] * bool(self.mu)])
        count = sum(map(len, samples.groups))
        unit = "subjects" if samples.matching else "observations"
        return Digest(
            {"": self._statement(sides, outcome, *self.summaries(samples))},
            observed.section(self._descriptives(samples), samples.outcome),
            self.quick_checks(samples) if samples.rows else (),
            sample=f"{count:,} {'pairs' if self.paired else unit}",
            method=fill(
                "{} in standard deviations{}", contrast, " of the differences" * self.paired
            ),
            response=samples.outcome,
            words=shown.words,
        )

    def sequence(self) -> tuple[int, str]:
        return in_order(self.samples).steps, "pairs" if self.paired else "observations"

    def after_steps(self, steps: int) -> Self:
        return self._on(in_order(self.samples).first(checks.count("steps", steps, 1)))
