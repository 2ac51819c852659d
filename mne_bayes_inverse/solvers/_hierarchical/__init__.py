"""Hierarchical Bayes with a prior map."""
