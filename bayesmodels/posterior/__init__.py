"""Posterior draws as ArviZ takes them, and checks of those draws."""
