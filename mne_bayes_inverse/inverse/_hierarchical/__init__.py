"""Hierarchical Bayes and fMRI priors on MNE's objects."""
