"""The ``bayesmodels`` command."""

from bayesmodels.cli.entry import main

__all__ = ["main"]
