"""The terms of a model's log density one by one, which show what is independent of what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pytensor.tensor as pt
from numpy.typing import NDArray
from pytensor.graph import Variable, graph_replace

from bayesmodels.graph.batched import GRAPH_LOCK, Batched
from bayesmodels.graph.layout import Slot, packed
from bayesmodels.graph.rewrites import simplified
from bayesmodels.records import Floats


@dataclass(frozen=True, eq=False)
class Terms:
    """Those of the density that `Target.prior` draws from come first, and then the others.

    `inputs` holds the variable that stands for each slot's coordinates.
    """

    flags: Variable
    inputs: Mapping[Slot, Variable]
    of_start: list[Variable]
    others: list[Variable]
    width: int

    def __call__(self, raw: Floats, flags: NDArray[np.bool_], beta: float = 1.0) -> Floats:
        """A row of terms for each particle, with the others multiplied by beta."""
        parts, first = self._function(raw, flags), len(self.of_start)
        parts[first:] = [beta * part for part in parts[first:]]
        return side_by_side(parts, raw.shape[:1])

    @cached_property
    def _function(self) -> Batched:
        [point], terms = self._of([sorted(self.inputs, key=lambda slot: slot.first)], self.flags)
        return Batched(point, terms, [self.flags], self.width)

    def _of(
        self, particles: Sequence[Sequence[Slot]], flags: Variable
    ) -> tuple[list[Variable], list[Variable]]:
        """A vector for each sequence of slots, and the terms as functions of those vectors."""
        replacements, points = {self.flags: flags}, []
        for slots in particles:
            points.append(pt.tensor(shape=(sum(slot.size for slot in slots),), dtype="float64"))
            for slot, moved in zip(slots, packed(slots), strict=True):
                replacements[self.inputs[slot]] = moved.read(points[-1])
        with GRAPH_LOCK:
            terms = graph_replace([*self.of_start, *self.others], replacements, strict=False)
            return points, simplified([*points, self.flags], terms)

    def given_the_rest(
        self, local: Sequence[Slot], rest: Sequence[Slot], flags: NDArray[np.bool_]
    ) -> tuple[Batched, Batched]:
        """The terms as a function of many values of the local slots for each value of the rest.

        The second function also gives the gradient of their sum over the local slots.
        """
        points, terms = self._of([local, rest], pt.as_tensor(flags))
        total = pt.add(*(term.sum() for term in terms))
        return (
            Batched(points[0], terms, width=self.width, common=points[1]),
            Batched(points[0], [*terms, total], (), self.width, True, common=points[1]),
        )


def side_by_side(parts: Sequence[Floats], batch: tuple[int, ...]) -> Floats:
    return np.concatenate([part.reshape(*batch, -1) for part in parts], axis=-1, dtype=float)
