"""
Separate rhythms, and localise them
===================================

Three Gaussian rhythms and a blink, mixed into EEG. SOBI tells them apart by their spectra, which an
ICA that looks for non-Gaussian sources cannot do.
"""

import mne
import numpy as np

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head

mne.set_log_level("error")
head, rng = template_head("eeg"), np.random.default_rng(0)
sfreq, times = head.info["sfreq"], np.arange(60_000) / head.info["sfreq"]

# The last rhythm has two dipoles that move together.
sims = [
    simulate_evoked(head.info, head.forward, n_sources=count, correlation=1, snr_db=60, rng=seed)
    for seed, count in enumerate([1, 1, 2])
]
maps = [sim.evoked.data[:, sim.evoked.data.std(axis=0).argmax()] for sim in sims]
rhythms = [
    mne.filter.filter_data(rng.standard_normal(len(times)), sfreq, centre - 1, centre + 1)
    for centre in (6, 10, 20)
]
blink = np.exp(-(((times % 4.3 - 2) / 0.1) ** 2))
eyes = np.array([np.exp(ch["loc"][1] / 0.02) for ch in head.info["chs"]])
data = np.transpose(maps) @ (rhythms / np.std(rhythms, axis=1, keepdims=True))
data += 1e-4 * np.outer(eyes / eyes.max(), blink) + 1e-6 * rng.standard_normal(data.shape)
raw = mne.io.RawArray(data, head.info).set_eeg_reference()

# %%
# The result is MNE's own ICA object, so its tools work as usual.

ica = raw.fit_sobi(4)
ica.exclude = [int(np.abs(ica.find_bads_eog(raw, "Fpz")[1]).argmax())]
clean = ica.apply(raw.copy())
print(f"The blink is component {ica.exclude[0]}")

# %%
# Each of the other maps gets one dipole, or two if the evidence favours that.

brain = [index for index in range(4) if index not in ica.exclude]
dipoles = mbi.localize_components(ica, head.forward, picks=brain)
found = np.vstack([dipole.pos for dipole in dipoles])
print("Errors in mm:", np.concatenate([1e3 * sim.errors(found) for sim in sims]).round())
fig = mbi.viz.plot_component_locations(ica, dipoles, head.forward, picks=brain)

# %%
# Ordered by kurtosis, the blink comes first. A transient component like it can also be kept and
# freed of its noise, with ``mbi.shrink_components``.

print("After ordering, the blink is component", *mbi.order_by_kurtosis(ica, raw).exclude)
