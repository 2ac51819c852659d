"""A paragraph on how sources were estimated, for the methods section of a paper."""

import mne

from .. import __version__
from ..inverse import Fit

GHOSH = (
    "Ghosh et al. (2025). Structured noise champagne: an empirical Bayesian algorithm for "
    "electromagnetic brain imaging with structured noise."
)
WIPF = (
    "Wipf et al. (2010). Robust Bayesian estimation of the location, orientation, and time course "
    "of multiple correlated neural sources using MEG. NeuroImage 49, 641-655."
)
CAI = (
    "Cai et al. (2021). Robust estimation of noise for electromagnetic brain imaging with the "
    "Champagne algorithm. NeuroImage 225, 117411."
)
LAPALME = (
    "Lapalme et al. (2006). Data-driven parceling and entropic inference in MEG. NeuroImage 30, "
    "160-171."
)
SATO = (
    "Sato et al. (2004). Hierarchical Bayesian estimation for MEG inverse problem. NeuroImage 23, "
    "806-826."
)
GRAMFORT = (
    "Gramfort et al. (2013). MEG and EEG data analysis with MNE-Python. Frontiers in Neuroscience "
    "7, 267."
)
METHODS = {
    "snc": ("structured noise Champagne, a sparse Bayesian method", [WIPF, GHOSH]),
    "snc_scan": (
        "filters of unit noise gain from the model of structured noise Champagne",
        [GHOSH],
    ),
    "nlc": ("noise-learning Champagne, a sparse Bayesian method", [WIPF, CAI]),
    "champagne": ("Champagne, a sparse Bayesian method", [WIPF]),
    "mem": ("maximum entropy on the mean", [LAPALME]),
    "hierarchical_bayes": ("hierarchical Bayesian estimation", [SATO]),
}


def head_in_words(fit: Fit, is_ours: bool) -> str:
    """Which head model was used. `is_ours` says that the command made it."""
    if is_ours:
        return "a three-layer boundary element model of the fsaverage template"
    return "a given forward model of " + (
        "a template" if fit.sources.is_template else "the person's head"
    )


def methods_text(method: str, fit: Fit, head: str, data: str, has_cov: bool) -> str:
    """The paragraph, and a line for each reference."""
    name, references = METHODS[method]
    cited = "; ".join(each.partition(")")[0].replace(" (", ", ") for each in references)
    noise = (
        "A noise covariance was given." if has_cov else "The noise was learned from the same data."
    )
    paragraph = (
        f"Sources were estimated from {data}, on {len(fit.ch_names)} channels, with {name} "
        f"({cited}), as implemented in mne-bayes-inverse {__version__} for MNE-Python "
        f"{mne.__version__} (Gramfort et al., 2013). The lead field came from {head}, with "
        f"{len(fit.sources.positions):,} {fit.sources.kind} sources. {noise} Each source's radius "
        "holds 95% of the posterior probability of its location."
    )
    return "\n".join([paragraph, *references, GRAMFORT])
