"""One g-prior linear model of any design: its integrand, its ML fit, and draws given g."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bayesmodels.analytic import zellner_siow
from bayesmodels.analytic.cross_products import CrossProducts
from bayesmodels.errors import EvidenceError
from bayesmodels.numerics.special import LOG_2PI
from bayesmodels.records import Floats

# Beyond this, a random term's variance swamps the error's in floating point.
_LARGEST_INFLATION = 1e12


@dataclass(frozen=True)
class Group:
    """Coefficients that share one g: their degrees of freedom, column norm and prior scale.

    g is inverse gamma, unless its root `is_half_t` with 3 degrees of freedom.
    """

    df: int
    norm: float
    scale: float
    is_half_t: bool = False


def _half_t_rule(group: Group, reach: int) -> tuple[Floats, Floats]:
    """As `zellner_siow.rule`, for a half Student-t SD.

    The integrand is flat towards g = 0, so nodes are spaced ever wider there.
    """
    decay = (group.df + 3) / 2
    step, bend = 0.8 / math.sqrt(4.7 + 1.6 * decay), -math.log(group.norm * decay) - 3
    bend = min(bend, -3.0)
    t = np.arange(-3.6, max(reach, 2) + 23 / decay + math.log(decay) - bend, step)
    g = np.exp(bend + t - np.exp(-t))
    density = 2 * np.sqrt(g / 3) / math.pi / (1 + g / 3) ** 2
    return 2 * g, np.log(density * (1 + np.exp(-t)) * step)


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The response has a total sum of squares of `rows`, and at least `unexplained` of it is error.

    The first `random` of the `groups` are random terms. The dense columns are any random ones,
    the intercept, and then the fixed ones; `column_groups` gives each one's group, and -1 for
    the intercept.
    """

    products: CrossProducts
    column_groups: np.ndarray
    groups: Sequence[Group]
    random: int
    rows: int
    unexplained: float
    extra_dimensions = 0

    @property
    def half_df(self) -> float:
        return (self.rows - 1) / 2

    @property
    def intercept(self) -> int:
        return int(self.column_groups.argmin())

    @cached_property
    def rules(self) -> list[tuple[Floats, Floats]]:
        """Each g's trapezoid nodes and log weights."""
        rules = []
        for index, group in enumerate(self.groups):
            unit, is_random = group.scale**2 / 2, index < self.random
            largest = self.rows / self.unexplained / (group.df + 1 if is_random else 1)
            reach = math.ceil(math.log(max(1.0, (1 + largest) / (group.norm * unit))))
            nodes, log_weights = (
                _half_t_rule(group, reach)
                if group.is_half_t
                else zellner_siow.rule(group.df, reach)
            )
            usable = unit * nodes * group.norm < (_LARGEST_INFLATION if is_random else np.inf)
            if not usable.any():
                raise EvidenceError(f"A random term's scale of {group.scale:g} is too large.")
            rules.append((unit * nodes[usable], log_weights[usable]))
        return rules

    @property
    def start(self) -> Floats:
        """Values of g large enough for every term to take its least-squares share."""
        return np.array([group.scale**2 + 1 / self.unexplained for group in self.groups])

    @property
    def rounding_error(self) -> float:
        """In a log Bayes factor, from forming the residual as a difference of cross-products."""
        return 2e-15 * self.rows / self.unexplained

    def profile(self, g: Floats) -> tuple[Floats, Floats]:
        """A log determinant D and a share Q. The Bayes factor is ``e^(-D/2) Q^-half_df``."""
        parts = [self.summarise(*self.factorise(g[some])) for some in self.products.batches(len(g))]
        log_determinant, share = np.hstack(parts)
        return log_determinant, share

    def factorise(self, g: Floats) -> tuple[Floats, Floats, Floats]:
        return self.products.factorise(g, self.column_groups)

    def summarise(self, factor: Floats, _sds: Floats, blocks: Floats) -> Floats:
        diagonal = np.diagonal(factor, axis1=1, axis2=2)
        log_determinant = blocks + 2 * np.log(diagonal[:, :-1]).sum(axis=1) - math.log(self.rows)
        return np.array([log_determinant, diagonal[:, -1] ** 2 / self.rows])

    def log_value(self, g: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """The log Bayes factor given g; and any further state that a draw needs, here none."""
        log_determinant, share = self.profile(g)
        return -log_determinant / 2 - self.half_df * np.log(share), uniforms

    def coefficients(self, factor: Floats, sds: Floats, noise: Floats) -> Floats:
        """The dense columns' posterior means, moved by `noise`, which is spherical with SD σ."""
        values = factor[:, -1, :-1] + noise
        for i in reversed(range(values.shape[1])):
            values[:, i] /= factor[:, i, i]
            values[:, :i] -= factor[:, i, :i] * values[:, i, None]
        return values * sds

    def draw(self, g: Floats, state: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """σ and the dense columns' coefficients, once for each row of g."""
        sigma, values = np.empty(len(g)), np.empty((len(g), len(self.column_groups)))
        for some in self.products.batches(len(g)):
            factor, sds, _ = self.factorise(g[some])
            sigma[some] = factor[:, -1, -1] / np.sqrt(rng.chisquare(self.rows - 1, len(factor)))
            noise = rng.standard_normal(sds.shape) * sigma[some, None]
            values[some] = self.coefficients(factor, sds, noise)
        return sigma, values

    def draw_blocks(
        self, g: Floats, sigma: Floats, values: Floats, rng: np.random.Generator
    ) -> Floats:
        """Each block's random effects given all else: prior draws, moved to fit the residuals."""
        products = self.products
        roots = products.roots[products.kinds]
        effects = np.empty((len(g), *roots.shape[:2]))
        for some in products.batches(len(g), extra=roots.size):
            variances, scale = g[some][:, None, products.block_terms], sigma[some, None, None]
            prior, error = rng.standard_normal((2, *effects[some].shape)) * scale
            prior *= np.sqrt(variances)
            signed = np.hstack([-values[some], np.ones((len(prior), 1))])
            residual = np.tensordot(signed, products.projections, (1, 2)) - error
            residual -= np.einsum("sab,nsb->nsa", roots, prior)
            inverses = products.block_inverses(g[some])[0][:, :, products.kinds]
            solved = np.einsum("absn,nsb->nsa", inverses, residual)
            effects[some] = prior + variances * np.einsum("sab,nsa->nsb", roots, solved)
        return effects

    def maximum_log_likelihood(self) -> float:
        """ML, not REML, with one variance for each random term and the fixed effects free."""
        groups = np.where(self.column_groups < self.random, self.column_groups, -1)
        norms = np.array([group.norm for group in self.groups[: self.random]])

        def deviance(log_inflations: Floats) -> Floats:
            factor, _, blocks = self.products.factorise(np.expm1(log_inflations) / norms, groups)
            logs = 2 * np.log(np.diagonal(factor, axis1=1, axis2=2))
            fit = self.rows * (logs[:, -1] - math.log(self.rows) + 1 + LOG_2PI)
            return fit + blocks + logs[:, : self.intercept].sum(axis=1)

        if not self.random:
            return -float(deviance(np.empty((1, 0)))[0]) / 2
        from scipy import optimize

        steps = 1e-5 * np.eye(self.random)

        def with_gradient(point: Floats) -> tuple[float, Floats]:
            above, below = point + steps, np.maximum(point - steps, 0)
            values = deviance(np.vstack([point, above, below]))
            rises = values[1 : 1 + self.random] - values[1 + self.random :]
            return values[0], rises / np.diag(above - below)

        largest = math.log(_LARGEST_INFLATION)
        starts = np.outer(np.linspace(0.25, largest, 14), np.ones(self.random))
        fit = optimize.minimize(
            with_gradient,
            starts[deviance(starts).argmin()],
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, largest)] * self.random,
            options={"ftol": 1e-14, "gtol": 1e-5},
        )
        return -float(fit.fun) / 2
