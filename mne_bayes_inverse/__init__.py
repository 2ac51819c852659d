"""Fast Bayesian MEG and EEG source imaging for MNE-Python, with nothing to tune."""

from . import metrics, simulation, solvers, viz
from ._data.intracranial import intracranial_forward
from ._io import read_fit
from ._methods import register as _register
from ._template.atlas import morph_to_fsaverage, template_labels
from ._template.electrodes import template_forward
from .inverse import (
    ChampagneFit,
    HierarchicalFit,
    MEMFit,
    ScanFit,
    apply_champagne,
    apply_hierarchical_bayes,
    apply_mem,
    apply_nlc,
    apply_snc,
    apply_snc_scan,
    compute_band_power,
    compute_msp,
    compute_vbfa_covariance,
    fmri_prior,
    grow_parcels,
    make_champagne,
    make_hierarchical_bayes,
    make_mem,
    make_nlc,
    make_snc,
    make_snc_scan,
)
from .separation import (
    fit_jade,
    fit_seons,
    fit_sobi,
    fmri_ica,
    localize_components,
    order_by_kurtosis,
    shrink_components,
)
from .spikes import Component, Spikes, SpikeSource, bipolar_pairs, detect_spikes, mark_spikes

__version__ = "0.2.0"

__all__ = [
    "ChampagneFit",
    "Component",
    "HierarchicalFit",
    "MEMFit",
    "ScanFit",
    "SpikeSource",
    "Spikes",
    "apply_champagne",
    "apply_hierarchical_bayes",
    "apply_mem",
    "apply_nlc",
    "apply_snc",
    "apply_snc_scan",
    "compute_band_power",
    "bipolar_pairs",
    "compute_msp",
    "compute_vbfa_covariance",
    "detect_spikes",
    "fit_jade",
    "fit_seons",
    "fit_sobi",
    "fmri_ica",
    "fmri_prior",
    "grow_parcels",
    "intracranial_forward",
    "localize_components",
    "make_champagne",
    "make_hierarchical_bayes",
    "make_mem",
    "make_nlc",
    "make_snc",
    "make_snc_scan",
    "mark_spikes",
    "metrics",
    "morph_to_fsaverage",
    "order_by_kurtosis",
    "read_fit",
    "shrink_components",
    "simulation",
    "solvers",
    "template_forward",
    "template_labels",
    "viz",
]

_register(apply_snc, apply_nlc, apply_champagne, apply_mem, apply_hierarchical_bayes)
_register(make_snc, make_nlc, make_champagne, make_mem, make_hierarchical_bayes)
_register(apply_snc_scan, make_snc_scan)
_register(
    compute_band_power, detect_spikes, mark_spikes, fit_sobi, fit_seons, fit_jade, evoked=False
)
