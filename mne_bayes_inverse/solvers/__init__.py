"""The solvers on plain arrays, for any lead field. Nothing here knows of MNE.

The names in ``__all__`` are public. The others are for the layers above.
"""

from .._core.champagne import whitener_of as whitener_of
from ._bss import block_covariances as block_covariances
from ._bss import cumulant_matrices as cumulant_matrices
from ._bss import joint_diagonalize
from ._bss import lagged_covariances as lagged_covariances
from ._bss import robust_whitener as robust_whitener
from ._champagne.scan import Scan
from ._champagne.solve import NoiseUpdate as NoiseUpdate
from ._champagne.solve import champagne, nlc, snc, snc_scan
from ._common.average import Average
from ._common.average import Trials as Trials
from ._common.average import moments_of as moments_of
from ._common.geometry import FWHM as FWHM
from ._common.geometry import WIDEST as WIDEST
from ._common.geometry import Geometry as Geometry
from ._common.lead_field import LeadField as LeadField
from ._common.moments import Moments
from ._common.moments import pivoted_root as pivoted_root
from ._common.problem import ALPHA as ALPHA
from ._common.problem import Solution
from ._common.smoothing import Smoother as Smoother
from ._dipoles import DipoleFit as DipoleFit
from ._dipoles import fit_dipoles as fit_dipoles
from ._hierarchical.solve import Confidence as Confidence
from ._hierarchical.solve import HierarchicalSolution, hierarchical_bayes
from ._hierarchical.solve import Preset as Preset
from ._hierarchical.solve import check_controls as check_controls
from ._location import LEAKED as LEAKED
from ._location import location_posterior as location_posterior
from ._mem.msp import grow_parcels as grow_parcels
from ._mem.msp import msp as msp
from ._mem.reference_law import Law, Posterior
from ._mem.reference_law import Schedule as Schedule
from ._mem.signal_subspace import signal_components as signal_components
from ._mem.solve import Method as Method
from ._mem.solve import choose_method as choose_method
from ._mem.solve import mem
from ._mem.wavelets import Band as Band
from ._mem.wavelets import choose_bands as choose_bands
from ._nmf import Consensus, Factorization, nmf
from ._nmf import activate as activate
from ._nmf import check_nmf as check_nmf
from ._nmf import unit as unit
from ._vbfa import FactorAnalysis, vbfa
from ._whitening import whiten as whiten

__all__ = [
    "Average",
    "Consensus",
    "FactorAnalysis",
    "Factorization",
    "HierarchicalSolution",
    "Law",
    "Moments",
    "Posterior",
    "Scan",
    "Solution",
    "champagne",
    "hierarchical_bayes",
    "joint_diagonalize",
    "mem",
    "nlc",
    "nmf",
    "snc",
    "snc_scan",
    "vbfa",
]
