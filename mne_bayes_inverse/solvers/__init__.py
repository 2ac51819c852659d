"""The solvers on plain arrays, for any lead field. Nothing here knows of MNE."""

from ._champagne import champagne, nlc, snc
from ._moments import Moments
from ._problem import Solution
from ._vbfa import FactorAnalysis, vbfa

__all__ = ["FactorAnalysis", "Moments", "Solution", "champagne", "nlc", "snc", "vbfa"]
