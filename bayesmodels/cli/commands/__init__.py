"""One module a command."""

from bayesmodels.cli.commands import (
    anova,
    bic,
    binomial,
    contingency,
    correlation,
    glm,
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
        glm,
        correlation,
        contingency,
        multinomial,
        meta,
        bic,
        plan,
    )
)
