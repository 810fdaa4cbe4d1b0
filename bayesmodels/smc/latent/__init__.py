"""Latent variables: how they fall into groups, their modes, and the integral over them."""
