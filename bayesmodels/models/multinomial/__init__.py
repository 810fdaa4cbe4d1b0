"""The multinomial test."""
