"""The evidence, maxima and draws of linear and generalised linear mixed models, on plain arrays.

Unless it is said otherwise, an array's last axis runs over draws.
"""
