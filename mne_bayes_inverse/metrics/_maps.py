"""The agreement of an estimate with a reference, as Yoshioka et al. (2008) measure it."""

import numpy as np
from numpy.typing import ArrayLike

from .._data.estimate import Estimate, magnitudes
from .._utils.docstrings import documented
from .._utils.types import Array

ACTIVE = 0.1  # of a map's peak


@documented
def correlation(stc: Estimate, reference: Estimate) -> float:
    """Correlate the mean size of the currents with a map, without centring either.

    Parameters
    ----------
    stc : SourceEstimate
        The estimate, cropped to the time of interest.
    reference : SourceEstimate
        A map on the same sources, such as that of :func:`~mne_bayes_inverse.fmri_prior`.

    Returns
    -------
    correlation : float
        From 0 to 1.

    References
    ----------
    {yoshioka}
    """
    ours, theirs = _maps(stc, reference)
    return float(ours @ theirs / (np.linalg.norm(ours) or 1) / np.linalg.norm(theirs))


@documented
def hamming(stc: Estimate, reference: Estimate) -> float:
    """Compute the share of a map's silent sources that the estimate leaves silent too.

    A source is silent up to a tenth of the peak.

    Parameters
    ----------
    stc : SourceEstimate
        The estimate, cropped to the time of interest.
    reference : SourceEstimate
        A map on the same sources.

    Returns
    -------
    hamming : float
        From 0 to 1, which means no false activity.

    References
    ----------
    {yoshioka}
    """
    ours, theirs = (each > ACTIVE * each.max() for each in _maps(stc, reference))
    return float(1 - np.sum(ours & ~theirs) / max(np.sum(~theirs), 1))


@documented
def cgof(course: ArrayLike, reference: ArrayLike) -> float:
    """Compute the goodness of fit in current space (CGoF) of a time course to another.

    Parameters
    ----------
    course, reference : array-like, shape (n_times,)
        Currents over the time of interest, such as :attr:`ROI.course`.

    Returns
    -------
    cgof : float
        The percentage of the reference's power that the course reproduces; at most 100.

    References
    ----------
    {yoshioka}
    """
    ours, theirs = np.asarray(course, float), np.asarray(reference, float)
    if ours.shape != theirs.shape or not theirs.any():
        raise ValueError(
            "The reference must not be all zeros, and must have the shape of the course; "
            f"got {theirs.shape} and {ours.shape}."
        )
    return float(100 * (1 - np.sum((ours - theirs) ** 2) / np.sum(theirs**2)))


def _maps(stc: Estimate, reference: Estimate) -> tuple[Array, Array]:
    ours, theirs = magnitudes("stc", stc), magnitudes("reference", reference)
    if not np.array_equal(np.concatenate(stc.vertices), np.concatenate(reference.vertices)):
        raise ValueError("The estimate and the reference must have the same vertices.")
    if not theirs.any():
        raise ValueError("The reference is all zeros.")
    return ours.mean(axis=1), theirs.mean(axis=1)
