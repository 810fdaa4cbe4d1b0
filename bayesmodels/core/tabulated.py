"""Data whose likelihood is itself an integral, and which PyMC therefore takes as a spline."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayesmodels.analytic.curve import LikelihoodCurve
from bayesmodels.core.parameter_model import DataModel
from bayesmodels.model import Model
from bayesmodels.numerics.peak import locate_peak
from bayesmodels.priors import Point, Prior
from bayesmodels.records import Bic, Potentials

if TYPE_CHECKING:
    from pytensor.tensor import TensorVariable

# Where a prior that only PyMC can evaluate is taken to lie.
_USUAL_RANGE = (-3.0, 3.0)


class TabulatedData(DataModel):
    """A subclass gives `integrated_likelihood`, `log_baseline` and the sample size `n`."""

    @property
    def potentials(self) -> Potentials:
        return {"ranks": "likelihood"}

    @property
    def n(self) -> int:
        raise NotImplementedError

    def build(self, prior: Prior, name: str) -> None:
        likelihood = self.integrated_likelihood
        ends = (Point(float(likelihood.link.to_value(end))) for end in _USUAL_RANGE)
        for part in prior.parts or [part for end in ends for part in end.parts]:
            likelihood.prepare(part)
        super().build(prior, name)

    def observe(self, value: TensorVariable) -> None:
        import pymc as pm
        import pytensor.tensor as pt

        link, curve = self.integrated_likelihood.link, LikelihoodCurve(self.integrated_likelihood)
        log_ratio = curve.log_ratio(link.to_line(value, pt), link, pt)
        pm.Potential("ranks", log_ratio + np.float64(self.log_baseline))

    def bic(self, value: float | None, model: Model) -> Bic:
        likelihood, row = self.integrated_likelihood, np.zeros(1, dtype=int)
        if value is None:
            (peak,), (width,) = likelihood.anchor()
            bracket = peak - 10 * width, peak + 10 * width
            z = locate_peak(lambda z: likelihood.log_ratio(z[None], row)[0], *bracket, 1e-6 * width)
        else:
            likelihood.prepare(Point(value).parts[0])
            z = likelihood.link.to_line(value)
        fit = self.log_baseline + likelihood.log_ratio(np.array([[z]]), row)[0, 0]
        return Bic.from_fit(fit, int(value is None), self.n)
