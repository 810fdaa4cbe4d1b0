"""A t-test's data, direction and model in words."""

from bayesmodels.design.samples import Samples
from bayesmodels.models.ttest_summary import TSummary, group_sds, groups_of
from bayesmodels.records import Description


def describe(
    summary: TSummary,
    samples: Samples | None,
    mu: float,
    alternative: str,
    equal_var: bool,
    tail_df: float | None,
) -> Description:
    kind = "two-sample" if summary.n2 else "one-sample"
    first, second = samples.names if samples else ("x", "y" if summary.n2 else "")
    if samples is None:
        sizes = f"{summary.n1:,} and {summary.n2:,}" if summary.n2 else f"{summary.n1:,}"
        facts = {"Data": f"t({summary.df:,}) = {summary.t:.5g}, n = {sizes}"}
    else:
        kind = "paired" if samples.paired else kind
        facts = _sample_facts(samples, summary)
    contrast = f"{first} − {second}" if second else first
    offset = f" − {mu:g}" if mu > 0 else f" + {-mu:g}" if mu else ""
    facts["Parameter"] = f"δ, the mean of {contrast}{offset} in standard deviations"
    versus = second if second and not mu else f"{mu:g}"
    subject = contrast if mu else first
    facts["Direction"] = (
        "two-sided"
        if alternative == "two-sided"
        else f"one-sided: {subject} is {alternative} than {versus}"
    )
    errors = f"Student-t errors (df = {tail_df:g})" if tail_df else "normal errors"
    variances = "; equal variances" if summary.n2 else ""
    if not equal_var:
        variances = "; unequal variances, with a uniform prior on x's share of their sum"
    facts["Model"] = f"{errors}{variances}; Jeffreys's prior on σ"
    parameters = ("delta", "difference") if samples else ("delta",)
    return Description(f"Bayesian {kind} t-test", facts, parameters)


def _sample_facts(samples: Samples, summary: TSummary) -> dict[str, str]:
    unit = "pairs" if samples.paired else "values"
    matched = f", {'matched' if samples.paired else 'one'} {samples.pairing}"
    used = f"{summary.n:,} {unit} used{matched if samples.pairing else ''}"
    names = ["differences"] if samples.paired else samples.names
    rows = zip(names, groups_of(samples), group_sds(samples), strict=False)
    return {
        "Data": f"{used}; {samples.dropped:,} dropped as incomplete",
        "Sample": "; ".join(
            f"{name}: n = {len(group):,}, mean {group.mean():.5g}"
            + (f", SD {sd:.4g}" if len(group) > 1 else "")
            for name, group, sd in rows
        ),
    }
