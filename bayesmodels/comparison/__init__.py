"""The result that users hold."""

from bayesmodels.comparison.front import Comparison

__all__ = ["Comparison"]
