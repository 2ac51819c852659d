"""
Resting connectivity
====================

Give every region a signed time course, and hand those to mne-connectivity.
"""

# %%
# A minute of EEG has a source in each of twelve regions. Two share an alpha rhythm, with a lag.

import matplotlib.pyplot as plt
import mne
import numpy as np
from mne_connectivity import spectral_connectivity_epochs

import mne_bayes_inverse as mbi

mne.set_log_level("warning")
head = mbi.simulation.template_head("eeg", spacing="oct5")
forward, src, rng = head.forward, head.forward["src"], np.random.default_rng(0)
labels = mne.random_parcellation(head.subject, 12, "both", head.subjects_dir, rng=0)
currents = rng.normal(size=(12, 6000))
alpha = 4 * mne.filter.filter_data(rng.normal(size=6000), 100, 9, 11)
currents[[1, 9]] += [alpha, np.roll(alpha, 2)]
truth = mne.simulation.simulate_sparse_stc(src, 12, np.arange(6000) / 100, labels=labels, rng=0)
truth.data = 20e-9 * currents
info = head.info.copy()
raw = mne.apply_forward_raw(
    forward, truth, mne.io.RawArray(np.zeros((70, 10)), info).resample(100).info
)
raw[:] = raw.get_data() + 0.1 * raw.get_data().std() * rng.normal(size=(70, 6000))

# %%
# One scan gives the regions' spectra and their time courses. Neither holds all locations in memory.

scan = mbi.make_snc_scan(raw, forward)
spectrum = scan.compute_label_psd(raw, labels, src, fmin=1, fmax=40, n_fft=200)
epochs = mne.make_fixed_length_epochs(raw, 2.0)
courses = scan.extract_label_time_course(epochs, labels, src)

# %%
# The weighted phase lag index ignores what merely leaks from one region into another.

wpli = spectral_connectivity_epochs(
    courses, method="wpli", sfreq=100, fmin=9, fmax=11, faverage=True
).get_data("dense")[..., 0]

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
left.semilogy(spectrum.freqs, spectrum.get_data("all").T, linewidth=1)
left.set(title="Spectra of the regions", xlabel="Frequency (Hz)", ylabel="Noise power per Hz")
fig.colorbar(right.imshow(wpli + wpli.T, vmin=0, vmax=1), label="wPLI, 9 to 11 Hz")
right.set(title="Connectivity", xlabel="Region", ylabel="Region")
