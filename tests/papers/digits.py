import pytest


def printed(text):
    """Equal to a value within half a unit of its last digit."""
    return pytest.approx(float(text), abs=0.5001 * 10.0 ** -len(text.partition(".")[2]))
