"""The test of variances."""
