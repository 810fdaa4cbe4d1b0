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
        glm,
        correlation,
        contingency,
        multinomial,
        meta,
        bic,
        plan,
    )
)
