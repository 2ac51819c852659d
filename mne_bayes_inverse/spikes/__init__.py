"""Interictal spikes: found segment by segment, grouped by NMF, and told from artifacts."""
