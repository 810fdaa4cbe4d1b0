"""Etz, Goodman and Vandekerckhove (2020), "Statistical inference in behavioral research".

Usage: python examples/etz_2020.py [folder for the figures]
"""

import math
import sys
from pathlib import Path

import numpy as np

import bayesmodels as bm
from bayesmodels.reporting.plots.style import COLOURS, GREY, new_axes, new_panels

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
SUCCESSES, TRIALS = 20, 30


def show(quantity, paper, ours):
    print(f"{quantity:<58}{paper:>8}{ours:>10.5g}")


def two_points():
    hypotheses = {"θ = .5": bm.Point(0.5), "θ = .75": bm.Point(0.75)}
    counts = np.arange(TRIALS + 1)
    results = [bm.BinomialTest(count, TRIALS, hypotheses=hypotheses).compare() for count in counts]
    half, most = ([math.exp(r.evidences[name].log) for r in results] for name in hypotheses)
    observed = results[SUCCESSES]
    show("Figure 1: P(20 of 30 | θ = .75)", ".09087", most[SUCCESSES])
    show("Figure 1: P(20 of 30 | θ = .5)", ".02798", half[SUCCESSES])
    show("Figure 1: Bayes factor", "3.2473", observed.bayes_factor("θ = .75", "θ = .5"))
    show("Figure 1: posterior probability of θ = .75", ".7646", observed.posterior_probs[1])

    figure, axes = new_axes(xlabel="Successes in 30 trials", ylabel="Predicted probability")
    for name, sign, predicted, colour in zip(
        hypotheses, (-1, 1), (half, most), COLOURS, strict=False
    ):
        axes.bar(counts, sign * np.array(predicted), color=colour, alpha=0.45, label=name)
        axes.bar(SUCCESSES, sign * predicted[SUCCESSES], color=colour, edgecolor="black")
    axes.annotate("observed", (19.6, most[SUCCESSES]), (13, 0.13), arrowprops={"arrowstyle": "->"})
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.yaxis.set_major_formatter(lambda value, _: f"{abs(value):.2f}")
    axes.legend(frameon=False, loc="upper left", reverse=True)
    figure.savefig(FOLDER / "etz_figure_1.png")


def two_priors():
    paper = {bm.Beta(0.5, 0.5): (".6724", ".970*", "1"), bm.Beta(2, 2): (".6563", ".9599", "4")}
    figure, panels = new_panels(2, width=7.5, height=3.4, sharey=True)
    rates = np.linspace(0.002, 0.998, 499)
    for (prior, (mode, above, worth)), axes in zip(paper.items(), panels, strict=True):
        posterior = bm.weigh.posterior_as_prior(bm.BinomialTest(SUCCESSES, TRIALS, prior=prior))
        size = bm.weigh.summarise(prior).effective_sample_size
        show(f"Figure 2, {prior}: posterior mode", mode, bm.weigh.summarise(posterior).mode)
        show(f"Figure 2, {prior}: P(θ > .5)", above, posterior.probability(0.5, None))
        show(f"Figure 2, {prior}: effective prior sample size", worth, size)

        density = np.exp(posterior.logpdf(rates))
        axes.plot(rates, np.exp(prior.logpdf(rates)), "--", color=GREY, label="prior")
        axes.plot(rates, density, color=COLOURS[0], label="posterior")
        axes.fill_between(rates, density, where=rates >= 0.5, alpha=0.2, label="θ > .5")
        axes.set(title=f"{prior} prior", xlabel="θ", xlim=(0, 1), ylim=(0, 5))
    panels[0].set_ylabel("Density")
    panels[1].legend(frameon=False, loc="upper left")
    figure.savefig(FOLDER / "etz_figure_2.png")


def prior_and_posterior():
    result = bm.BinomialTest(SUCCESSES, TRIALS, prior=bm.Beta(2, 2)).compare()
    lower, upper = bm.weigh.summarise(bm.weigh.posterior_as_prior(result)).interval
    show("Figure 3: 95% interval, from", ".482", lower)
    show("Figure 3: 95% interval, to", ".796", upper)
    result.plot_prior_posterior().savefig(FOLDER / "etz_figure_3.png")


def testing_shades_into_estimation():
    rates = np.linspace(0, 1, 101)
    points = {f"{rate:.2f}": bm.Point(rate) for rate in rates}
    result = bm.BinomialTest(SUCCESSES, TRIALS, hypotheses=points).compare()
    continuous = bm.weigh.posterior_as_prior(bm.BinomialTest(SUCCESSES, TRIALS))
    show("Posterior mean of θ over 101 point hypotheses", "", result.posterior_probs @ rates)
    show("Posterior mean of θ under a uniform prior", "", bm.weigh.summarise(continuous).mean)


def one_side_or_two(z=1.8):
    show(f"Z = {z}: one-sided p", "< .05", bm.classical.z_p(z, alternative="greater"))
    show(f"Z = {z}: two-sided p", "> .05", bm.classical.z_p(z))
    prior = bm.Cauchy(0, math.sqrt(2) / 2)
    sides = {"zero": bm.Point(0), "up": prior.truncate(0, None), "down": prior.truncate(None, 0)}
    result = bm.TTest.from_statistic(z, 100, hypotheses=sides).compare(prior_probs=[2, 1, 1])
    show(f"t = {z}, n = 100: P(δ > 0)", "", result.posterior_probs[1])
    show(f"t = {z}, n = 100: P(δ ≠ 0), which is never smaller", "", 1 - result.posterior_probs[0])


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    print(f"{'':<58}{'paper':>8}{'ours':>10}")
    two_points()
    two_priors()
    prior_and_posterior()
    testing_shades_into_estimation()
    one_side_or_two()
    print("\n* As printed in the paper; the exact value is ours.")
    print("Some of the paper's other values are carried to more digits here than it prints.")
    print(f"Figures 1 to 3 are in {FOLDER}.")
