"""The tests: each holds its data, its analytic route and its PyMC translation."""
