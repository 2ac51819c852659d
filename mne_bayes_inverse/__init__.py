"""Fast Bayesian MEG and EEG source imaging for MNE-Python, with nothing to tune."""

from . import metrics, simulation, solvers, viz
from ._io import read_fit
from ._methods import register as _register
from ._template.electrodes import template_forward
from .inverse._champagne.covariance import compute_vbfa_covariance
from .inverse._champagne.fit import ChampagneFit
from .inverse._champagne.make import (
    apply_champagne,
    apply_nlc,
    apply_snc,
    make_champagne,
    make_nlc,
    make_snc,
)
from .inverse._hierarchical.fit import HierarchicalFit
from .inverse._hierarchical.fmri import fmri_prior
from .inverse._hierarchical.make import apply_hierarchical_bayes, make_hierarchical_bayes
from .inverse._mem.fit import MEMFit
from .inverse._mem.make import apply_mem, make_mem
from .inverse._mem.parcels import compute_msp, grow_parcels
from .separation._clean import order_by_kurtosis, shrink_components
from .separation._fit import fit_jade, fit_seons, fit_sobi
from .separation._fmri import fmri_ica
from .separation._localize import localize_components
from .spikes._detect import detect_spikes
from .spikes._matched.components import Component
from .spikes._result import Spikes
from .spikes._signal.montage import bipolar_pairs

__version__ = "0.1.0"

__all__ = [
    "ChampagneFit",
    "Component",
    "HierarchicalFit",
    "MEMFit",
    "Spikes",
    "apply_champagne",
    "apply_hierarchical_bayes",
    "apply_mem",
    "apply_nlc",
    "apply_snc",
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
    "localize_components",
    "make_champagne",
    "make_hierarchical_bayes",
    "make_mem",
    "make_nlc",
    "make_snc",
    "metrics",
    "order_by_kurtosis",
    "read_fit",
    "shrink_components",
    "simulation",
    "solvers",
    "template_forward",
    "viz",
]

_register(apply_snc, apply_nlc, apply_champagne, apply_mem, apply_hierarchical_bayes)
_register(make_snc, make_nlc, make_champagne, make_mem, make_hierarchical_bayes)
_register(detect_spikes, fit_sobi, fit_seons, fit_jade, evoked=False)
