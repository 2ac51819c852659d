"""Ordering and shrinking the components of any ICA."""

from typing import Any

import mne
import numpy as np
from scipy.special import expit

from .._data.channels import covariance_matrix
from .._data.intake import as_recording
from .._data.reading import good_segments, mapped_copy, trials
from .._data.recording import Recording, n_averaged, time_window
from .._data.subspace import ICA, check_ica
from .._utils.checks import check_type
from .._utils.docstrings import documented
from .._utils.log import listing
from .._utils.types import Array, Verbose
from ._ica import filters, patterns, pick_components

MOST_SAMPLES = 100_000  # that a component's prior is fitted to


def order_by_kurtosis(ica: ICA, inst: Recording) -> ICA:
    """Put the least Gaussian components first, such as blinks, heartbeats and spikes.

    Rhythms are nearly Gaussian, so the last components need not be noise.

    Parameters
    ----------
    ica : ICA
        Any fitted ICA.
    inst : Evoked | Epochs | Raw
        The data on which the excess kurtosis is measured, without their ``BAD`` spans.

    Returns
    -------
    ica : ICA
        A copy, in falling order of the kurtosis' magnitude. ``exclude`` and ``labels_`` follow.
    """
    from scipy.stats import kurtosis

    check_ica(ica)
    sources = _sources(ica, inst, filters(ica))
    order = np.argsort(-np.abs([kurtosis(row) for row in sources]), kind="stable")
    ordered = ica.copy()
    place = np.argsort(order).tolist()
    ordered.unmixing_matrix_ = ica.unmixing_matrix_[order]
    ordered.mixing_matrix_ = ica.mixing_matrix_[:, order]
    ordered.exclude = [place[index] for index in ica.exclude]
    ordered.labels_ = {name: [place[i] for i in indices] for name, indices in ica.labels_.items()}
    return ordered


@documented
def shrink_components(
    ica: ICA,
    inst: Recording,
    components: Any,
    *,
    noise_cov: mne.Covariance | None = None,
    baseline: tuple[float | None, float | None] | None = None,
    verbose: Verbose = None,
) -> Recording:
    """Take the noise out of transient components, and project back to the sensors.

    Each is modelled as silent or Gaussian at each sample, in Gaussian noise, and is replaced by its
    posterior mean. A steady component, such as a rhythm, cannot be told from its noise.

    Parameters
    ----------
    ica : ICA
        Any fitted ICA. The components in its ``exclude`` are removed, as by ``ica.apply``.
    inst : Evoked | Epochs | Raw
        The data.
    components : int | list of int
        The components to shrink. The others stay as they are.
    noise_cov : Covariance | None
        The noise of a single trial, which gives each component's noise level.
    baseline : tuple of (float | None) | None
        Or the window in s that holds only noise. Without either, the level is fitted too.
    {verbose}

    Returns
    -------
    inst : Evoked | Epochs | Raw
        A cleaned copy.
    """
    inst = as_recording(inst)
    chosen = np.setdiff1d(pick_components(ica, components), ica.exclude)
    if noise_cov is not None and baseline is not None:
        raise ValueError("Pass either noise_cov or baseline, not both.")
    with mne.use_log_level(verbose):
        unmixing = filters(ica)[chosen]
        sources = _sources(ica, inst, unmixing)
        noise = _noise_variances(ica, inst, unmixing, noise_cov, baseline)
        stride = -(-sources.shape[1] // MOST_SAMPLES)
        centres = np.median(sources, axis=1, keepdims=True)
        prior = _fit_prior(sources[:, ::stride] - centres, noise)
        fields = patterns(ica)[:, chosen]

        def shrink(data: Array) -> Array:
            values = unmixing @ data - centres
            gain = _activity(values, *prior) * (1 - prior[1] / prior[2])
            return data - fields @ (values * (1 - gain))

        return ica.apply(mapped_copy(inst, ica.ch_names, shrink))


def _sources(ica: ICA, inst: Recording, unmixing: Array) -> Array:
    inst = as_recording(inst)
    _require(ica, inst.ch_names, "data lack")
    return np.hstack([unmixing @ segment for segment in good_segments(inst, ica.ch_names)])


def _require(ica: ICA, names: list[str], owner: str) -> None:
    if missing := [name for name in ica.ch_names if name not in names]:
        raise ValueError(f"The {owner} channels of the ICA: {listing(missing)}.")


def _noise_variances(
    ica: ICA, inst: Recording, unmixing: Array, noise_cov: Any, baseline: Any
) -> Array | None:
    if noise_cov is not None:
        check_type("noise_cov", noise_cov, mne.Covariance, "a Covariance")
        _require(ica, noise_cov.ch_names, "covariance lacks")
        cov = covariance_matrix(noise_cov, ica.ch_names)
        return np.vecdot(unmixing @ cov, unmixing)[:, None] / n_averaged(inst)
    if baseline is None:
        return None
    quiet = trials(
        inst, ica.ch_names, time_window(inst, *baseline), skip_bad_spans=True, keep_offsets=True
    )
    values = np.hstack([unmixing @ block for trial in quiet for block in trial])
    if values.shape[1] < 2:
        raise ValueError("The baseline must hold two or more good samples.")
    return values.var(axis=1, keepdims=True)


def _activity(values: Array, share: Array, quiet: Array, loud: Array) -> Array:
    """The probability that each sample is active, given that share and the two variances."""
    odds = np.log(share / (1 - share)) + np.log(quiet / loud) / 2
    return expit(odds + values**2 * (1 / quiet - 1 / loud) / 2)


def _fit_prior(values: Array, noise: Array | None) -> tuple[Array, Array, Array]:
    """The share of active samples and the variances of both kinds, by expectation maximisation."""
    power = values**2
    total = power.mean(axis=1, keepdims=True).clip(1e-30)
    quiet = (total / 2 if noise is None else noise).clip(1e-9 * total)
    share = np.full_like(total, 0.1)
    loud = quiet + 5 * total
    for _ in range(100):
        active = _activity(values, share, quiet, loud)
        share = active.mean(axis=1, keepdims=True).clip(1e-6, 1 - 1e-6)
        active_power = np.mean(active * power, axis=1, keepdims=True)
        if noise is None:
            quiet = ((total - active_power) / (1 - share)).clip(1e-9 * total)
        loud = np.maximum(active_power / share, quiet)
    return share, quiet, loud
