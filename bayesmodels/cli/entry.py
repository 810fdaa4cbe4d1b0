"""From arguments to an exit status."""

from __future__ import annotations

import argparse
import os
import shlex
import sys
from collections.abc import Sequence

import bayesmodels
from bayesmodels import _startup
from bayesmodels.cli import terminal
from bayesmodels.cli.commands import COMMANDS
from bayesmodels.cli.parser import Parser, shielded
from bayesmodels.cli.wording import as_option
from bayesmodels.errors import EvidenceError, InputError

FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141

_EXAMPLES = """\
examples:
  bayesmodels binomial 9 12
  bayesmodels ttest sleep.csv --y extra --group group --levels 2 1 --subject ID
  bayesmodels anova toothgrowth.csv "len ~ supp * dose" --report out.html

Each command has examples of its own: bayesmodels anova --help"""


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status: 2 for bad input, and 1 for other failures."""
    args = argparse.Namespace(parser=None)
    try:
        _startup.finish()
        return _run(list(sys.argv[1:] if argv is None else argv), args)
    except (InputError, EvidenceError) as error:
        options = args.parser.options() if args.parser else []
        message = error.worded(lambda argument: as_option(argument, options))
        return _failure(message, BAD_INPUT if isinstance(error, InputError) else FAILED)
    except MemoryError:
        return _failure("There is not enough memory for this analysis.", FAILED)
    except KeyboardInterrupt:
        terminal.tell("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return PIPE_CLOSED
    except OSError as error:
        _discard_output()
        return _failure(str(error), FAILED)


def _failure(message: str, status: int) -> int:
    terminal.tell(f"error: {message}")
    return status


def _discard_output() -> None:
    """Python flushes standard output as it exits, and would complain a second time."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def _run(argv: list[str], args: argparse.Namespace) -> int:
    parser = Parser(
        prog="bayesmodels",
        description="Bayesian hypothesis tests: full Bayes factors beside BIC.",
        epilog=_EXAMPLES,
    )
    parser.add_argument(
        "--version", action="version", version=f"%(prog)s {bayesmodels.__version__}"
    )
    listing = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.register(listing)
    try:
        parser.parse_args(list(map(shielded, argv)) or ["--help"], args)
    except SystemExit:
        return 0  # --help or --version. Errors are InputErrors.
    args.command_line = shlex.join(["bayesmodels", *argv])
    args.run(args)
    return 0
