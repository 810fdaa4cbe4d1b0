"""Named priors on one parameter, with the null and the direction that they imply."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

from bayesmodels import checks
from bayesmodels.errors import Argument, InputError, keyword
from bayesmodels.numerics.links import Link
from bayesmodels.priors import (
    Mixture,
    Point,
    Prior,
    PriorLike,
    Restricted,
    UnitInformation,
    as_prior,
)
from bayesmodels.records import ALTERNATIVES, Alternative


def in_words(prior: Prior) -> str:
    """A prior without Python's syntax."""
    if isinstance(prior, Mixture):
        each = (f"{in_words(part)} (weight {weight:.3g})" for part, weight in prior.components)
        return f"a mixture of {' and '.join(each)}"
    if isinstance(prior, Restricted):
        ranges = (f"from {low:g} to {high:g}".replace("inf", "∞") for low, high in prior.intervals)
        return f"{in_words(prior.prior)} {' and '.join(ranges)}"
    return f"{prior.value:.10g}" if isinstance(prior, Point) else str(prior)


@dataclass(frozen=True)
class Parameter:
    """What a test is about: its name in PyMC, its symbol in print, its range and default prior."""

    name: str
    symbol: str
    link: Link
    default_prior: Prior

    def describe(self, prior: Prior) -> str:
        if isinstance(prior, Point):
            return f"{self.symbol} = {prior.value:.10g}"
        if not isinstance(prior, Restricted):
            return f"{self.symbol} ~ {in_words(prior)}"
        regions = " or ".join(self._region(*interval) for interval in prior.intervals)
        return f"{regions}, with {self.symbol} ~ {in_words(prior.prior)} cut to that range"

    def _region(self, lower: float, upper: float) -> str:
        if upper >= self.link.upper and lower > self.link.lower:
            return f"{self.symbol} > {lower:.10g}"
        below = f"{self.symbol} < {upper:.10g}"
        return below if lower <= self.link.lower else f"{lower:.10g} < {below}"


@dataclass(frozen=True, eq=False, repr=False)
class ReadOnly[T](Mapping[str, T]):
    """Hypotheses that cannot be edited and, unlike a ``MappingProxyType``, can be pickled."""

    _items: Mapping[str, T]

    def __getitem__(self, name: str) -> T:
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._items)

    def __len__(self) -> int:
        return len(self._items)

    def __repr__(self) -> str:
        return repr(dict(self))


@dataclass(frozen=True, eq=False, repr=False)
class Hypotheses(ReadOnly[Prior]):
    """A read-only mapping of names to priors, as a test of one parameter holds them.

    Attributes
    ----------
    null : float or None
        The point hypothesis at the test's usual null value, or else the only point hypothesis.
        It does not depend on the order of the hypotheses.
    direction : {"two-sided", "greater", "less"}
        "greater" or "less" if every other hypothesis lies on that side of the null.
    bounds : pair of float, or None
        Those of a test of equivalence.

    Examples
    --------
    >>> points = {"theory": bm.Point(0.5), "nothing": bm.Point(0)}
    >>> hypotheses = bm.TTest.from_statistic(3.2, 30, hypotheses=points).hypotheses
    >>> hypotheses.null, hypotheses.direction
    (0.0, 'greater')
    """

    null: float | None
    direction: Alternative
    # What H1 was made from, unless the hypotheses were listed one by one.
    _recipe: tuple[Prior, Alternative] | None = None
    bounds: tuple[float, float] | None = None

    @classmethod
    def declare(
        cls,
        parameter: Parameter,
        null: float,
        prior: PriorLike | None,
        alternative: Alternative | None,
        hypotheses: Mapping[str, PriorLike] | None,
        bounds: tuple[float, float] | None = None,
    ) -> Hypotheses:
        """From a test's arguments.

        `dataclasses.replace` hands back hypotheses that were made from `prior` and `alternative`.
        They are made again, with whichever of the two is given.
        """
        recipe = hypotheses._recipe if isinstance(hypotheses, Hypotheses) else None
        if hypotheses is None or recipe:
            defaults = recipe or (parameter.default_prior, "two-sided")
            effect = defaults[0] if prior is None else as_prior(prior)
            side = defaults[1] if alternative is None else alternative
            side = checks.choice("alternative", side, ALTERNATIVES)
            return cls._regions(effect, side, bounds) if bounds else cls._pair(null, effect, side)
        if bounds:
            raise InputError(
                Argument("equivalence"),
                " makes the hypotheses, so leave out ",
                keyword("hypotheses"),
                ".",
            )
        if prior is not None or alternative is not None:
            raise InputError(
                "Give either ",
                keyword("hypotheses"),
                ", or ",
                keyword("prior"),
                " and ",
                keyword("alternative"),
                ", not both. prior.truncate(lower, upper) makes a one-sided hypothesis.",
            )
        checks.hypothesis_names(hypotheses)
        priors = {name: as_prior(h, f"Hypothesis {name!r}") for name, h in hypotheses.items()}
        points = {prior.value for prior in priors.values() if isinstance(prior, Point)}
        stated = null if null in points else points.pop() if len(points) == 1 else None
        return cls(priors, stated, _direction(stated, priors))

    @classmethod
    @lru_cache(maxsize=64)
    def _pair(cls, null: float, prior: Prior, side: Alternative) -> Hypotheses:
        ends = (null, None) if side == "greater" else (None, null)
        priors = {"H0": Point(null), "H1": prior if side == "two-sided" else prior.truncate(*ends)}
        return cls(priors, null, _direction(null, priors), (prior, side))

    @classmethod
    def _regions(cls, prior: Prior, side: Alternative, bounds: tuple[float, float]) -> Hypotheses:
        if side != "two-sided":
            raise InputError(
                Argument("equivalence"),
                " has no direction. Truncate priors, and give them as ",
                keyword("hypotheses"),
                ".",
            )
        priors = {"H0": prior.truncate(*bounds), "H1": prior.outside(*bounds)}
        return cls(priors, None, side, (prior, side), bounds)

    @property
    def are_listed(self) -> bool:
        """Whether they were given one by one."""
        return self._recipe is None

    @property
    def unrestricted(self) -> Prior:
        """What H1 was made from, before any direction or bounds."""
        assert self._recipe
        return self._recipe[0]

    @property
    def have_direction(self) -> bool:
        """Whether it matters which way round the effect is signed."""
        return not all(prior.is_symmetric for prior in self.values())

    @property
    def have_point(self) -> bool:
        return any(isinstance(prior, Point) for prior in self.values())

    def changed(self, change: Callable[[str, Prior], Prior]) -> Hypotheses:
        """Each prior replaced, given its name."""
        priors = {name: change(name, prior) for name, prior in self.items()}
        return replace(self, _items=priors, _recipe=None, bounds=None)


def _direction(null: float | None, priors: Mapping[str, Prior]) -> Alternative:
    if null is None or any(isinstance(prior, UnitInformation) for prior in priors.values()):
        return "two-sided"
    lowers, uppers = zip(*(prior.support for prior in priors.values()), strict=True)
    return "greater" if min(lowers) >= null else "less" if max(uppers) <= null else "two-sided"
