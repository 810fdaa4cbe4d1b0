"""The hypotheses of a linear test: all the models of a formula, or a chosen few."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from bayesmodels import checks
from bayesmodels.design.constraints import Constraint, Order
from bayesmodels.design.formula import Formula
from bayesmodels.design.space import ModelSpace
from bayesmodels.errors import Argument, InputError

# A model by its terms, such as "a + b", or a constraint on the full model.
type LinearHypothesis = str | Order | Constraint


@dataclass(frozen=True, eq=False, repr=False)
class SpaceHypotheses(Mapping[str, LinearHypothesis]):
    """Every model of `space` under its own name or, given `chosen`, those and both its ends."""

    space: ModelSpace
    chosen: Mapping[str, LinearHypothesis] | None = None

    @classmethod
    def declare(
        cls,
        formula: Formula,
        keep: Sequence[str],
        limit: int,
        given: Mapping[str, LinearHypothesis] | None,
    ) -> SpaceHypotheses:
        """From a test's arguments. `dataclasses.replace` hands back what this returned."""
        space = None
        if isinstance(given, SpaceHypotheses):
            is_same = (given.space.formula, given.space.keep) == (formula, tuple(keep))
            space, given = given.space if is_same else None, given.chosen
        space = space or ModelSpace(formula, keep, limit)
        if given is None:
            return cls(space)
        if not isinstance(given, Mapping) or not given:
            raise InputError(
                Argument("hypotheses"), " must map names to bm.Order, bm.Constraint or a model."
            )
        for name, hypothesis in given.items():
            if not isinstance(name, str) or not name or name == "null" or name in space.positions:
                raise InputError(f"{checks.shown(name)} cannot name a hypothesis: use other text.")
            if not isinstance(hypothesis, str | Order | Constraint):
                raise InputError(
                    f"Hypothesis {name!r} must be a bm.Order, a bm.Constraint or a model."
                )
        return cls(space, dict(given))

    @cached_property
    def _listed(self) -> Mapping[str, object]:
        if self.chosen is None:
            return self.space.positions
        return {name: name for name in (self.space.names[0], self.space.names[-1])} | dict(
            self.chosen
        )

    def __getitem__(self, name: str) -> LinearHypothesis:
        if name not in self._listed:
            raise KeyError(name)
        return (self.chosen or {}).get(name, name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._listed)

    def __repr__(self) -> str:
        return f"<{len(self):,} hypotheses: {checks.listed(self, 5)}>"
