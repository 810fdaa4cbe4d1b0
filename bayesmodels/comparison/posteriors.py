"""What a comparison can say from posterior draws. PyMC and ArviZ load only when it is asked."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.comparison import reading
from bayesmodels.comparison.scores import Scores
from bayesmodels.errors import InputError
from bayesmodels.records import Seed

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

    from bayesmodels.reporting.verdicts import Diagnostics

type Names = str | Sequence[str] | None

MOST_DRAWS = 10_000_000
# How many of the most probable hypotheses are summarised unless others are named.
BEST = 5
# With fewer draws, no predictive p value could be small enough to raise an alarm.
_FEWEST_CHECKED = 400


class Posteriors(Scores):
    """Posterior draws of each hypothesis, and the tables made from them."""

    def posterior(
        self,
        name: str,
        *,
        draws: int = 1000,
        chains: int = 4,
        sampler: str = "auto",
        random_seed: Seed = None,
        **nuts_options: Any,
    ) -> xr.DataTree:
        """One hypothesis's posterior, as ArviZ takes it.

        The prior, log likelihood and predictive draws are computed when they are first read.

        Parameters
        ----------
        draws, chains : int
            `draws` is for each chain.
        sampler : {"auto", "nuts"}
            "auto" gives exact, independent draws where the test has them, and SMC's otherwise.
        random_seed : int or Generator, optional
            By default, the seed given to `compare`.
        **nuts_options
            For ``pm.sample``, such as `tune` or `target_accept`.
        """
        name = self.test.resolve(name)
        draws, chains = checks.count("draws", draws, 1), checks.count("chains", chains, 1)
        limits.within(draws * chains, MOST_DRAWS, "draws")
        use_nuts = checks.choice("sampler", sampler, ("auto", "nuts")) == "nuts"
        if nuts_options and not use_nuts:
            raise InputError(f"Only sampler='nuts' takes {checks.listed(nuts_options)}.")
        if not self.has_evidence:
            raise InputError("This comparison holds BIC alone, and so has no posterior.")
        if self.evidences[name].log == -math.inf:
            raise InputError(f"The data are impossible under {name!r}, so it has no posterior.")
        seed = self.random_seed if random_seed is None else checks.seed(random_seed)
        rng = np.random.default_rng(seed)

        from bayesmodels.posterior.sampling import posterior_tree

        nuts, run = nuts_options if use_nuts else None, self.runs.get(name)
        return posterior_tree(self.test, name, chains, draws, rng, nuts=nuts, run=run)

    def _tree(self, name: str, **options: Any) -> xr.DataTree:
        """`posterior` with a fixed seed if there is none, so that a verdict or a report repeats."""
        if options.get("random_seed") is None and self.random_seed is None:
            options["random_seed"] = 0
        return self.posterior(name, **options)

    def _chosen(self, names: Names) -> list[str]:
        """The named hypotheses, or the most probable few that have a posterior."""
        if names is None:
            return [n for n in self.ranked()[:BEST] if self.evidences[n].log != -math.inf]
        names = [names] if isinstance(names, str) else names
        if not len(names):
            raise InputError("names must hold at least one hypothesis.")
        return list(dict.fromkeys(map(self.test.resolve, names)))

    def posterior_summary(
        self,
        names: Names = None,
        *,
        var_names: Names = None,
        prob: float = 0.95,
        kind: str = "eti",
        **options: Any,
    ) -> pd.DataFrame:
        """``az.summary`` across hypotheses, indexed by hypothesis and parameter.

        Parameters
        ----------
        names : str or list of str, optional
            By default, the five most probable hypotheses.
        var_names : str or list of str, optional
            By default, every variable of at most 200 elements.
        prob : float
            The intervals' probability, which their columns name: `eti95_lb` and `eti95_ub`.
        kind : {"eti", "hdi"}
            Equal-tailed or highest-density intervals.
        **options
            As for `posterior`.
        """
        import pandas as pd

        from bayesmodels.posterior.summary import chosen_variables, summarise

        var_names = [var_names] if isinstance(var_names, str) else var_names
        first, tables, known = self.test.describe().parameters, {}, set[str]()
        for name in self._chosen(names):
            posterior = self._tree(name, **options)["posterior"].to_dataset()
            known.update(map(str, posterior))
            if variables := chosen_variables(posterior, first, var_names):
                tables[name] = summarise(posterior, variables, prob, kind)
        for variable in var_names or ():
            if variable not in known:
                raise checks.unknown("variable", variable, sorted(known))
        return pd.concat(tables, names=["hypothesis"])

    def diagnostics(
        self, names: Names = None, *, most_observations: int = 2_000_000, **options: Any
    ) -> Diagnostics:
        """Sampling diagnostics and posterior predictive checks, with a plain verdict.

        A DataFrame with one row a hypothesis, the most probable first.

        Parameters
        ----------
        names : str or list of str, optional
            By default, the five most probable hypotheses.
        most_observations : int
            With more data than this the predictive checks are left out, and the verdict says so.
        **options
            As for `posterior`.
        """
        import pandas as pd

        from bayesmodels.posterior.diagnostics import diagnose
        from bayesmodels.reporting.verdicts import Diagnostics

        checks.count("most_observations", most_observations)
        draws, chains = (
            checks.count(key, options.get(key, default), 1)
            for key, default in (("draws", 1000), ("chains", 4))
        )
        if draws * chains < _FEWEST_CHECKED:
            raise InputError(
                f"diagnostics() needs {_FEWEST_CHECKED} draws in all, not {draws * chains}."
            )
        about = self.test.describe().parameters, self.test.observation_groups(), most_observations
        rows = {
            name: diagnose(
                self._tree(name, **options),
                self.evidences[name],
                *about,
                self.test.fit_can_be_checked,
            )
            for name in self._chosen(names)
        }
        return Diagnostics(list(rows.values()), index=pd.Index(rows, name="hypothesis"))

    def criteria(self, names: Names = None, *, random_seed: Seed = None) -> pd.DataFrame:
        """Evidence, BIC and leave-one-out cross-validation side by side.

        `log_bf`, `bic_log_bf` and `elpd_diff` are all over the first row, and higher is better.
        By default the rows are the five most probable hypotheses, the best first.
        """
        from bayesmodels.posterior.cross_validation import loo_table

        chosen = self._chosen(names)
        trees = {name: self._tree(name, random_seed=random_seed) for name in chosen}
        loo = loo_table(trees, {name: self.evidences[name].log for name in chosen})
        table = self.summary().loc[chosen]
        table["log_bf"] = [self.log_bayes_factor(name, chosen[0]) for name in chosen]
        table["bic_log_bf"] = [self.bic_log_bayes_factor(name, chosen[0]) for name in chosen]
        return table[["log_evidence", "se", "log_bf", "posterior_prob", "bic", "bic_log_bf"]].join(
            loo
        )

    def to_datatree(self, names: Names = None, **options: Any) -> xr.DataTree:
        """The summary, the effects and the posteriors in one tree, fit for ``to_netcdf``.

        Parameters
        ----------
        names : str or list of str, optional
            Whose posteriors to hold; by default, those of the five most probable hypotheses.
            Each one's path is in the variable `group` of the node "summary".
        **options
            As for `posterior`.
        """
        from bayesmodels.posterior.archive import archive

        tables = {"summary": self.summary()}
        if reading.has_effects(self):
            tables["effects"] = self.effects()
        chosen = self._chosen(names) if self.has_evidence else []
        trees = {name: self._tree(name, **options) for name in chosen}
        return archive(reading.about(self), tables, trees)
