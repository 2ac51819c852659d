"""Fast Bayesian MEG and EEG source imaging for MNE-Python, with nothing to tune."""

from . import metrics, simulation, solvers, viz
from ._methods import register as _register
from .inverse._champagne import (
    apply_champagne,
    apply_nlc,
    apply_snc,
    make_champagne,
    make_nlc,
    make_snc,
)
from .inverse._champagne_fit import ChampagneFit
from .inverse._covariance import compute_vbfa_covariance
from .inverse._fit import read_fit
from .inverse._fmri import fmri_prior
from .inverse._hierarchical import apply_hierarchical_bayes, make_hierarchical_bayes
from .inverse._hierarchical_fit import HierarchicalFit
from .inverse._mem import apply_mem, make_mem
from .inverse._mem_fit import MEMFit
from .inverse._parcels import compute_msp, grow_parcels
from .separation._clean import order_by_kurtosis, shrink_components
from .separation._fit import fit_jade, fit_seons, fit_sobi
from .separation._fmri import fmri_ica
from .separation._localize import localize_components
from .simulation._electrodes import template_forward
from .spikes._components import Component
from .spikes._detect import detect_spikes
from .spikes._montage import bipolar_pairs
from .spikes._result import Spikes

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
