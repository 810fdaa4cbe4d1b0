"""`Comparison`: the numbers of `Scores`, with posteriors, plots and reports in front of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from bayesmodels import checks
from bayesmodels.comparison import reading
from bayesmodels.comparison.figures import Figures
from bayesmodels.reporting.findings import Estimate
from bayesmodels.reporting.sections import Section, result_sections
from bayesmodels.reporting.text import WIDTH, as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LISTED = 8
_MOST_ESTIMATES = 6
_ESTIMATE_VALUES = 2_000_000
_ON_A_PAGE = 20
_CHECKED_ON_A_PAGE = 200_000


class Comparison(Figures):
    """The answer to a test: full Bayes beside BIC. Print it to read it."""

    def to_text(self, classical: bool = False, *, best: int = _LISTED, width: int = WIDTH) -> str:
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
        findings = reading.findings_of(self, best)
        sections = result_sections(findings, self.test.classical() if classical else {})
        return as_text(findings.description.title, sections, checks.count("width", width, 40))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        from bayesmodels.reporting.page import as_fragment

        findings = reading.findings_of(self, _LISTED)
        return as_fragment(findings.description.title, result_sections(findings, {}))

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON can hold it: NaN and infinities become None.

        Its key "hypotheses" maps each name to its row of `summary`.
        """
        return reading.as_dict(self)

    def report(self) -> str:
        """A paragraph in APA style: the priors, the Bayes factor, its error and the estimate."""
        from bayesmodels.reporting.prose import paragraph

        name = self._estimable()
        estimates = self._estimates(name) if self.has_evidence else []
        return paragraph(reading.findings_of(self, 4), name, estimates)

    def _estimate_draws(self, name: str) -> int:
        """Many, unless each is large. The paragraph and the page's table share them."""
        posterior = self._tree(name, draws=1, chains=1)["posterior"]
        width = sum(array.size for array in posterior.data_vars.values())
        return min(max(_ESTIMATE_VALUES // width, 1000), 5000)

    def _estimates(self, name: str) -> list[Estimate]:
        """Medians with 95% intervals: exact where the densities are, or else from draws."""
        if exact := self.test.densities(self.test.declared[name]):
            return [Estimate.from_quantiles(exact.symbol, exact.quantile)]

        from bayesmodels.posterior.summary import leading_draws

        posterior = self._tree(name, draws=self._estimate_draws(name))["posterior"].to_dataset()
        main = self.test.describe().parameters or list(map(str, posterior))
        found = leading_draws(posterior, main, _MOST_ESTIMATES)
        return [Estimate.from_draws(label, draws) for label, draws in found.items()]

    def to_html(
        self,
        command: str | None = None,
        *,
        sections: Sequence[Section] = (),
        figures: Mapping[str, Figure] | None = None,
    ) -> str:
        """One self-contained page with tables, plots, diagnostics and versions.

        Parameters
        ----------
        command : str, optional
            The command that repeats the analysis, to be shown on the page.
        sections, figures : optional
            Further tables, and further Matplotlib figures by caption.
        """
        from bayesmodels.reporting.page import as_page
        from bayesmodels.reporting.verdicts import estimate_section

        findings = reading.findings_of(self, _ON_A_PAGE)
        parts = [*result_sections(findings, self.test.classical()), *sections]
        parts.append(Section("For a paper", paragraphs=[self.report()]))
        if self.has_evidence:
            name = self._estimable()
            summary = self.posterior_summary(name, draws=self._estimate_draws(name)).loc[name]
            parts.append(estimate_section(name, summary))
            parts += self.diagnostics(
                self._chosen(None)[:3], most_observations=_CHECKED_ON_A_PAGE
            ).sections()
        title = findings.description.title
        return as_page(
            title, parts, self._figures() | dict(figures or {}), command, self.random_seed
        )
