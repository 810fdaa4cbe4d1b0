"""The likelihood of several studies whose true effects are Normal(δ, τ²)."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from bayesmodels import checks
from bayesmodels.analytic.noncentral import NoncentralT
from bayesmodels.analytic.ttest import TLikelihood, draw_sd_ratio
from bayesmodels.errors import InputError
from bayesmodels.numerics import chebyshev, latent
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# In units of the smallest standard error. Beyond them, squares would overflow.
_LARGEST_DELTA, _LARGEST_TAU = 1e60, 1e70
_TERMS_AT_ONCE = 2**13
_FEW_STUDIES = 6
_MOST_NEWTON_STEPS = 60
_NODES_ACROSS = 12


class Studies:
    """The joint likelihood of δ and τ, relative to δ = τ = 0. Given τ, its log is concave in δ.

    Attributes
    ----------
    estimates, errors
        Each study's estimate of its own effect and its standard error, perhaps approximate.
    unit
        The τ at which heterogeneity begins to matter.
    log_baseline
        The log density of the data at δ = τ = 0.
    error
        The absolute error of `log_ratio` where the likelihood is not negligible.
    """

    # The range of δ over which the log likelihood stays close to a parabola.
    _parabolic_range = np.inf

    def __init__(self, estimates: Floats, errors: Floats, unit: float, log_nulls: Floats) -> None:
        if not len(estimates):
            raise InputError("A meta-analysis needs at least one study.")
        self.estimates, self.errors, self.unit, self.size = estimates, errors, unit, len(estimates)
        self.log_baseline = float(log_nulls.sum())
        self.error = 1e-10 + latent.ROUNDING * float(np.abs(log_nulls).sum())

    def log_ratio(self, deltas: Floats, taus: Floats) -> Floats:
        """At each τ, and each δ in that τ's row of `deltas`."""
        raise NotImplementedError

    def peak(self, taus: Floats, tolerance: float = 1.0) -> tuple[Floats, Floats]:
        """At each τ, the best δ, to within `tolerance` standard errors, and that standard error."""
        raise NotImplementedError

    def log_ratio_across(self, deltas: Floats, taus: Floats) -> tuple[Floats, Floats]:
        """`log_ratio` on long sorted rows that span a few standard errors, and each row's error."""
        return self.log_ratio(deltas, taus), np.zeros(len(taus))

    def _in_chunks(self, function: Callable[..., Floats], terms: int, *arrays: Floats) -> Floats:
        """Apply a function that needs `terms` values a study to a few rows at a time."""
        step = max(1, _TERMS_AT_ONCE // (self.size * terms))
        starts = range(0, max(len(arrays[0]), 1), step)
        return np.concatenate([function(*(a[i : i + step] for a in arrays)) for i in starts])

    def _in_units(self, values: Floats, largest: float) -> Floats:
        return np.minimum(np.maximum(values, -largest * self.unit), largest * self.unit) / self.unit

    @cached_property
    def _variances(self) -> Floats:
        return (self.errors / self.unit) ** 2

    def _pooled(self, taus: Floats) -> Floats:
        """The inverse-variance mean, its precision, and -2 log likelihood there; all in `unit`s."""
        estimates = self.estimates / self.unit

        def pool(taus: Floats) -> Floats:
            weights = 1 / (self._variances + taus[:, None] ** 2)
            precision = weights.sum(axis=1)
            mean = weights @ estimates / precision
            terms = weights * (estimates - mean[:, None]) ** 2 - np.log(weights * self._variances)
            return np.array([mean, precision, terms.sum(axis=1)]).T

        return self._in_chunks(pool, 1, self._in_units(taus, _LARGEST_TAU)).T

    @cached_property
    def _tiled(self) -> tuple[float, float, chebyshev.Tiled]:
        (centre,), (width,) = self.peak(np.zeros(1))
        # Small enough that the values on the central square keep their last digits.
        scale = min(30 * width, self._parabolic_range)

        def on_tiles(x: Floats, y: Floats) -> Floats:
            deltas, taus = centre + scale * np.sinh(x - 0.5), self.unit * np.sinh(y)
            return self.log_ratio(deltas.reshape(-1, 1), taus.ravel()).reshape(x.shape)

        return centre, scale, chebyshev.Tiled(on_tiles)

    def log_ratio_at_pairs(self, deltas: Floats, taus: Floats) -> Floats:
        """At the pairs in two flat arrays; interpolated where both pairs and studies are many."""
        if self.size <= _FEW_STUDIES or len(taus) * self.size < 4 * _TERMS_AT_ONCE:
            return self.log_ratio(deltas[:, None], taus)[:, 0]
        centre, scale, tiled = self._tiled
        x = np.arcsinh(self._in_units(deltas - centre, _LARGEST_DELTA) * (self.unit / scale))
        return tiled(x + 0.5, np.arcsinh(self._in_units(np.abs(taus), _LARGEST_TAU)))

    def log_ratio_on_grid(self, deltas: Floats, taus: Floats) -> Floats:
        """At every pair, with one row for each τ."""
        pairs = np.tile(deltas, len(taus)), taus.repeat(len(deltas))
        return self.log_ratio_at_pairs(*pairs).reshape(len(taus), -1)


class NormalStudies(Studies):
    """Estimates with known standard errors, in any units: each is Normal(δ, error² + τ²)."""

    def __init__(self, estimates: Floats, errors: Floats) -> None:
        checks.every(
            "standard_errors", errors, (errors > 1e-100) & (errors < 1e100), "from 1e-100 to 1e100"
        )
        unit = float(errors.min(initial=np.inf))
        checks.every(
            "standard_errors", errors, errors < 1e30 * unit, "within a factor of 1e30 of the others"
        )
        valid = np.abs(estimates) < 1e20 * errors
        checks.every(
            "effects", estimates, valid, "a finite number below 1e20 standard errors in size"
        )
        squares = (estimates / errors) ** 2
        super().__init__(estimates, errors, unit, -(squares + LOG_2PI) / 2 - np.log(errors))
        self._null_misfit = squares.sum()

    def log_ratio(self, deltas: Floats, taus: Floats) -> Floats:
        mean, precision, misfit = self._pooled(taus)[..., None]
        distance = self._in_units(deltas, _LARGEST_DELTA) - mean
        return (self._null_misfit - misfit) / 2 - precision / 2 * distance**2

    def log_ratio_on_grid(self, deltas: Floats, taus: Floats) -> Floats:
        return self.log_ratio(deltas[None], taus)

    def peak(self, taus: Floats, tolerance: float = 1.0) -> tuple[Floats, Floats]:
        mean, precision, _ = self._pooled(taus)
        return mean * self.unit, self.unit / np.sqrt(precision)


class TStudies(Studies):
    """t statistics. With c² = 1 + Nτ², t/c is noncentral t with noncentrality δ√N/c."""

    _parabolic_range = 0.5

    def __init__(self, statistics: TLikelihood) -> None:
        self.statistics = statistics
        unit = float(statistics.effective_size.max(initial=1e-3) ** -0.5)
        super().__init__(*statistics.anchor(), unit, statistics.log_baseline())
        self._noncentral = NoncentralT(statistics.df)
        self.error += float(self._noncentral.error.sum())

    def log_ratio(self, deltas: Floats, taus: Floats) -> Floats:
        t, df, size = self.statistics.t, self.statistics.df, self.statistics.effective_size
        null_misfit = np.log1p(t * t / df)

        def total(deltas: Floats, taus: Floats) -> Floats:
            inflation = 1 + size * taus[:, None] ** 2
            shrunk = t / np.sqrt(inflation)
            central = (df + 1) * (null_misfit - np.log1p(shrunk**2 / df)) - np.log(inflation)
            shift = deltas[..., None] * np.sqrt(size / inflation)[:, None]
            noncentral = self._noncentral.log_ratio(shift, shrunk[:, None])
            return noncentral.sum(axis=-1) + central.sum(axis=-1, keepdims=True) / 2

        deltas = np.clip(deltas, -_LARGEST_DELTA, _LARGEST_DELTA)
        return self._in_chunks(total, deltas.shape[1], deltas, np.minimum(taus, _LARGEST_TAU))

    def peak(self, taus: Floats, tolerance: float = 1.0) -> tuple[Floats, Floats]:
        """Newton's method from the weighted mean, which is far off when the studies disagree."""
        mean, precision, _ = self._pooled(taus)
        peak, width = mean * self.unit, self.unit / np.sqrt(precision)
        lower = np.full(len(taus), (self.estimates - 3 * self.errors).min())
        upper = np.full(len(taus), (self.estimates + 3 * self.errors).max())
        active = np.arange(len(taus))
        for _ in range(_MOST_NEWTON_STEPS):
            now, step = peak[active], width[active] / 20
            points = now[:, None] + step[:, None] * np.array([-1, 0, 1])
            below, at, above = self.log_ratio(points, taus[active]).T
            bend = np.maximum(2 * at - below - above, 1e-6 + latent.ROUNDING * np.abs(at))
            lower[active[above > below]] = now[above > below]
            upper[active[above < below]] = now[above < below]
            moved, ends = now + step * (above - below) / (2 * bend), (lower[active], upper[active])
            inside = (moved >= ends[0]) & (moved <= ends[1])
            peak[active] = np.where(inside, moved, (ends[0] + ends[1]) / 2)
            width[active] = step / np.sqrt(bend)
            active = active[np.abs(peak[active] - now) > tolerance * width[active]]
            if not active.size:
                break
        return peak, width

    def log_ratio_across(self, deltas: Floats, taus: Floats) -> tuple[Floats, Floats]:
        nodes, fit, to_powers = chebyshev.rule(_NODES_ACROSS)
        middle = (deltas[:, -1:] + deltas[:, :1]) / 2
        half = np.maximum(deltas[:, -1:] - middle, 1e-300)
        values = self.log_ratio(middle + half * nodes, taus)
        level = values.max(axis=1, keepdims=True)
        series = fit @ (values - level).T
        position = np.clip((deltas - middle) / half, -1, 1)
        values = chebyshev.polynomial((to_powers @ series)[..., None], position) + level
        return values, np.abs(series[-2:]).sum(axis=0)

    def draw_sd_ratios(self, deltas: Floats, taus: Floats, rng: np.random.Generator) -> Floats:
        """Exact draws of each study's sample SD over its σ, given each pair; one column a study."""
        data, draws = self.statistics, np.empty((len(deltas), self.size))
        for study, (t, df, size) in enumerate(
            zip(data.t, data.df, data.effective_size, strict=True)
        ):
            spread = np.sqrt(1 + size * taus**2)
            draws[:, study] = draw_sd_ratio(deltas * np.sqrt(size) / spread, t / spread, df, rng)
        return draws
