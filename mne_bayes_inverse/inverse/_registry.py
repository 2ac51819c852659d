"""The solvers by name."""

from collections.abc import Callable

from ._champagne.make import make_champagne, make_nlc, make_snc
from ._fit import Fit
from ._hierarchical.make import make_hierarchical_bayes
from ._mem.make import make_mem
from ._scan.make import make_snc_scan

MAKERS: dict[str, Callable[..., Fit]] = {
    "snc": make_snc,
    "snc_scan": make_snc_scan,
    "nlc": make_nlc,
    "champagne": make_champagne,
    "mem": make_mem,
    "hierarchical_bayes": make_hierarchical_bayes,
}
