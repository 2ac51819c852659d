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

__version__ = "0.1.0"

__all__ = [
    "ChampagneFit",
    "apply_champagne",
    "apply_nlc",
    "apply_snc",
    "compute_vbfa_covariance",
    "make_champagne",
    "make_nlc",
    "make_snc",
    "read_fit",
    "simulation",
    "solvers",
    "viz",
]

_register(apply_snc, apply_nlc, apply_champagne, make_snc, make_nlc, make_champagne)
