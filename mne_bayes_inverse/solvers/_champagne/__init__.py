"""Sparse Bayesian learning: Champagne, NLC and SNC."""
