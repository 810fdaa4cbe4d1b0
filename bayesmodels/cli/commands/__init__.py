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
    regression,
    ttest,
)

COMMANDS = tuple(
    module.COMMAND
    for module in (
        binomial,
        ttest,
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
