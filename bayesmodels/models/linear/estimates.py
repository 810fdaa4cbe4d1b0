"""Means, coefficients and effect sizes, under one model or averaged over all."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.comparison import Comparison
from bayesmodels.design.columns import Factor
from bayesmodels.design.formula import label
from bayesmodels.errors import InputError
from bayesmodels.models.linear.member import Draws, Member
from bayesmodels.models.linear.naming import by_level
from bayesmodels.records import Floats

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

# Each batch of draws comes from one model, which bounds how many models are visited.
_BATCHES = 1000
_MEASURES = ("partial_eta_squared", "cohens_f")


class LinearComparison(Comparison):
    """The result of an ANOVA or a regression.

    Its estimates take `model`, a hypothesis's name; by default they average over all by their
    posterior probabilities. `prob` is the equal-tailed interval's probability. They rest on
    `draws` exact draws, which are the same on every run unless `compare` had another seed.
    """

    test: Any

    def _estimated(
        self,
        quantities: Callable[[Member, Draws], Floats],
        index: pd.Index,
        model: str | None,
        prob: float,
        draws: int,
        centre: Any = 0.0,
        unit: Any = 1.0,
    ) -> pd.DataFrame:
        import pandas as pd

        tail = (1 - checks.between("prob", prob, 0.01, 0.9999)) / 2
        each = -(-checks.count("draws", draws, _BATCHES) // _BATCHES)
        limits.within(each * _BATCHES * len(index), 10 * limits.ROWS, "values to be drawn")
        rng = np.random.default_rng(self.random_seed or 0)
        if model is None:
            turns = (np.arange(_BATCHES) + rng.random()) / _BATCHES
            chosen = np.searchsorted(self.posterior_probs.cumsum()[:-1], turns, side="right")
        else:
            chosen = np.full(_BATCHES, self.names.index(self.test.resolve(model)))
        pieces = []
        for position, batches in zip(*np.unique(chosen, return_counts=True), strict=True):
            member = self.test.member(self.test.hypotheses[self.names[position]])
            pieces.append(quantities(member, member.draw(batches * each, rng)))
        values, name = np.vstack(pieces), f"eti{100 * prob:g}"
        batch_means = values.reshape(_BATCHES, each, -1).mean(axis=1)
        lower, upper = centre + unit * np.quantile(values, [tail, 1 - tail], axis=0)
        columns = {
            "mean": centre + unit * values.mean(axis=0),
            "sd": unit * values.std(axis=0, ddof=1),
            f"{name}_lb": lower,
            f"{name}_ub": upper,
            "mcse_mean": unit * batch_means.std(axis=0, ddof=1) / _BATCHES**0.5,
        }
        return pd.DataFrame(columns, index=index)

    def means(
        self, *factors: str, model: str | None = None, prob: float = 0.95, draws: int = 20_000
    ) -> pd.DataFrame:
        """Cell means or, for some of the factors, marginal means.

        Other factors' levels count equally, and covariates are held at their means.
        """
        import pandas as pd

        design = self.test.design
        chosen: list[Factor] = [design.factor(name) for name in factors or design.factors]
        names = [factor.name for factor in chosen]
        if not names or len(set(names)) < len(names):
            raise InputError("means() needs one or more different factors.")
        design.cell_columns(names)  # Refuses too many cells before their index is made.

        def cell_means(member: Member, sample: Draws) -> Floats:
            recoded = [member.design.factors[name] for name in names]
            means = sample.fixed @ member.design.cell_columns(names).T
            means = means.reshape(-1, *(len(factor.levels) for factor in recoded))
            for axis, (factor, merged) in enumerate(zip(chosen, recoded, strict=True), 1):
                tied_to = np.empty(len(factor.levels), dtype=int)
                tied_to[factor.codes] = merged.codes
                means = means.take(tied_to, axis)
            return means.reshape(len(means), -1)

        index = pd.MultiIndex.from_product([factor.levels for factor in chosen], names=names)
        flat, response = index if len(names) > 1 else index.get_level_values(0), design.response
        return self._estimated(cell_means, flat, model, prob, draws, response.centre, response.unit)

    def coefficients(
        self, *, model: str | None = None, prob: float = 0.95, draws: int = 20_000
    ) -> pd.DataFrame:
        """The intercept and the covariates' slopes, in the data's units.

        Covariates are centred, so the intercept is the prediction at their means. A slope is
        zero in a model that lacks its term; `inclusion_prob` is the chance that it is in.
        """
        import pandas as pd

        design, response = self.test.design, self.test.design.response
        terms = [term for term in design.formula.terms if design.has_covariate(term)]
        rows, units, owners = ["(mean)"], [1.0], []
        for term in terms:
            factors = design.factors_in(term)
            for cell in np.ndindex(*(len(factor.levels) for factor in factors)):
                levels = ", ".join(str(f.levels[i]) for f, i in zip(factors, cell, strict=True))
                rows.append(label(term) + (f"[{levels}]" if factors else ""))
                units.append(design.slope_unit(term))
                owners.append(design.formula.terms.index(term))

        def slopes(member: Member, sample: Draws) -> Floats:
            if member.design is not design:
                raise InputError("coefficients() cannot average over tied levels. Name a model.")
            size = len(sample.fixed)
            pieces = [
                by_level(sample.fixed[:, design.spans[t]], design.factors_in(t), [size])
                for t in terms
            ]
            return np.hstack([sample.fixed[:, :1], *(piece.reshape(size, -1) for piece in pieces)])

        centre = response.centre * (np.arange(len(rows)) == 0)
        index, unit = pd.Index(rows, name="term"), response.unit * np.array(units)
        table = self._estimated(slopes, index, model, prob, draws, centre, unit)
        if model is None and self.test.spans_space:
            included = self.test.space.membership.T
            table["inclusion_prob"] = [
                1.0,
                *(self.posterior_probs[included[i]].sum() for i in owners),
            ]
        return table

    def effect_sizes(
        self,
        measure: str = "partial_eta_squared",
        *,
        model: str | None = None,
        prob: float = 0.95,
        draws: int = 20_000,
    ) -> pd.DataFrame:
        """Each term's "partial_eta_squared" or "cohens_f", which is zero where it is absent.

        f² is the term's variance (over equally weighted cells, or over the rows if it holds a
        covariate) divided by that of the error and all random terms; η² is f² / (1 + f²).
        """
        import pandas as pd

        checks.choice("measure", measure, _MEASURES)
        terms = self.test.design.formula.terms

        def sizes(member: Member, sample: Draws) -> Floats:
            design, variances = member.design, []
            for term, span in design.spans.items():
                values = sample.fixed[:, span]
                if design.has_covariate(term):
                    covariance = member.matrices.centred_gram[np.ix_(span, span)] / design.size
                    variances.append(((values @ covariance) * values).sum(axis=1))
                else:
                    variances.append((values**2).sum(axis=1) / design.cells(term))
            loadings = [term.width / term.cells for term in member.matrices.random_terms]
            noise = sample.sigma**2 * (1 + sample.g[:, : len(loadings)] @ loadings)
            ratio = np.transpose(variances) / noise[:, None]
            return np.sqrt(ratio) if measure == "cohens_f" else ratio / (1 + ratio)

        index = pd.Index(list(map(label, terms)), name="term")
        return self._estimated(sizes, index, model, prob, draws)

    def plot_interaction(
        self, *factors: str, model: str | None = None, prob: float = 0.95
    ) -> Figure:
        """`means` of up to three factors with their intervals; the first is along the x axis."""
        from bayesmodels.reporting.plots.interaction import plot_interaction

        design = self.test.design
        by_size = sorted(design.factors, key=lambda name: -len(design.factors[name].levels))
        means = self.means(*(factors or by_size[:3]), model=model, prob=prob)
        return plot_interaction(means, design.formula.response)

    def _figures(self) -> dict[str, Callable[[], Figure]]:
        figures = super()._figures()
        if self.test.design.factors:
            figures["Means averaged over models, with 95% credible intervals"] = (
                self.plot_interaction
            )
        return figures
