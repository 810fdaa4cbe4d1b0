"""The t-test."""
