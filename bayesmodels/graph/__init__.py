"""The adapter to PyMC: what the parts of a model mean, and their values at many points at once."""
