"""Find latent variables that fall into independent groups, or into one near-normal block.

Each coordinate is moved in turn, to see which terms of the density change with it.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from bayesmodels.graph.layout import Slot, columns_of
from bayesmodels.graph.target import Target
from bayesmodels.numerics.banded import Colouring, Indices, greedy_colours
from bayesmodels.records import Floats
from bayesmodels.smc import settings
from bayesmodels.smc.space import Flags, Space


@dataclass(frozen=True)
class Partition:
    """Local slots, in groups that are independent given the other slots.

    `reals` and `categories` hold each group's columns of the particle, padded with −1. `groups`
    holds the group of each term, or −1 for one that no local slot enters.
    """

    local: tuple[Slot, ...]
    flags: Flags
    reals: Indices
    categories: Indices
    groups: Indices
    colouring: Colouring

    @property
    def size(self) -> int:
        return sum(slot.size for slot in self.local)


class Structure:
    """What depends on what, as far as that shows at these points."""

    def __init__(self, space: Space, points: Floats, rng: np.random.Generator) -> None:
        self.space, self.target, self.rng = space, space.target, rng
        target = space.target
        # Centred, each step of a walk is tied to its neighbours alone.
        self.flags = space.non_centred.copy()
        self.flags[columns_of(slot for slot in target.slots if slot.walk)] = False
        # A category may switch a dependence off, so each takes every value once.
        values = min(int(target.categories.max(initial=0)), settings.MAX_COMBINATIONS)
        points = points[np.resize(rng.permutation(len(points)), 2 + values)]
        points[2:, target.dimension :] = np.arange(values)[:, None] % target.categories
        self.bases = space.in_form(points, self.flags)

    @cached_property
    def incidence(self) -> sparse.csr_array:
        """Which terms each coordinate enters."""
        return self._changes_anywhere(lambda raw: self.target.terms(raw, self.flags))

    @cached_property
    def _curved(self) -> sparse.csr_array:
        """Where the Hessian isn't zero. A term can hide that, by summing over a series."""
        gradient = self.target.gradient
        assert gradient is not None
        found = self._changes_anywhere(lambda raw: gradient(raw, self.flags, 1.0)[2])
        return found + found.T

    def _changes_anywhere(self, function: Callable[[Floats], Floats]) -> sparse.csr_array:
        first, *others = (self._changes(function, base) for base in self.bases)
        return sum(others, first).sign()

    def _changes(self, function: Callable[[Floats], Floats], base: Floats) -> sparse.csr_array:
        target, blocks = self.target, []
        steps = self.rng.uniform(0.02, 0.05, target.dimension) * self.space.scale
        others = (base[target.dimension :] + 1) % target.categories
        moved = np.concatenate([base[: target.dimension] + steps, others])
        before = function(base[None])
        for columns in np.array_split(np.arange(target.size), 1 + target.size // 128):
            raw = np.tile(base, (len(columns), 1))
            raw[np.arange(len(columns)), columns] = moved[columns]
            after = function(raw)
            # One invalid parameter makes PyMC rule out every term of a variable.
            changed = (abs(after - before) > 1e-11 * (1 + abs(before))) & np.isfinite(after)
            blocks.append(sparse.csr_array(changed, dtype=float))
        return sparse.vstack(blocks, format="csr")

    def independent_categories(self) -> list[tuple[Indices, sparse.csr_array]]:
        """Sets of categorical columns that share no term, each with its incidence."""
        first = self.target.dimension
        incidence = self.incidence[first:]
        colours = greedy_colours(incidence @ incidence.T)
        sets = (np.flatnonzero(colours == colour) for colour in np.unique(colours))
        return [(first + members, incidence[members]) for members in sets]

    def partitions(self) -> list[Partition]:
        """The ways to choose local slots, the most promising first."""
        found = filter(None, map(self.partition, dict.fromkeys(self._choices())))

        def effort(partition: Partition) -> float:
            # Each coordinate that is left makes a proposal harder to fit.
            left = self.target.size - partition.size
            return math.log(2 + partition.colouring.count) + left / 16

        return sorted(found, key=effort)

    def _choices(self) -> Iterator[tuple[Slot, ...]]:
        kinds = ("category", "real", "angle", "cholesky") if self.target.gradient else ("category",)
        slots = [s for s in self.target.slots if s.kind in kinds and s.size >= settings.FEW_GROUPS]
        slots.sort(key=lambda slot: (-slot.size, not slot.gaussian))

        def in_order(slots: Sequence[Slot]) -> tuple[Slot, ...]:
            return tuple(sorted(slots, key=lambda slot: slot.first))

        for pool in (slots, [slot for slot in slots if slot.gaussian or slot.categories]):
            chosen, count = pool[:1], self._count_groups(pool[:1])
            for slot in pool[1:] if count >= settings.FEW_GROUPS else ():
                if self._count_groups([*chosen, slot]) >= max(count / 2, settings.FEW_GROUPS):
                    chosen.append(slot)
            yield in_order(chosen)
        gaussian = [slot for slot in slots if slot.gaussian]
        yield in_order(gaussian[:1])
        yield in_order([slot for slot in gaussian if slot.size >= 2 * settings.FEW_GROUPS])

    def _count_groups(self, slots: Sequence[Slot]) -> int:
        return int(self._labels(columns_of(slots)).max(initial=-1)) + 1

    def _labels(self, columns: Indices) -> Indices:
        """The group of each column: those that share a term are in one."""
        if not len(columns):
            return columns
        incidence = self.incidence[columns]
        graph = sparse.block_array([[None, incidence], [incidence.T, None]])
        labels = csgraph.connected_components(graph, directed=False)[1][: len(columns)]
        return np.unique(labels, return_inverse=True)[1]

    def partition(self, local: tuple[Slot, ...]) -> Partition | None:
        """None if the groups are too large to work with."""
        if not local:
            return None
        target, columns = self.target, columns_of(local)
        labels, is_real = self._labels(columns), columns < target.dimension
        count = int(labels.max()) + 1
        categories = _padded(columns[~is_real], labels[~is_real], count)
        values = np.append(target.categories, 1)[np.maximum(categories - target.dimension, -1)]
        if np.prod(values.max(axis=0), dtype=float) > settings.MAX_COMBINATIONS:
            return None
        reals = _padded(columns[is_real], labels[is_real], count)
        reals, pattern = self._ordered(reals)
        width = np.abs(np.subtract(*pattern.nonzero())).max(initial=0)
        if reals.size * width**2 > settings.MAX_DENSE_DIMENSION**3:
            return None
        groups = np.full(self.incidence.shape[1], -1)
        members, terms = self.incidence[columns].nonzero()
        groups[terms] = labels[members]
        return Partition(local, self.flags, reals, categories, groups, Colouring.of(pattern))

    def _ordered(self, reals: Indices) -> tuple[Indices, sparse.csr_array]:
        """The columns in an order that makes the Hessians banded, and their joint pattern."""
        order = reals.shape[1]
        if order <= settings.SMALL_GROUP:
            return reals, sparse.csr_array(np.ones((order, order)))
        pattern = sparse.eye_array(order, format="csr")
        for columns in reals:
            own = self._curved[columns[columns >= 0]][:, columns[columns >= 0]]
            own.resize(order, order)
            pattern += own
        banded = csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True)
        return reals[:, banded], pattern[banded][:, banded]


def _padded(columns: Indices, labels: Indices, count: int) -> Indices:
    sizes = np.bincount(labels, minlength=count)
    table = np.full((count, sizes.max()), -1)
    table[np.arange(sizes.max()) < sizes[:, None]] = columns[np.argsort(labels, kind="stable")]
    return table


def split(target: Target, partition: Partition) -> tuple[Indices, Indices]:
    """The columns that are not local, and those that are."""
    local = columns_of(partition.local)
    return np.setdiff1d(np.arange(target.size), local), local
