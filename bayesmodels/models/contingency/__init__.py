"""The test of a contingency table."""
