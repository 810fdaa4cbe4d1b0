"""What the t-test and the rank tests share: an effect size of one or two samples."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

from bayesmodels import checks
from bayesmodels.core.one_parameter import OneParameterTest
from bayesmodels.data import descriptives
from bayesmodels.data.samples import Samples, in_order
from bayesmodels.errors import InputError, keyword
from bayesmodels.models.ttest.data_models import EFFECT_SIZE
from bayesmodels.records import Fact

if TYPE_CHECKING:
    import pandas as pd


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

    def descriptives(self) -> pd.DataFrame:
        if not (samples := self.samples) or samples.rows is None:
            return super().descriptives()
        named = dict(zip(samples.names, samples.given, strict=False))
        named |= {" − ".join(samples.names): samples.groups[0]} if samples.paired else {}
        return descriptives.by_name(named, "sample")

    def sequence(self) -> tuple[int, str]:
        return in_order(self.samples).steps, "pairs" if self.paired else "observations"

    def after_steps(self, steps: int) -> Self:
        return self._on(in_order(self.samples).first(checks.count("steps", steps, 1)))
