"""Blind source separation as MNE ICA objects, and the places of any ICA's components."""

from ._clean import order_by_kurtosis, shrink_components
from ._fit import fit_jade, fit_seons, fit_sobi
from ._fmri import fmri_ica
from ._ica import patterns, pick_components
from ._localize import localize_components

__all__ = [
    "fit_jade",
    "fit_seons",
    "fit_sobi",
    "fmri_ica",
    "localize_components",
    "order_by_kurtosis",
    "patterns",
    "pick_components",
    "shrink_components",
]
