"""Diagnostics and estimates as a reader sees them."""

from __future__ import annotations

import math
from collections.abc import Callable

import pandas as pd

from bayesmodels.reporting import formats
from bayesmodels.reporting.sections import Column, Section
from bayesmodels.reporting.text import as_text


class Diagnostics(pd.DataFrame):
    """A DataFrame of diagnostics that prints with its verdicts in full.

    Attributes
    ----------
    passed : bool
        Whether the first row, the most probable hypothesis by default, is `ok`. A hypothesis
        that the data reject may well misfit them.

    Examples
    --------
    >>> bm.BinomialTest(9, 12).compare().diagnostics().passed
    True

    References
    ----------
    Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), Rank-normalization, folding, and
    localization: an improved R-hat for assessing convergence of MCMC.
    """

    @property
    def passed(self) -> bool:
        return bool(self["ok"].iloc[0])

    def sections(self) -> list[Section]:
        """The verdicts, then the numbers behind them."""

        def column(header: str, name: str, shown: Callable[[float], str]) -> Column:
            return Column(
                header, [formats.MISSING if math.isnan(v) else shown(v) for v in self[name]]
            )

        names = Column("Hypothesis", list(self.index), numeric=False)
        computation = [
            Column("Draws", list(self["sampler"]), numeric=False),
            column("R-hat", "r_hat", "{:.3f}".format),
            column("Bulk ESS", "ess_bulk", "{:,.0f}".format),
            column("Tail ESS", "ess_tail", "{:,.0f}".format),
            column("MCSE/SD", "mcse_over_sd", "{:.3f}".format),
            column("Evidence error", "evidence_se", formats.error),
        ]
        fit = [
            column(name.removeprefix("p_").capitalize(), name, formats.probability)
            for name in self.columns
            if name.startswith("p_")
        ]
        verdicts = [
            (name, f"{'OK' if ok else 'WARNING'}. {verdict}")
            for name, ok, verdict in zip(self.index, self["ok"], self["verdict"], strict=True)
        ]
        note = (
            "A p value of 0.005 or less signals misfit. That matters most in the most probable "
            "hypothesis, since one that the data reject may well misfit them."
        )
        return [
            Section("Verdict of the diagnostics", verdicts),
            Section("Computation, at each hypothesis's worst parameter", (), [names, *computation]),
            Section("Posterior predictive p values", (), [names, *fit], [note]),
        ]

    def __repr__(self) -> str:
        return str(as_text("Diagnostics", self.sections()))

    def _repr_html_(self) -> str:
        from bayesmodels.reporting.page import as_fragment

        return as_fragment("Diagnostics", self.sections())
