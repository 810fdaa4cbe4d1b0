"""The two ways in which a computation is refused."""


class InputError(ValueError):
    """The input cannot be analysed. The message names the cause and what would be right."""


class EvidenceError(RuntimeError):
    """A marginal likelihood could not be computed well enough to be reported."""
