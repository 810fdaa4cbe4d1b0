"""The arguments that the library's messages mention, spelled as options."""

from collections.abc import Collection

from bayesmodels.errors import Argument

# Where an option is not simply the argument's name.
_BY_VALUE = {
    ("average", False): "--no-average",
    ("bic", False): "--no-bic",
    ("equal_var", False): "--unequal-variances",
    ("equal_var", True): "--equal-variances",
    ("method", "kendall"): "--coefficient kendall",
    ("method", "pearson"): "--coefficient pearson",
    ("models", "all"): "--effects all",
    ("paired", False): "--independent",
    ("random_slopes", False): "--no-random-slopes",
}
_BY_NAME = {
    "hypotheses": "--hypothesis",
    "random_seed": "--seed",
    "scales": "--scale",
    "standard_errors": "--se",
    "sds": "--sd",
}


def as_option(argument: Argument, options: Collection[str]) -> str:
    """The argument among a command's options, or as Python spells it if the command lacks it."""
    if argument.name == "file":
        return "a file"
    if argument.name == "hypotheses" and "--order" in options:
        return "--order, --constraint or --model"
    if option := _BY_VALUE.get((argument.name, argument.value)):
        return option
    option = _BY_NAME.get(argument.name, f"--{argument.name.replace('_', '-')}")
    if option not in options:
        return str(argument)
    return (
        option if argument.value is None or argument.value is True else f"{option} {argument.value}"
    )
