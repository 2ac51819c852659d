"""The solvers on plain arrays, for any lead field. Nothing here knows of MNE."""

from ._bss import joint_diagonalize
from ._champagne.solve import champagne, nlc, snc
from ._common.moments import Moments
from ._common.problem import Solution
from ._hierarchical.solve import HierarchicalSolution, hierarchical_bayes
from ._mem.reference_law import Law, Posterior
from ._mem.solve import mem
from ._nmf import Consensus, Factorization, nmf
from ._vbfa import FactorAnalysis, vbfa

__all__ = [
    "Consensus",
    "FactorAnalysis",
    "Factorization",
    "HierarchicalSolution",
    "Law",
    "Moments",
    "Posterior",
    "Solution",
    "champagne",
    "hierarchical_bayes",
    "joint_diagonalize",
    "mem",
    "nlc",
    "nmf",
    "snc",
    "vbfa",
]
