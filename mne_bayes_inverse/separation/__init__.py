"""Blind source separation as MNE ICA objects, and the places of any ICA's components."""
