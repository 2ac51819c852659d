"""Interictal spikes: found page by page, grouped by NMF, and told from artifacts."""
