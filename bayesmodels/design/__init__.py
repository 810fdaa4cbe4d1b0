"""Formulas, and the predictors, model spaces and matrices of linear models."""
