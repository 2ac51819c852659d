"""Separation beside MNE's Picard, and dipoles for maps beside `mne.fit_dipole`.

It needs python-picard.
"""

import mne
import numpy as np
from _common import seconds
from scipy.signal import lfilter

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head


def separation(n_channels, n_times):
    """Mixed rhythms that are driven by Laplacian noise, so that every method can separate them."""
    rng = np.random.default_rng(100)
    sources = [
        lfilter([1], [1, -1.6 * np.cos(angle), 0.64], rng.laplace(size=n_times))
        for angle in np.linspace(0.1, 2, n_channels)
    ]
    data = rng.standard_normal((n_channels, n_channels)) @ sources
    raw = mne.io.RawArray(data, mne.create_info(n_channels, 250, "eeg"))
    peer = seconds(lambda: mne.preprocessing.ICA(method="picard", rng=0).fit(raw), 1)
    for fit in (mbi.fit_sobi, mbi.fit_seons, mbi.fit_jade):
        ours = seconds(lambda f=fit: f(raw), 1)
        print(
            f"{fit.__name__:10}{n_channels:4} x {n_times} {ours:6.2f} s  Picard {peer / ours:5.1f}x"
        )


def dipoles(sensors, count):
    """Sixty maps from the finest grid with 10% noise, localised on 8,196 locations."""
    head, fine = template_head(sensors), template_head(sensors, spacing="all")
    options = {"n_sources": count, "correlation": 1, "snr_db": 100, "n_times": 4}
    sims = [simulate_evoked(fine.info, fine.forward, rng=100 + i, **options) for i in range(60)]
    info, rng = sims[0].evoked.info, np.random.default_rng(0)
    maps = np.array([sim.evoked.data[:, 0] for sim in sims]).T
    noise = maps.std(axis=1, keepdims=True) * rng.standard_normal((len(maps), 1000))
    ica = mne.io.RawArray(noise, info).fit_sobi(60, max_iter=1)
    scaled = maps / ica.pre_whitener_
    scaled += 0.1 * scaled.std(axis=0) * rng.standard_normal(maps.shape)
    ica.pca_components_, ica.mixing_matrix_ = scaled.T, np.eye(60)
    found = mbi.localize_components(ica, head.forward)
    errors = [sim.errors(each.pos) for sim, each in zip(sims, found, strict=True)]
    right = np.mean([len(each) == count for each in found])
    ours = seconds(lambda: mbi.localize_components(ica, head.forward))
    three = mne.EvokedArray(maps[:, :3], info)
    if sensors == "eeg":
        three.set_eeg_reference(projection=True)
    peer = seconds(
        lambda: mne.fit_dipole(three, mne.make_ad_hoc_cov(info), head.bem, head.trans), 1
    )
    print(
        f"{sensors:9}{count} dipole(s): median {1e3 * np.median(errors):.1f} mm, right number "
        f"{right:.0%}, {ours:.2f} s; fit_dipole on three maps {peer / ours:.1f}x"
    )


if __name__ == "__main__":
    for size in ((32, 30_000), (64, 150_000)):
        separation(*size)
    for sensors in ("neuromag", "eeg"):
        for count in (1, 2):
            dipoles(sensors, count)
