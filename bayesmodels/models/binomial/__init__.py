"""The binomial test."""
