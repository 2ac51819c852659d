"""The MNE layer of source imaging: one front end, one fit and one estimate for all solvers."""

from ._champagne.covariance import compute_vbfa_covariance
from ._champagne.fit import ChampagneFit
from ._champagne.make import (
    apply_champagne,
    apply_nlc,
    apply_snc,
    make_champagne,
    make_nlc,
    make_snc,
)
from ._fit import Fit
from ._hierarchical.fit import HierarchicalFit
from ._hierarchical.fmri import fmri_prior, load_volume
from ._hierarchical.make import apply_hierarchical_bayes, make_hierarchical_bayes
from ._mem.fit import MEMFit
from ._mem.make import apply_mem, make_mem
from ._mem.parcels import compute_msp, grow_parcels
from ._registry import MAKERS
from ._request import n_values
from ._scan.band_power import compute_band_power
from ._scan.fit import ScanFit
from ._scan.make import apply_snc_scan, make_snc_scan

__all__ = [
    "MAKERS",
    "ChampagneFit",
    "Fit",
    "HierarchicalFit",
    "MEMFit",
    "ScanFit",
    "apply_champagne",
    "apply_hierarchical_bayes",
    "apply_mem",
    "apply_nlc",
    "apply_snc",
    "apply_snc_scan",
    "compute_band_power",
    "compute_msp",
    "compute_vbfa_covariance",
    "fmri_prior",
    "grow_parcels",
    "load_volume",
    "make_champagne",
    "make_hierarchical_bayes",
    "make_mem",
    "make_nlc",
    "make_snc",
    "make_snc_scan",
    "n_values",
]
