"""The library's messages, with Python's arguments spelled as options."""

import re

_PHRASES = {
    "Give either hypotheses=, or prior= and alternative=, not both": (
        "Give either --hypothesis, or --prior and --alternative, not both"
    ),
    "Use BinomialTest.from_outcomes([1, 0, ...])": "Give a file with one row a trial",
    "equal_var=False": "--unequal-variances",
    "random_seed": "--seed",
    "prior_probs": "--prior-probs",
    "target_error": "--target-error",
    "beside hypotheses=": "beside --hypothesis",
    "ask for a paired test": "add --paired",
    "random_slopes=False": "--no-random-slopes",
    "in order: the first": "in order with --levels: the first",
    "Name two levels": "Name two with --levels",
    "Name it in covariates or, if it is a factor, make the column a pandas Categorical": (
        "Name it in --covariates or, if it is a factor, in --as-written"
    ),
    "scales['covariates']": "--scale covariates=SCALE",
    "model_prior": "--model-prior",
    "bm.Order": "--order",
    "bm.Constraint": "--constraint",
    "use simple_effects": "use --simple-effects",
    "effects() needs the whole model space, without hypotheses=": (
        "Effects need the whole model space, without --order, --constraint or --model"
    ),
    "effects() needs a space of models": "A term needs a space of models",
    "bm.": "",
}
_OPTIONS = (
    "method|null|likelihood|sampling|alternative|subject|random|covariates|keep|groups|incomplete"
)
# Quoted text is the user's own, and is passed over.
_PYTHON = re.compile(
    rf"""(?<!\w)(?:(?P<phrase>{"|".join(map(re.escape, _PHRASES))})"""
    rf"""|(?P<option>{_OPTIONS})=(?:'(?P<value>[\w-]+)'|(?P<number>-?\d))?|'[^']*'|"[^"]*")"""
)


def for_command_line(message: str) -> str:
    """The message in the terms of the command line."""

    def reworded(found: re.Match[str]) -> str:
        if found["option"]:
            return f"--{found['option']} {found['value'] or found['number'] or ''}".strip()
        return _PHRASES[found["phrase"]] if found["phrase"] else found[0]

    return _PYTHON.sub(reworded, message)
