"""The result that users hold. Each method hands its work to a module beside this one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Unpack

from bayesmodels import checks
from bayesmodels.core import effects, findings, posteriors, reports
from bayesmodels.core.posteriors import Names
from bayesmodels.core.reports import FollowUps, Report
from bayesmodels.core.scores import Scores
from bayesmodels.errors import NotApplicable, if_applicable
from bayesmodels.labels import BayesFactor, LabelScale
from bayesmodels.records import Bic, Evidence, Floats, Inclusion, Seed
from bayesmodels.reporting import follow_ups as following
from bayesmodels.reporting import phrases, prose, typesetting
from bayesmodels.reporting.apa import Tables
from bayesmodels.reporting.findings import Findings
from bayesmodels.reporting.page import Block, Plot, as_fragment
from bayesmodels.reporting.sections import Section
from bayesmodels.reporting.style import Style, Wording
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

LISTED = 8
_ON_A_PAGE = 20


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

    def assumptions(self) -> pd.DataFrame:
        """The quick checks of the printed result: whether each is `ok`, its `finding` and `advice`.

        `ok` is None for a check that could not be run. `diagnostics` goes further.
        """
        import pandas as pd

        if not (rows := findings.assumptions(self.scores)):
            raise NotApplicable("These checks need a built-in test of raw data. Use diagnostics().")
        return pd.DataFrame(rows.values(), pd.Index(list(rows), name="check"))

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

    def criteria(
        self, names: Names = None, *, leave_out: str | None = None, random_seed: Seed = None
    ) -> pd.DataFrame:
        """Evidence, BIC and leave-one-out cross-validation side by side.

        `log_bf`, `bic_log_bf` and `elpd_diff` are all over the first row, and higher is better.
        By default the rows are the five most probable hypotheses, the best first.

        With `leave_out`, a random factor such as the subjects, one of its levels is left out at a
        time, and predicted as a newcomer.
        """
        return posteriors.criteria(self.scores, self.summary(), names, random_seed, leave_out)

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

    def plot_data(self, *, names: Wording = None) -> Figure:
        """The raw data, with observed means and estimates. `names` is as for `to_text`."""
        found = self._findings(
            LISTED, Style(bic=False, names=names) if self.has_evidence else Style(), True
        )
        return self.scores.test.plot_of(found.style, typesetting.plain(prose.headline(found)))

    def plot_prior_posterior(self, name: str | None = None, *, prob: float = 0.95) -> Figure:
        """The prior and posterior of the tested parameter, with its credible interval.

        Where the densities are exact, dots mark them at the null value: their ratio is the
        Bayes factor (Savage–Dickey). Otherwise the curves are estimated from draws.

        Parameters
        ----------
        name : str, optional
            By default, the most probable hypothesis that is not a point. In a test of
            equivalence, the prior that the bounds cut in two.
        """
        from bayesmodels.core.figures import prior_and_posterior

        return prior_and_posterior(self.scores, name, prob)

    def plot_predictive(self, names: Names = None) -> Figure:
        """What each hypothesis predicted before the data, with the observed value marked.

        Two discrete distributions stand back to back. By default the plot has every
        hypothesis, or the five most probable of many.
        """
        from bayesmodels.reporting.plots.predictive import plot_predictive

        return plot_predictive(posteriors.predictions(self.scores, names))

    def plot_probabilities(
        self, best: int = 10, *, bic: bool = True, names: Wording = None
    ) -> Figure:
        """The prior and posterior probabilities of the `best` hypotheses, with BIC's."""
        from bayesmodels.reporting.plots.evidence import plot_probabilities

        return plot_probabilities(self._findings(best, Style(bic=bic, names=names)))

    def plot_bic(
        self,
        best: int = 10,
        *,
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> Figure:
        """Full Bayes beside BIC, for the `best` hypotheses over the reference."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        found = self._findings(best, Style(labels, bic, names))
        reference, *others = (found.phrase(row.name) for row in found.rows)
        label = f"Bayes factor over {found.style.word(reference)}"
        return plot_ratios([row.ratio for row in found.rows[1:]], others, label)

    def plot_effects(
        self,
        models: Inclusion = "matched",
        *,
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> Figure:
        """Full Bayes beside BIC, for each row of `effects`."""
        from bayesmodels.reporting.plots.evidence import plot_ratios

        style = self._findings(1, Style(labels, bic, names)).style
        ratios = [ratio.in_style(style) for ratio in findings.effect_ratios(self.scores, models)]
        label = f"Bayes factor for the effect, across {models} models"
        return plot_ratios(ratios, [phrases.term(ratio.name) for ratio in ratios], label)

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

    def _findings(self, best: int, style: Style, digested: bool = False) -> Findings:
        return findings.findings_of(self.scores, best, digested or bool(style.names)).in_style(
            style
        )

    def to_text(
        self,
        classical: bool = False,
        *,
        best: int = LISTED,
        width: int = WIDTH,
        details: bool = False,
        follow_ups: FollowUps = (),
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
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
        details : bool
            Adds each hypothesis's probabilities, its BIC with k and n, and notes on the labels.
        follow_ups : sequence
            What `post_hoc`, `simple_effects`, `contrast`, `means`, `coefficients`,
            `simple_slopes`, `effect_sizes`, `effects`, `descriptives`, `bic_check`, `diagnostics`,
            `robustness` or `sequential` returned.
        labels : {"raftery", "jeffreys", "jeffreys1961"}
            The words for the strength of evidence. "jeffreys" gives JASP's.
        bic : bool
            Whether BIC is shown.
        names : mapping, optional
            Words for columns, levels or hypotheses, such as ``{"len": "tooth length"}``. A key
            such as "dose=1" names the level of one factor alone.
        """
        report = Report(self.scores, Style(labels, bic, names), best, follow_ups, classical)
        sections = report.sections(checks.flag("details", details))
        return as_text(self.scores.description.title, sections, checks.count("width", width, 40))

    def __repr__(self) -> str:
        return str(self.to_text())

    def _repr_html_(self) -> str:
        return as_fragment(
            self.scores.description.title, Report(self.scores, Style(), LISTED).sections()
        )

    def to_dict(self, *, follow_ups: FollowUps = ()) -> Json:
        """The result as strict JSON can hold it: NaN and infinities become None.

        Its key "hypotheses" maps each name to its row of `summary`. Each of the `follow_ups`, as
        for `to_text`, adds a key.
        """
        more = reports.gathered(self.scores, follow_ups, LISTED)
        return following.joined(findings.as_dict(self.scores), more)

    def report(
        self,
        *,
        classical: bool = False,
        follow_ups: FollowUps = (),
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> str:
        """A paragraph in APA style: the evidence and its direction, follow-ups, and the method.

        The arguments are as for `to_text`.
        """
        report = Report(self.scores, Style(labels, bic, names), LISTED, follow_ups, classical)
        return Text(typesetting.plain(report.paragraph()))

    def tables(
        self,
        *,
        paragraph: bool = False,
        classical: bool = False,
        follow_ups: FollowUps = (),
        labels: LabelScale = "raftery",
        bic: bool = True,
        names: Wording = None,
    ) -> Tables:
        """The tables in APA style, for Markdown, LaTeX or Word.

        With `paragraph`, that of `report` stands before them, with its italics and subscripts.
        The other arguments are as for `to_text`.
        """
        report = Report(self.scores, Style(labels, bic, names), _ON_A_PAGE, follow_ups, classical)
        return Tables(
            report.sections(), report.paragraph() if checks.flag("paragraph", paragraph) else ""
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
        names: Wording = None,
    ) -> str:
        """One self-contained page: the answer, its figure and the paragraph, then all the rest.

        Parameters
        ----------
        command : str, optional
            The command that repeats the analysis, to be shown on the page.
        follow_ups : sequence
            As for `to_text`. The studies among them bring their plots.
        sections, figures : optional
            Further tables, and further Matplotlib figures by caption.
        labels, bic, names
            As for `to_text`.
        """
        report = Report(self.scores, Style(labels, bic, names), _ON_A_PAGE, follow_ups)
        own: list[Block] = [*sections, *(Plot.of(*pair) for pair in (figures or {}).items())]
        plots = [plot for plot in self.plots(report.found.style).values() if plot.caption]
        return report.page(
            command, plots, own, *if_applicable(reports.computation, self) or ([], True)
        )

    def plots(self, style: Style) -> dict[str, Plot]:
        """Every figure, by its name on the command line. A page has those with a caption."""

        def through_arviz(plot: Callable[[], PlotCollection]) -> Figure:
            from bayesmodels.reporting.plots.through_arviz import figure_of

            return figure_of(plot())

        looks: dict[str, Any] = {"bic": style.bic, "names": style.names}
        is_space, is_pair = self.scores.models.is_space, len(self.names) == 2
        effects = partial(self.plot_effects, labels=style.labels, **looks)
        factors = partial(self.plot_bic, labels=style.labels, **looks)
        checked = "The data among replicates from the most probable hypothesis"
        return {
            "data": Plot("The data", partial(self.plot_data, names=style.names)),
            "prior-posterior": Plot(
                "Prior and posterior" * (not is_space), self.plot_prior_posterior
            ),
            "effects": Plot("Evidence for each effect", effects),
            "bayes-factors": Plot(
                "Bayes factors", factors, is_space or (is_pair and self.has_evidence)
            ),
            "probabilities": Plot(
                "Probabilities" * (not is_pair), partial(self.plot_probabilities, **looks), True
            ),
            "predictive": Plot(
                "What each hypothesis predicted" * (not is_space), self.plot_predictive, True
            ),
            "posterior": Plot("", partial(through_arviz, self.plot_posterior)),
            "ppc": Plot(checked, partial(through_arviz, self.plot_ppc), True),
        }
