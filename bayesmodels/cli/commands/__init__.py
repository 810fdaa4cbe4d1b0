"""One module a command."""

from bayesmodels.cli.commands import (
    anova,
    bic,
    binomial,
    contingency,
    correlation,
    meta,
    multinomial,
    plan,
    proportions,
    ranks,
    regression,
    ttest,
    variances,
)

COMMANDS = tuple(
    module.COMMAND
    for module in (
        binomial,
        proportions,
        ttest,
        ranks,
        variances,
        anova,
        regression,
        correlation,
        contingency,
        multinomial,
        meta,
        bic,
        plan,
    )
)
