"""What each study needs of a test. A test supports a study by having these members."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

if TYPE_CHECKING:
    from bayesmodels.core.hypothesis_test import HypothesisTest


@runtime_checkable
class Scalable(Protocol):
    """A test for `robustness`.

    Examples
    --------
    >>> bm.TTest.from_statistic(2.5, 20).with_prior_scale(1).hypotheses["H1"]
    Cauchy(0, 1)
    """

    @property
    def prior_scale(self) -> float:
        """The width of the prior that is varied."""

    def with_prior_scale(self, scale: float) -> HypothesisTest:
        """The same test with another `prior_scale`."""


@dataclass(frozen=True)
class Focus:
    """The Bayes factor that a study follows: hypothesis a over b, or else a term's inclusion."""

    a: str = ""
    b: str = ""
    term: str = ""


@dataclass(frozen=True)
class ScaleAxis:
    """One of a test's scales: what it is the scale of, its own value, and the test at another."""

    of: str
    own: float
    at: Callable[[float], HypothesisTest]


@runtime_checkable
class MultiScale(Protocol):
    """A test for `robustness` in which the scale to vary depends on the Bayes factor."""

    def scale_axis(self, focus: Focus, vary: str | None) -> ScaleAxis: ...


@runtime_checkable
class Sequenced(Protocol):
    """A test for `sequential`.

    Examples
    --------
    >>> test = bm.BinomialTest.from_outcomes([1, 1, 0, 1])
    >>> test.sequence(), test.after_steps(3).successes
    ((4, 'trials'), 2)
    """

    def sequence(self) -> tuple[int, str]:
        """How many steps the data came in, and what a step is, such as ``(40, "subjects")``."""

    def after_steps(self, steps: int) -> HypothesisTest:
        """The same test on the first steps alone. Raises `InputError` where it is undefined."""


@runtime_checkable
class Resizable(Protocol):
    """A test for `bic_sweep`.

    Examples
    --------
    >>> bm.BinomialTest(9, 12).at_sample_size(120).successes
    90
    """

    def at_sample_size(self, n: int) -> HypothesisTest:
        """The same test and observed effect, with about n observations as BIC counts them."""
