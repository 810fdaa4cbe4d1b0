"""Wagenmakers (2007), "A practical solution to the pervasive problems of p values", recomputed.

Usage: python examples/wagenmakers_2007.py [folder for the figures]
"""

import math
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm

import bayesmodels as bm
from bayesmodels.reporting.plots.style import COLOURS, GREY, LINES, new_axes

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
RATES = np.linspace(0.001, 0.999, 500)


def section(title, *rows):
    """Print rows of a quantity, the paper's value (empty where it has none) and ours."""
    print(f"\n{title:<62}{'paper':>12}{'ours':>13}")
    for quantity, paper, ours in rows:
        shown = ours if isinstance(ours, str) else f"{ours:.5g}"
        print(f"  {quantity:<60}{paper:>12}{shown:>13}")


def save(figure, number):
    if figure.axes[0].get_legend_handles_labels()[0]:
        figure.legend(frameon=False, fontsize=9, ncols=3, loc="outside upper center")
    figure.savefig(FOLDER / f"wagenmakers_figure_{number}.png")


def sampling_plans():
    p = bm.classical
    f = dict(enumerate([0.04, 0.30, 0.31, 0.31, 0.03, 0.01], start=1))
    g = dict(enumerate([0.04, 0.30, 0.30, 0.30, 0.03, 0.03], start=1))
    null = bm.BinomialTest(9, 12).compare().evidences["H0"]
    up, readings = {"alternative": "greater"}, [1.2, 2.9, 0.7, 2.4, 1.8]
    section(
        "Equations 1 and 2, Examples 3 and 4: 9 correct of 12",
        ("probability under θ = 1/2", ".054", math.exp(null.log)),
        ("one-sided p", ".0730", p.binomial_p(9, 12, **up)),
        ("two-sided p", ".1460", p.binomial_p(9, 12)),
        ("p, sampling to the third error", ".0327", p.binomial_p(9, 12, fixed="failures", **up)),
        ("p, had a coin chosen 12 or 100", "", p.random_size_p(9, 12, {12: 0.5, 100: 0.5}, **up)),
    )
    section(
        "Table 1: x = 5 is as likely under f as under g",
        ("p under f", ".04", p.discrete_p(5, f)),
        ("p under g", ".06", p.discrete_p(5, g)),
    )
    section(
        "Example 2: five made-up readings below the meter's limit",
        ("expected reading for θ = 1 and a limit of 3", "", p.censored_mean(1, 3)),
        ("p with a limit of 3", "", p.censored_p(readings, 1, 3, **up)),
        ("p with no limit", "", p.censored_p(readings, 1, **up)),
    )


def optional_stopping():
    looks = [1, 2, 3, 4, 5, 10, 20, 50]
    rates = [".0500", ".0831", ".1073", ".1262", ".1417", ".1934", ".2479", ".3205"]
    section(
        "Table 2 and Example 5: false positives at α = .05",
        *(
            (f"K = {k}", rate, bm.classical.false_positive_rate(k))
            for k, rate in zip(looks, rates, strict=True)
        ),
    )
    design = bm.classical.RestrictedDesign(0.75, alpha=0.05, power=0.95)
    # The order is made up. The total, 15 preferences of 18, is the paper's.
    preferences = np.array([1, 1, 0, 1, 1, 1, 0, 1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1])
    result = bm.BinomialTest.from_outcomes(preferences).compare()
    section(
        "Example 7: Armitage's restricted design",
        ("boundary's intercept", "6.622", design.intercept),
        ("boundary's slope", ".26186", design.slope),
        ("most pairs", "66", design.max_pairs),
        ("pair at which the trial stops", "18", design.first_crossing(preferences)),
        ("p, had n been fixed", ".0075", bm.classical.binomial_p(15, 18)),
        ("BF10, under either plan", "16.91", result.bayes_factor("H1", "H0")),
    )
    figure, axes = new_axes(xlabel="Pairs", ylabel="Preferences for A less those for B")
    ends = np.array([0, design.max_pairs])
    outline = np.append(design.boundary(ends), -design.boundary(ends[::-1]))
    axes.plot([*ends, *ends[::-1]], outline, color=GREY, label="stopping boundary")
    lead = np.cumsum(np.append(0, 2 * preferences - 1))
    axes.plot(lead, "-o", color=COLOURS[0], markersize=3, label="15 of 18, in a made-up order")
    save(figure, 2)


def bayesian_inference():
    result = bm.BinomialTest(9, 12).compare()
    posterior = bm.weigh.posterior_as_prior(result)
    summary = bm.weigh.summarise(posterior)
    in_batches = bm.weigh.update(bm.BinomialTest(4, 5).compare(), bm.BinomialTest(5, 7))
    utilities = {"pass": {"H0": -2, "H1": 0}, "fail": {"H0": 0, "H1": -1}}
    section(
        "Figure 4, Equations 7 and 8, Table 3: 9 of 12, uniform prior",
        ("posterior", "Beta(10, 4)", str(posterior)),
        ("the same, in two batches", "", str(bm.weigh.posterior_as_prior(in_batches))),
        ("mean", "5/7", summary.mean),
        ("95% interval, from", ".462", summary.interval[0]),
        ("95% interval, to", ".909", summary.interval[1]),
        ("marginal likelihood of H1", "1/13", math.exp(result.evidences["H1"].log)),
        ("BF01", ".69824", result.bayes_factor("H0", "H1")),
        ("P(H0)", ".4112", result.posterior_probs[0]),
        ("Raftery's label", "weak", bm.label(result.bayes_factor("H0", "H1"))),
        ("action, if a wrong pass costs double", "", bm.weigh.decide(result, utilities).action),
    )
    densities({"prior": bm.Beta(1, 1), "posterior after 9 of 12": posterior}, 4)


def densities(distributions, number):
    figure, axes = new_axes(xlabel="θ", ylabel="Density")
    for (name, prior), colour, line in zip(distributions.items(), COLOURS, LINES, strict=False):
        axes.plot(RATES, np.exp(prior.logpdf(RATES)), line, color=colour, label=name)
    axes.set(xlim=(0, 1), ylim=(0, None))
    save(figure, number)


def p_postulate():
    def at_p_of_032(n):
        test = bm.TTest.from_statistic(bm.classical.t_for_p(0.032, n - 1), n)
        return f"default BF10 with {n} participants", "", test.compare().bayes_factor("H1", "H0")

    section("Example 8: two t-tests with p = .032", at_p_of_032(11), at_p_of_032(98))
    priors = {"Beta(1, 1)": bm.Beta(1, 1), "Beta(6, 3)": bm.Beta(6, 3)}
    curves = bm.classical.p_postulate(np.arange(50, 10_001, 50), 0.05, priors=priors)
    for_null, last = np.exp(-curves.log_bf), curves.null_prob.sel(n=10_000)
    paper = {400: ["2.1673", "1.2692", "2.6977"], 10_000: ["11.690", "8.4087", "14.647"]}
    section(
        "Figures 5 and 6: binomial experiments with p = .05",
        ("successes of 400", "220", curves.successes.sel(n=400).item()),
        ("successes of 10,000", "5098", curves.successes.sel(n=10_000).item()),
        *(
            (f"BF01 for n = {n:,}, {name}", value, for_null.sel(n=n, approach=name).item())
            for n, values in paper.items()
            for name, value in zip([*priors, "BIC"], values, strict=True)
        ),
        ("P(H0) for n = 10,000, oracle", ".1278", last.sel(approach="oracle").item()),
        ("P(H0) for n = 10,000, AIC", ".2848", last.sel(approach="AIC").item()),
    )
    densities(priors, 5)
    figure, axes = new_axes(xlabel="Trials, each time with p ≈ .05", ylabel="P(H0 | data)")
    for curve, colour, line in zip(curves.null_prob, COLOURS, LINES * 2, strict=False):
        axes.plot(curves.n, curve, line, color=colour, label=curve.approach.item())
    axes.set_ylim(0, 1)
    save(figure, 6)


def bic_values():
    def null_prob(*values):
        return bm.bic.from_values(values).bic_posterior_probs[0]

    first, second = (
        bm.bic.from_values(values).bic_bayes_factor("H0", "H1")
        for values in ([1211.0, 1216.4], [1532.4, 1534.2])
    )
    section(
        "Equations 9 to 12: from BIC(H0) and BIC(H1)",
        ("P(H0) from 343.46 and 341.58", ".2809", null_prob(343.46, 341.58)),
        ("BF01 from 1211.0 and 1216.4", "14.880", first),
        ("BF01 from 1532.4 and 1534.2", "2.4596", second),
        ("their product (the paper rounds first)", "37.25", bm.weigh.multiply([first, second])),
        ("P(H0) from a difference of 12", ".9975", null_prob(0, 12)),
    )
    figure, axes = new_axes(xlabel="BIC(H1) − BIC(H0)", ylabel="P(H0 | data)")
    differences = np.linspace(-12, 12, 97)
    axes.plot(differences, [null_prob(0, each) for each in differences], color=COLOURS[0])
    save(figure, 7)


def recall_data():
    """Constructed to have the sums of squares of Table 4: the paper prints no cell means."""
    trials, words = np.repeat([-1, 1], 20), np.tile(np.repeat([-1, 1], 10), 2)
    noise = np.tile(np.linspace(-1, 1, 10), 4)
    sources = [(trials, 383.1), (words, 376.9), (trials * words, 104.1), (noise, 470.1)]
    return pd.DataFrame(
        {
            "trials": np.where(trials > 0, "more", "fewer"),
            "words": np.where(words > 0, "concrete", "abstract"),
            "recall": 14 + sum(code * math.sqrt(ss / (code @ code)) for code, ss in sources),
        }
    )


def recall_experiment():
    by_hand = bm.bic.from_sums_of_squares(470.1 + 104.1, 470.1, 40, 1)
    data = recall_data()
    result = bm.ANOVA("recall ~ trials * words", data).compare()
    (f_test,) = (test for name, test in result.test.classical().items() if "trials:words" in name)
    pair = "trials * words", "trials + words"
    section(
        "Equations 13 and 14, Table 4: the interaction in recall",
        ("ΔBIC10 from the table", "-4.3124", -2 * by_hand.bic_log_bayes_factor("H1", "H0")),
        ("P(additive)", ".1038", by_hand.bic_posterior_probs[0]),
        ("F, from data constructed to have its sums of squares", "7.972", f_test.statistic),
        ("p", ".0077", f_test.p_value),
        ("BF10 by BIC", "8.638", result.bic_bayes_factor(*pair)),
        ("BF10 by full Bayes, default priors", "", result.bayes_factor(*pair)),
    )
    figure, axes = new_axes(xlabel="Study trials", ylabel="Mean recall (constructed data)")
    for (words, group), colour, line in zip(data.groupby("words"), COLOURS, LINES, strict=False):
        cells = group.groupby("trials").recall.agg(["mean", "sem"])
        style = {"fmt": f"{line}o", "color": colour, "capsize": 3}
        axes.errorbar(cells.index, cells["mean"], cells["sem"], label=f"{words} ± SE", **style)
    axes.margins(x=0.25)
    save(figure, 8)


def limits_of_bic():
    intensity, sensation = np.array([1.0, 2, 4, 8, 16]), [0.94, 1.26, 1.68, 2.22, 2.86]
    laws = {
        "Stevens": lambda scale, shape: scale * intensity**shape,
        "Fechner": lambda scale, shape: scale * pm.math.log(intensity + shape),
    }
    models = {}
    for name, law in laws.items():
        with pm.Model() as models[name]:
            mean = law(pm.Uniform("scale", 0, 3), pm.Uniform("shape", 0, 3))
            pm.Normal("sensation", mean, 0.1, observed=sensation)
    result = bm.compare(models, random_seed=1, progress=False)
    repeated = bm.bic.from_f(5, 2, 38, subjects=20).bic_bayes_factor("H1", "H0")
    section(
        "BIC's limits, on made-up data",
        ("Fechner over Stevens by BIC", "", result.bic_bayes_factor("Fechner", "Stevens")),
        ("the same by full Bayes", "", result.bayes_factor("Fechner", "Stevens")),
        ("its relative error", "", result.log_bayes_factor_error("Fechner", "Stevens")),
        ("BF10 from F(2, 38) = 5, with n the 20 subjects", "", repeated),
    )
    sweep = bm.bic_sweep(bm.BinomialTest(9, 12), [12, 120, 1200]).sel(hypothesis="H1")
    section(
        "Appendix B: BIC's error in log BF10, at 75% correct",
        *(
            (f"{prior} prior, n = {n}", order, sweep[column].sel(n=n).item())
            for prior, order, column in [
                ("uniform", "O(1)", "log_ratio"),
                ("unit-information", "O(1/√n)", "approximation_gap"),
            ]
            for n in sweep.n.values
        ),
    )


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    print("Some of the paper's values are carried to more digits here than it prints.")
    sampling_plans()
    optional_stopping()
    bayesian_inference()
    p_postulate()
    bic_values()
    recall_experiment()
    limits_of_bic()
    print(f"\nFigures 2 and 4 to 8 are in {FOLDER}.")
