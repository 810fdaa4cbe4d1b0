"""The proposal density, from which the replicates start: its forms, and how it is fitted."""
