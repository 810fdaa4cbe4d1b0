"""The result of a meta-analysis."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, cast

import numpy as np
from scipy import special

from bayesmodels import checks
from bayesmodels.core.comparison import Comparison
from bayesmodels.errors import Argument, InputError
from bayesmodels.models.meta.models import MetaModels
from bayesmodels.records import Floats
from bayesmodels.reporting.page import Plot
from bayesmodels.reporting.style import Style, Wording

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from bayesmodels.models.meta.studies_test import StudiesTest

_DRAWS, _MOST_VALUES = 20_000, 5_000_000
_MOST_PLOTTED = 100


class MetaComparison(Comparison):
    """A `Comparison` with estimates of the mean effect, of τ, and of each study's own effect.

    These take `name`, a hypothesis, and `prob`, the probability of the equal-tailed intervals. By
    default the mean has the prior of H1, without any direction or bounds.

    Examples
    --------
    >>> result = bm.MetaAnalysis([0.42, 0.11, 0.35], [0.18, 0.12, 0.25]).compare()
    >>> result.estimates()["mean"].round(1).to_dict()
    {'study 1': 0.3, 'study 2': 0.2, 'study 3': 0.2, '(mean)': 0.2, '(tau)': 0.1}
    """

    def estimates(self, name: str | None = None, prob: float = 0.95) -> pd.DataFrame:
        """Each study's own effect, then "(mean)" and "(tau)", beside what each study observed."""
        import pandas as pd

        tails = 0.5 + checks.inside_unit("prob", prob) / 2 * np.array([-1, 1])
        models = cast(MetaModels, self.scores.models)
        whole = cast("StudiesTest", self.scores.test).estimating(self.scores)[1]
        model, data = whole if name is None else models[name], models.data
        size = min(_DRAWS, max(_MOST_VALUES // data.studies.size, 1000))
        rng = np.random.default_rng(self.random_seed or 0)
        posterior = model.draws(size, rng)
        own = data.draw_own_effects(posterior, rng)
        draws: Floats = np.column_stack([own, posterior["delta"], posterior["tau"]])
        lower, upper = np.quantile(draws, tails, axis=0)
        table = pd.DataFrame(
            {"mean": draws.mean(axis=0), "sd": draws.std(axis=0), "lower": lower, "upper": upper},
            pd.Index([*data.labels, "(mean)", "(tau)"], name="study"),
        )
        observed = data.studies.estimates + np.outer(
            [0, *special.ndtri(tails)], data.studies.errors
        )
        columns = ["observed", "observed_lower", "observed_upper"]
        return table.join(pd.DataFrame(observed.T, list(data.labels), columns))

    def plot_forest(self, name: str | None = None, prob: float = 0.95) -> Figure:
        """Each study's observed and estimated effect, and their mean, for up to 100 studies."""
        from bayesmodels.reporting.plots.forest import plot_forest

        if not self._is_plottable:
            raise InputError(f"A forest plot holds {_MOST_PLOTTED} studies. Use estimates().")
        measure = cast("StudiesTest", self.scores.test).measure
        return plot_forest(self.estimates(name, prob).iloc[:-1], name, prob, measure)

    @property
    def _is_plottable(self) -> bool:
        return cast(MetaModels, self.scores.models).data.studies.size <= _MOST_PLOTTED

    def plot_data(self, *, names: Wording = None) -> Figure:
        """`plot_forest`."""
        if names:
            raise InputError(Argument("names"), " has no effect here: give the studies labels.")
        return self.plot_forest()

    def plots(self, style: Style) -> dict[str, Plot]:
        forest = Plot("The studies and their mean" * self._is_plottable, self.plot_forest)
        return super().plots(style) | {"data": forest, "forest": replace(forest, caption="")}
