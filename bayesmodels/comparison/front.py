"""`Comparison`: the numbers of `Scores`, with posteriors, plots and reports in front of them."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesmodels import checks, limits
from bayesmodels.comparison import reading
from bayesmodels.comparison.scores import Scores
from bayesmodels.errors import InputError
from bayesmodels.records import Seed
from bayesmodels.reporting.sections import result_sections
from bayesmodels.reporting.text import WIDTH, as_text

if TYPE_CHECKING:
    import xarray as xr

MOST_DRAWS = 10_000_000


class Comparison(Scores):
    """The answer to a test: full Bayes beside BIC. Print it to read it."""

    def to_text(self, classical: bool = False, *, best: int = 8, width: int = WIDTH) -> str:
        """The printed result.

        Parameters
        ----------
        classical : bool
            Adds the classical tests of the same data.
        best : int
            How many alternatives to the reference are listed, the most probable ones.
        width : int
            In characters.
        """
        findings = reading.findings_of(self, checks.count("best", best, 1))
        sections = result_sections(findings, self.test.classical() if classical else {})
        return as_text(findings.description.title, sections, checks.count("width", width, 40))

    def __repr__(self) -> str:
        return self.to_text()

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON can hold it: NaN and infinities become None.

        Its key "hypotheses" maps each name to its row of `summary`.
        """
        return reading.as_dict(self)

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
        from bayesmodels.posterior.sampling import posterior_tree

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
        rng = np.random.default_rng(self.random_seed if random_seed is None else random_seed)
        nuts, run = nuts_options if use_nuts else None, self.runs.get(name)
        return posterior_tree(self.test, name, chains, draws, rng, nuts=nuts, run=run)
