"""The peers, each at one fixed setting, and a timer."""

import time
import warnings
from pathlib import Path

import mne
import numpy as np

from mne_bayes_inverse._data import gain, mesh

mne.set_log_level("error")
warnings.simplefilter("ignore")


def gamma_map(evoked, forward, noise_cov):
    """MNE's Champagne. After whitening the noise has variance 1, which is its alpha."""
    return mne.inverse_sparse.gamma_map(evoked, forward, noise_cov, alpha=1.0)


def plain_mixed_norm(evoked, forward, noise_cov):
    """At its defaults, where SURE chooses alpha."""
    return mne.inverse_sparse.mixed_norm(evoked, forward, noise_cov)


def mixed_norm(evoked, forward, noise_cov):
    """With a fixed alpha and five reweightings, which is faster and more focal."""
    return mne.inverse_sparse.mixed_norm(evoked, forward, noise_cov, alpha=40, n_mxne_iter=5)


def eloreta(evoked, forward, noise_cov):
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise_cov)
    return mne.minimum_norm.apply_inverse(evoked, inverse, method="eLORETA")


def sloreta(evoked, forward, noise_cov):
    inverse = mne.minimum_norm.make_inverse_operator(evoked.info, forward, noise_cov)
    return mne.minimum_norm.apply_inverse(evoked, inverse, method="sLORETA")


def lcmv(evoked, forward, noise_cov):
    data = evoked.data
    cov = mne.Covariance(
        data @ data.T / data.shape[1], evoked.ch_names, [], evoked.info["projs"], 1
    )
    options = {"pick_ori": "max-power", "rank": "info", "reduce_rank": "meg" in evoked}
    filters = mne.beamformer.make_lcmv(evoked.info, forward, cov, 0.05, noise_cov, **options)
    return mne.beamformer.apply_lcmv(evoked, filters)


def dics(epochs, forward, fmin, fmax):
    csd = mne.time_frequency.csd_fourier(epochs, fmin, fmax).mean()
    filters = mne.beamformer.make_dics(
        epochs.info, forward, csd, pick_ori="max-power", reduce_rank=True
    )
    return mne.beamformer.apply_dics_csd(csd, filters)


def dspm(inst, forward, noise_cov, **options):
    inverse = mne.minimum_norm.make_inverse_operator(inst.info, forward, noise_cov)
    if isinstance(inst, mne.Evoked):
        return mne.minimum_norm.apply_inverse(inst, inverse)
    if isinstance(inst, mne.BaseEpochs):
        return mne.minimum_norm.apply_inverse_epochs(inst, inverse, 1 / 9, **options)
    return mne.minimum_norm.apply_inverse_raw(inst, inverse, 1 / 9, **options)


def peak_mb():
    """The most memory that this process has held, on Linux."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1e3


def first_fit(call):
    """The call, made to prepare its forward model anew."""

    def anew():
        gain._LAST.forget()
        mesh._LAST.forget()
        return call()

    return anew


def seconds(call, repeats=3, warm=True):
    """The median wall time of a call, after one that warms it up."""
    if warm:
        call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return float(np.median(times))
