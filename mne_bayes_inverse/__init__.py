"""Fast Bayesian MEG and EEG source imaging for MNE-Python, with nothing to tune."""

from . import simulation, solvers, viz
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
from .inverse._mem import apply_mem, make_mem
from .inverse._mem_fit import MEMFit
from .inverse._parcels import compute_msp, grow_parcels

__version__ = "0.1.0"

__all__ = [
    "ChampagneFit",
    "MEMFit",
    "apply_champagne",
    "apply_mem",
    "apply_nlc",
    "apply_snc",
    "compute_msp",
    "compute_vbfa_covariance",
    "grow_parcels",
    "make_champagne",
    "make_mem",
    "make_nlc",
    "make_snc",
    "read_fit",
    "simulation",
    "solvers",
    "viz",
]

_register(apply_snc, apply_nlc, apply_champagne, apply_mem)
_register(make_snc, make_nlc, make_champagne, make_mem)
