"""The solvers on plain arrays, for any lead field. Nothing here knows of MNE."""

from ._champagne import champagne, nlc, snc
from ._hierarchical import HierarchicalSolution, hierarchical_bayes
from ._law import Law, Posterior
from ._mem import mem
from ._moments import Moments
from ._nmf import Consensus, Factorization, nmf
from ._problem import Solution
from ._separation import joint_diagonalize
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
