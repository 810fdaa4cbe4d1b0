"""The result that users hold. Each method hands its work to a module beside this one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Unpack

from bayesmodels import checks
from bayesmodels.core import effects, findings, posteriors
from bayesmodels.core.posteriors import Names
from bayesmodels.core.scores import Scores
from bayesmodels.errors import Argument, NotApplicable, if_applicable
from bayesmodels.labels import BayesFactor, LabelScale
from bayesmodels.records import Bic, Evidence, Floats, Inclusion, Seed
from bayesmodels.reporting import follow_ups as following
from bayesmodels.reporting.findings import Findings
from bayesmodels.reporting.sections import Section, restyled, result_sections
from bayesmodels.reporting.style import Style
from bayesmodels.reporting.text import WIDTH, Text, as_text
from bayesmodels.reporting.values import Json

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr
    from arviz_plots import PlotCollection
    from matplotlib.figure import Figure

    from bayesmodels.core.hypothesis_test import HypothesisTest
    from bayesmodels.core.options import DrawOptions
    from bayesmodels.reporting.verdicts import Diagnostics

type FollowUps = Iterable[pd.DataFrame | xr.Dataset | Comparison | following.FollowUp]

LISTED = 8
_ON_A_PAGE = 20
_CHECKED_ON_A_PAGE = 200_000


class Comparison:
    """The answer to a test: full Bayes beside BIC. Print it to read it.

    It never changes, whatever happens to the test or its data afterwards. A Matplotlib figure
    shows itself in a notebook; elsewhere, call its `savefig`.

    Examples
    --------
    >>> result = bm.BinomialTest(9, 12).compare()
    >>> round(result.bayes_factor("H1", "H0"), 3), round(result.bic_bayes_factor("H1", "H0"), 3)
    (1.432, 1.387)

    References
    ----------
    Kass and Raftery (1995), Bayes factors. Wagenmakers (2007), A practical solution to the
    pervasive problems of p values.
    """

    def __init__(self, scores: Scores) -> None:
        self.scores = scores

    @property
    def test(self) -> HypothesisTest:
        """The test, as it was when it was compared."""
        return self.scores.test.snapshot()

    @property
    def names(self) -> tuple[str, ...]:
        """The hypotheses, the reference first."""
        return self.scores.names

    @property
    def evidences(self) -> Mapping[str, Evidence]:
        """Each hypothesis's log marginal likelihood, with its error and its route."""
        return MappingProxyType(self.scores.evidences)

    @property
    def bics(self) -> Mapping[str, Bic]:
        """Each hypothesis's BIC with its n and k, or the reason why it has none."""
        return MappingProxyType(self.scores.bics)

    @property
    def has_evidence(self) -> bool:
        """False for a comparison by BIC alone."""
        return self.scores.has_evidence

    @property
    def random_seed(self) -> int | None:
        """The seed given to `compare`."""
        return self.scores.random_seed

    @property
    def prior_probs(self) -> Floats:
        """Prior probabilities, in the order of `names`."""
        return self.scores.prior_probs.copy()

    @property
    def posterior_probs(self) -> Floats:
        """Posterior probabilities, in the order of `names`."""
        return self.scores.posterior_probs

    @property
    def bic_posterior_probs(self) -> Floats:
        """The same by BIC; NaN throughout unless every hypothesis has a BIC."""
        return self.scores.bic_posterior_probs

    def ranked(self) -> list[str]:
        """The hypotheses from the most probable to the least."""
        return self.scores.ranked()

    def _with_evidence(self, name: str) -> str:
        self.scores.require_evidence(". Use bic_log_bayes_factor(a, b).")
        return self.scores.models.resolve(name)

    def log_bayes_factor(self, a: str, b: str) -> float:
        """The natural log of the Bayes factor of hypothesis a over b."""
        return self.scores.log_bf(self._with_evidence(a), self._with_evidence(b))

    def bayes_factor(self, a: str, b: str) -> BayesFactor:
        """How many times as likely the data are under a as under b.

        A float. Beyond 1e±308 it still prints right, but compute with `log_bayes_factor`.
        """
        return BayesFactor(self.log_bayes_factor(a, b))

    def log_bayes_factor_error(self, a: str, b: str) -> float:
        """The numerical error of `log_bayes_factor`; also the Bayes factor's relative error."""
        return self.scores.error(self._with_evidence(a), self._with_evidence(b))

    def bic_log_bayes_factor(self, a: str, b: str) -> float:
        """BIC's approximation to `log_bayes_factor`; NaN where BIC does not apply."""
        return self.scores.bic_log_bf(*map(self.scores.models.resolve, (a, b)))

    def bic_bayes_factor(self, a: str, b: str) -> BayesFactor:
        """BIC's approximation to `bayes_factor`."""
        return BayesFactor(self.bic_log_bayes_factor(a, b))

    def columns(self) -> Mapping[str, Floats | list[float] | list[str]]:
        """The columns of `summary` as plain sequences, without loading pandas."""
        return self.scores.columns()

    def summary(self) -> pd.DataFrame:
        """One row a hypothesis. `log_bf` and `bic_log_bf` are over the first hypothesis."""
        import pandas as pd

        return pd.DataFrame(self.columns(), index=pd.Index(self.names, name="hypothesis"))

    def effects(self, models: Inclusion = "matched") -> pd.DataFrame:
        """The inclusion Bayes factor of each term, by full Bayes and by BIC.

        Parameters
        ----------
        models : {"matched", "all"}
            "matched" compares models that differ in the term alone, leaving out those with an
            interaction that contains it. "all" compares all models with it to all without.
        """
        return following.marked(effects.effects_table(self.scores, models), "effects", models)

    def descriptives(self) -> pd.DataFrame:
        """The observed n, mean, sd, min and max, by group or cell. Trials count as their means."""
        return following.marked(self.scores.test.descriptives(), "descriptives")

    def bic_check(self, reference: str | None = None) -> pd.DataFrame:
        """Where BIC departs from full Bayes, for each hypothesis over the reference.

        `log_ratio`, BIC's log Bayes factor less the full one, is the sum of `prior_gap` (the
        unit-information prior against yours) and `approximation_gap` (BIC against the exact
        unit-information result). The two are NaN where there is no unit-information prior.
        """
        from bayesmodels.core.bic_check import bic_check_table

        reference = self._with_evidence(self.names[0] if reference is None else reference)
        return following.marked(bic_check_table(self.scores, reference), "bic_check")

    def posterior(
        self,
        name: str,
        *,
        draws: int = 1000,
        chains: int = 4,
        sampler: Literal["auto", "nuts"] = "auto",
        random_seed: Seed = None,
        **nuts_options: object,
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
        return posteriors.tree(
            self.scores, name, draws, chains, sampler, random_seed, **nuts_options
        )

    def posterior_summary(
        self,
        names: Names = None,
        *,
        var_names: Names = None,
        prob: float = 0.95,
        kind: Literal["eti", "hdi"] = "eti",
        **options: Unpack[DrawOptions],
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
        return posteriors.summary(self.scores, names, var_names, prob, kind, **options)

    def diagnostics(
        self,
        names: Names = None,
        *,
        most_observations: int = 2_000_000,
        **options: Unpack[DrawOptions],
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
        table = posteriors.diagnostics(self.scores, names, most_observations, **options)
        return following.marked(table, "diagnostics")

    def criteria(self, names: Names = None, *, random_seed: Seed = None) -> pd.DataFrame:
        """Evidence, BIC and leave-one-out cross-validation side by side.

        `log_bf`, `bic_log_bf` and `elpd_diff` are all over the first row, and higher is better.
        By default the rows are the five most probable hypotheses, the best first.
        """
        return posteriors.criteria(self.scores, self.summary(), names, random_seed)

    def to_datatree(
        self, names: Names = None, *, complete: bool = False, **options: Unpack[DrawOptions]
    ) -> xr.DataTree:
        """The summary, the effects and the posteriors in one tree, fit for ``to_netcdf``.

        Parameters
        ----------
        names : str or list of str, optional
            Whose posteriors to hold; by default, those of the five most probable hypotheses.
            Each one's path is in the variable `group` of the node "summary".
        complete : bool
            Whether to keep large groups of log likelihoods and predictive draws.
        **options
            As for `posterior`.
        """
        return posteriors.archived(self.scores, self.summary(), names, complete, **options)

    def plot_prior_posterior(self, name: str | None = None, *, prob: float = 0.95) -> Figure:
        """The prior and posterior of the tested parameter, with its credible interval.

        Where the densities are exact, dots mark them at the null value: their ratio is the
        Bayes factor (Savage–Dickey). Otherwise the curves are estimated from draws.

        Parameters
        ----------
        name : str, optional
            By default, the most probable hypothesis that is not a point.
        """
        from bayesmodels.core.figures import prior_and_posterior

        return prior_and_posterior(self.scores, posteriors.estimable(self.scores, name), prob)

    def plot_predictive(self, names: Names = None) -> Figure:
        """What each hypothesis predicted before the data, with the observed value marked.

        Two discrete distributions stand back to back. By default the plot has every
        hypothesis, or the five most probable of many.
        """
        from bayesmodels.reporting.plots.predictive import plot_predictive

        return plot_predictive(posteriors.predictions(self.scores, names))

    def plot_probabilities(self, best: int = 10, *, bic: bool = True) -> Figure:
        """The prior and posterior probabilities of the `best` hypotheses, with BIC's."""
        from bayesmodels.reporting.plots.evidence import plot_probabilities

        return plot_probabilities(self._findings(best, Style(bic=bic)))

    def plot_bic(
        self, best: int = 10, *, labels: LabelScale = "raftery", bic: bool = True
    ) -> Figure:
        """Full Bayes beside BIC, for the `best` hypotheses over the reference."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        ratios = [row.ratio for row in self._findings(best, Style(labels, bic)).rows[1:]]
        return plot_ratios(ratios, f"Bayes factor over {self.names[0]}")

    def plot_effects(
        self, models: Inclusion = "matched", *, labels: LabelScale = "raftery", bic: bool = True
    ) -> Figure:
        """Full Bayes beside BIC, for each row of `effects`."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        label = f"Bayes factor for the effect, across {models} models"
        ratios = findings.effect_ratios(self.scores, models)
        return plot_ratios([ratio.in_style(Style(labels, bic)) for ratio in ratios], label)

    def plot_posterior(self, name: str | None = None, **options: Any) -> PlotCollection:
        """ArviZ's plot of the tested parameters' posterior, with 95% intervals.

        `options` go to ``az.plot_dist``.
        """
        from bayesmodels.reporting.plots.through_arviz import plot_posterior

        tree = posteriors.steady_tree(self.scores, posteriors.estimable(self.scores, name))
        return plot_posterior(tree, self.scores.description.parameters, **options)

    def plot_ppc(self, name: str | None = None, **options: Any) -> PlotCollection:
        """ArviZ's plot of the data among replicates, by default of the most probable hypothesis.

        `options` go to ``az.plot_ppc_dist``.
        """
        from bayesmodels.reporting.plots.through_arviz import plot_ppc

        name = self.ranked()[0] if name is None else name
        if not self.scores.models[name].fit_can_be_checked:
            raise NotApplicable("A posterior predictive plot needs the raw data.")
        return plot_ppc(posteriors.steady_tree(self.scores, name), **options)

    def _findings(self, best: int, style: Style) -> Findings:
        return findings.findings_of(self.scores, best).in_style(style)

    def _follow_ups(self, values: FollowUps, best: int) -> list[following.FollowUp]:
        return [
            findings.as_follow_up(value.scores, str(number))
            if isinstance(value, Comparison)
            else following.of(value, self.ranked()[: best + 1])
            for number, value in enumerate([values] if hasattr(values, "attrs") else values, 1)
        ]

    def to_text(
        self,
        classical: bool = False,
        *,
        best: int = LISTED,
        width: int = WIDTH,
        follow_ups: FollowUps = (),
        labels: LabelScale = "raftery",
        bic: bool = True,
    ) -> str:
        """The printed result.

        Parameters
        ----------
        classical : bool
            Adds the classical tests of the same data.
        best : int
            How many alternatives to the reference are listed, the most probable ones.
        width : int
            In characters.
        follow_ups : sequence
            What `post_hoc`, `simple_effects`, `contrast`, `means`, `coefficients`, `effect_sizes`,
            `effects`, `descriptives`, `bic_check`, `diagnostics`,
            `robustness` or `sequential` returned.
        labels : {"raftery", "jeffreys"}
            The words for the strength of evidence. "jeffreys" gives JASP's.
        bic : bool
            Whether BIC is shown.
        """
        found = self._findings(best, style := Style(labels, bic))
        tests = self.scores.test.classical() if checks.flag("classical", classical) else {}
        if classical and not tests:
            raise NotApplicable(
                Argument("classical", True),
                " has nothing to add: no classical test fits these hypotheses and data. It needs "
                "one null value or, in an ANOVA, subjects who have every cell and no other "
                "random factor.",
            )
        sections = result_sections(found, tests)
        sections += [
            restyled(s, style) for each in self._follow_ups(follow_ups, best) for s in each.sections
        ]
        return as_text(found.description.title, sections, checks.count("width", width, 40))

    def __repr__(self) -> str:
        return str(self.to_text())

    def _repr_html_(self) -> str:
        from bayesmodels.reporting.page import as_fragment

        found = findings.findings_of(self.scores, LISTED)
        return as_fragment(found.description.title, result_sections(found, {}))

    def to_dict(self, *, follow_ups: FollowUps = ()) -> Json:
        """The result as strict JSON can hold it: NaN and infinities become None.

        Its key "hypotheses" maps each name to its row of `summary`. Each of the `follow_ups`, as
        for `to_text`, adds a key.
        """
        return following.joined(findings.as_dict(self.scores), self._follow_ups(follow_ups, LISTED))

    def report(self, *, labels: LabelScale = "raftery", bic: bool = True) -> str:
        """A paragraph in APA style: the priors, the Bayes factor, its error and the estimate.

        `labels` and `bic` are as for `to_text`.
        """
        from bayesmodels.reporting.prose import paragraph

        name, found = posteriors.estimable(self.scores), self._findings(4, Style(labels, bic))
        return Text(
            paragraph(found, name, if_applicable(posteriors.estimates, self.scores, name) or ())
        )

    def to_html(
        self,
        command: str | None = None,
        *,
        follow_ups: FollowUps = (),
        sections: Sequence[Section] = (),
        figures: Mapping[str, Figure] | None = None,
        labels: LabelScale = "raftery",
        bic: bool = True,
    ) -> str:
        """One self-contained page with tables, plots, diagnostics and versions.

        Parameters
        ----------
        command : str, optional
            The command that repeats the analysis, to be shown on the page.
        follow_ups : sequence
            As for `to_text`. The studies among them bring their plots.
        sections, figures : optional
            Further tables, and further Matplotlib figures by caption.
        labels, bic
            As for `to_text`.
        """
        from bayesmodels.reporting.page import as_page

        found = self._findings(_ON_A_PAGE, style := Style(labels, bic))
        # The page has diagnostics of its own.
        more = [f for f in self._follow_ups(follow_ups, _ON_A_PAGE) if f.key != "diagnostics"]
        parts = result_sections(found, self.scores.test.classical())
        parts += [
            *(restyled(section, style) for each in more for section in each.sections),
            *sections,
        ]
        if (observed := if_applicable(self.descriptives)) is not None:
            parts += following.of(observed, ()).sections
        parts += [Section("For a paper", paragraphs=[self.report(labels=labels, bic=bic)])]
        parts += if_applicable(self._posterior_sections) or ()
        styled: dict[str, Callable[[], Figure]] = {
            "Evidence for each effect": partial(self.plot_effects, labels=labels, bic=bic),
            "Bayes factors": partial(self.plot_bic, labels=labels, bic=bic),
            "Probabilities of the hypotheses": partial(self.plot_probabilities, bic=bic),
        }
        plots: dict[str, Callable[[], Figure]] = (
            styled
            | self._figures()
            | {each.sections[0].heading: each.plot for each in more if each.plot}
        )
        drawn = {
            caption: figure for caption, plot in plots.items() if (figure := if_applicable(plot))
        }
        title = found.description.title
        return as_page(title, parts, drawn | dict(figures or {}), command, self.random_seed)

    def _posterior_sections(self) -> list[Section]:
        from bayesmodels.reporting.tables import parameters_section

        if not self.has_evidence:
            return []
        name, best = posteriors.estimable(self.scores), posteriors.chosen(self.scores, None)[:3]
        summary = self.posterior_summary(name, draws=posteriors.estimate_draws(self.scores, name))
        diagnostics = self.diagnostics(best, most_observations=_CHECKED_ON_A_PAGE)
        return [parameters_section(name, summary.loc[name]), *diagnostics.sections()]

    def _figures(self) -> dict[str, Callable[[], Figure]]:
        """The page's further figures by caption. One that raises `NotApplicable` is left out."""
        from bayesmodels.reporting.plots.through_arviz import figure_of

        figures: dict[str, Callable[[], Figure]] = {}
        if not self.scores.models.is_space:
            figures["Prior and posterior"] = self.plot_prior_posterior
            figures["What each hypothesis predicted"] = self.plot_predictive
        caption = "The data among replicates from the most probable hypothesis"
        return figures | {caption: lambda: figure_of(self.plot_ppc())}
