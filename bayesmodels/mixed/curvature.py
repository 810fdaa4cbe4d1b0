"""The precision of the random effects, whose first grouping makes it largely block diagonal.

Each draw has its own covariances and its own weights of the rows. Effects are (size, copies, draws)
and values on the rows are (rows, copies, draws). The codings' columns set the precision.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import linalg

from bayesmodels.mixed import matrices
from bayesmodels.mixed.cross_products import Coding
from bayesmodels.records import Floats


def keep_definite(diagonal: Floats) -> None:
    """Raises the diagonal of some cross-products by more than rounding can take from them."""
    diagonal *= 1 + 64 * np.finfo(diagonal.dtype).eps


class ScaledDesign:
    """A = ZΛ, for the Cholesky factor Λ of each grouping. Its effects are standard normal."""

    def __init__(self, codings: Sequence[Coding], factors: Sequence[Floats]) -> None:
        self.codings, self.kind = codings, codings[0].columns.dtype if codings else np.dtype(float)
        self.factors = [factor.astype(self.kind) for factor in factors]
        ends = itertools.accumulate((coding.size for coding in codings), initial=0)
        self.spans = list(itertools.starmap(slice, itertools.pairwise(ends)))

    def columns(self, which: int) -> Floats:
        """One grouping's, (rows, width, draws)."""
        factor = self.factors[which]
        columns = self.codings[which].columns @ factor.reshape(len(factor), -1)
        return columns.reshape(-1, *factor.shape[1:])

    def on_rows(self, which: int, effects: Floats) -> Floats:
        """What one grouping's effects, (width, levels, copies, draws), add to the rows."""
        coding, factor = self.codings[which], self.factors[which]
        scaled = np.einsum("abn,blcn->lacn", factor, np.asarray(effects, self.kind), order="C")
        return (coding.matrix @ scaled.reshape(coding.size, -1)).reshape(-1, *effects.shape[2:])

    def by_level(self, which: int, effects: Floats) -> Floats:
        """One grouping's part of all the effects, as `on_rows` takes it."""
        own = effects[self.spans[which]]
        return own.reshape(self.codings[which].levels, -1, *own.shape[1:]).swapaxes(0, 1)

    def times(self, effects: Floats) -> Floats | float:
        return sum(self.on_rows(k, self.by_level(k, effects)) for k in range(len(self.codings)))

    def level_sums(self, which: int, values: Floats) -> Floats:
        """One grouping's part of Aᵀ times the values, (levels, width, copies, draws)."""
        coding = self.codings[which]
        sums = coding.transposed @ values.reshape(len(values), -1)
        sums = sums.reshape(coding.levels, coding.width, *values.shape[1:])
        return np.einsum("ban,lbcn->lacn", self.factors[which], sums)

    def level_products(self, which: int, weights: Floats) -> Floats:
        """Each level's AᵀWA in one grouping, (width, width, levels, copies, draws)."""
        pairs, factor = self.codings[which].pairs, self.factors[which]
        sums = pairs.transposed @ weights.reshape(len(weights), -1)
        sums = matrices.unpacked(sums.reshape(pairs.levels, -1, *weights.shape[1:]).swapaxes(0, 1))
        return np.einsum("bdn,ablcn->adlcn", factor, np.einsum("ban,bdlcn->adlcn", factor, sums))

    def transposed_times(self, values: Floats) -> Floats:
        parts = (self.level_sums(k, values) for k in range(len(self.codings)))
        return np.concatenate([values[:0], *(p.reshape(-1, *values.shape[1:]) for p in parts)])


class Curvature:
    """H = I + AᵀWA = LLᵀ. The log determinant is NaN where floating point cannot hold H.

    Attributes
    ----------
    blocks, roots : list
        For each grouping, H's block for each level and its L⁻¹, (width, width, levels, draws).
    """

    def __init__(self, design: ScaledDesign, weights: Floats) -> None:
        self.design, self.weights, groupings = design, weights, range(len(design.codings))
        self.log_determinant = np.zeros(weights.shape[1])
        self.blocks = [design.level_products(k, weights[:, None])[:, :, :, 0] for k in groupings]
        for diagonal in map(matrices.diagonal, self.blocks):
            keep_definite(diagonal)
            diagonal += 1
        self.roots = list(map(matrices.inverse_roots, self.blocks))
        if groupings:
            self._first = design.codings[0].size
            self.log_determinant -= 2 * matrices.log_diagonal(self.roots[0]).sum(0, dtype=float)
        if len(groupings) > 1:
            self._factorise_crossed()

    def _between(self, which: int, other: int, weighted: Floats, turn: Floats) -> Floats:
        """Two groupings' cross-products, (draws, size, size), with `turn` on the first's levels."""
        coding, draws = self.design.codings[which], weighted.shape[-1]
        sums = coding.across(self.design.codings[other]) @ weighted.reshape(len(weighted), -1)
        sums = np.ascontiguousarray(sums.reshape(-1, draws).T)
        sums = sums.reshape(draws, coding.levels, coding.width, -1)
        turned = turn * sums if coding.width == 1 else turn @ sums
        return turned.reshape(draws, coding.size, -1)

    def _factorise_crossed(self) -> None:
        design, draws, kind = self.design, len(self.log_determinant), self.design.kind
        turn = np.einsum("abln,cbn->nlac", self.roots[0], design.factors[0]).astype(kind, order="C")
        others, size = range(1, len(self.blocks)), design.spans[-1].stop - self._first
        weighted = {k: design.columns(k) * self.weights[:, None] for k in others}
        halves = [self._between(0, k, weighted[k], turn) for k in others]
        # The blocks of Lᵀ beside the first grouping's, and of L below them.
        self._half = np.concatenate(halves, axis=2) if len(halves) > 1 else halves[0]
        self._root = np.zeros((draws, size, size), kind)
        spans = [slice(span.start - self._first, span.stop - self._first) for span in design.spans]
        for k in others:
            shape = (design.codings[k].levels, design.codings[k].width)
            own = self._root[:, spans[k], spans[k]].reshape(draws, *shape, *shape)
            np.einsum("nlalb->abln", own)[...] = self.blocks[k]
        for other, k in itertools.combinations(others, 2):
            turn = np.ascontiguousarray(design.factors[k].T)[:, None]
            self._root[:, spans[k], spans[other]] = self._between(k, other, weighted[other], turn)
        # NumPy would work in double precision, and fail for all the draws if it did for one.
        (syrk,) = linalg.get_blas_funcs(["syrk"], [self._root])
        (potrf,) = linalg.get_lapack_funcs(["potrf"], [self._root])
        for half, root in zip(self._half, self._root, strict=True):
            syrk(-1.0, half.T, 1.0, root.T, overwrite_c=True)
            if potrf(root.T, clean=False, overwrite_a=True)[1]:
                root[...] = np.nan
        self.log_determinant += 2 * np.log(np.einsum("naa->na", self._root), dtype=float).sum(1)

    def _divide(self, values: Floats, is_transposed: bool) -> Floats:
        """(draws, copies, size) by the crossed effects' own block of L or Lᵀ, in place."""
        (trsm,) = linalg.get_blas_funcs(["trsm"], [self._root])
        for root, own in zip(self._root, values, strict=True):
            own[...] = trsm(1.0, root.T, own.T, trans_a=not is_transposed, overwrite_b=True).T
        return values

    def _turned(self, effects: Floats) -> Floats:
        return effects.T.astype(self._root.dtype, order="C")

    def whitened(self, right: Floats) -> Floats:
        """L⁻¹ times it."""
        if not len(right):
            return right
        first = np.einsum("abln,blcn->lacn", self.roots[0], self.design.by_level(0, right))
        first, crossed = first.reshape(-1, *right.shape[1:]), right[self._first :]
        if len(crossed):
            crossed = self._turned(crossed) - self._turned(first) @ self._half
            crossed = self._divide(crossed, False).T
        return np.concatenate([first, crossed])

    def crossed(self, half: Floats) -> Floats:
        """The crossed effects' part of `unwhitened`, from their own part."""
        return self._divide(self._turned(half), True).T if len(half) else half

    def given(self, crossed: Floats, half: Floats) -> Floats:
        """All of `unwhitened`, from those effects and the first grouping's part."""
        if len(crossed):
            half = half - (self._turned(crossed) @ self._half.mT).T
        first = np.einsum("baln,blcn->lacn", self.roots[0], self.design.by_level(0, half))
        return np.concatenate([first.reshape(half.shape), crossed])

    def unwhitened(self, half: Floats) -> Floats:
        """L⁻ᵀ times it."""
        if not len(half):
            return half
        return self.given(self.crossed(half[self._first :]), half[: self._first])

    def solve(self, right: Floats) -> Floats:
        return self.unwhitened(self.whitened(right))

    def row_solutions(self) -> list[Floats]:
        """For each grouping, H⁻¹ times each row of A, at the row's own effects."""
        if not (columns := list(map(self.design.columns, range(len(self.blocks))))):
            return []
        (first, *others), roots = self.design.codings, self.roots[0]
        own = np.einsum("baln,bcln->lacn", roots, roots)
        if not others:
            return [np.einsum("rabn,rbn->ran", own[first.codes], columns[0])]
        draws, size, _ = self._root.shape
        inverse = self._divide(np.tile(np.eye(size), (draws, 1, 1)), False)
        slopes = np.ascontiguousarray(roots.T) @ self._half.reshape(draws, first.levels, -1, size)
        crossed = inverse @ inverse.mT
        mixed = -slopes.reshape(draws, -1, size) @ crossed
        own -= np.moveaxis(mixed.reshape(slopes.shape) @ slopes.mT, 0, -1)
        starts = [span.start - first.size for span in self.design.spans[1:]]
        places = np.hstack([c.positions + start for c, start in zip(others, starts, strict=True)])
        values = np.hstack(columns[1:])
        between = np.moveaxis(mixed, 0, -1)[first.positions[:, :, None], places[:, None]]
        within = np.moveaxis(crossed, 0, -1)[places[:, :, None], places[:, None]]
        on_first = np.einsum("rabn,rbn->ran", own[first.codes], columns[0])
        on_first += np.einsum("rabn,rbn->ran", between, values)
        on_crossed = np.einsum("rban,rbn->ran", between, columns[0])
        on_crossed += np.einsum("rabn,rbn->ran", within, values)
        ends = np.cumsum([other.width for other in others])
        return [on_first, *np.split(on_crossed, ends[:-1], axis=1)]

    def variances(self, solutions: Sequence[Floats]) -> Floats | float:
        """Of each row's random part, from `row_solutions`."""
        columns = self.design.columns
        return sum(np.einsum("ran,ran->rn", columns(k), own) for k, own in enumerate(solutions))

    def own_variances(self, which: int) -> Floats:
        """Of what one grouping adds to each row, given the other groupings."""
        pairs = self.design.codings[which].pairs
        first, second = np.tril_indices(len(self.roots[which]))
        spread = np.einsum("abln,cbn->acln", self.roots[which], self.design.factors[which])
        covariances = np.einsum("akln,akln->lkn", spread[:, first], spread[:, second])
        covariances[:, first != second] *= 2
        return pairs.matrix @ covariances.reshape(pairs.size, -1).astype(self.design.kind)
