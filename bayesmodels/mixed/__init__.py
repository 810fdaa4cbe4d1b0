"""Generalised linear mixed models on plain arrays: evidence, draws and maximum likelihood."""
