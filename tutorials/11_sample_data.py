"""
A real auditory response
========================

This tutorial runs if MNE's sample data set is present. ``mne.datasets.sample.data_path()``
downloads it.
"""

import mne

import mne_bayes_inverse as mbi

mne.set_log_level("warning")
root = mne.datasets.sample.data_path(download=False, update_path=False)
folder = root / "MEG" / "sample"

# %%
# Take the MEG around the response at 100 ms. SNC needs no covariance. The sources should lie
# in both auditory cortices.

if (folder / "sample_audvis-ave.fif").exists():
    evoked = mne.read_evokeds(folder / "sample_audvis-ave.fif", "Left Auditory", baseline=(None, 0))
    evoked.pick("meg").filter(None, 45).crop(0.05, 0.15)
    forward = mne.read_forward_solution(folder / "sample_audvis-meg-eeg-oct-6-fwd.fif")
    fit = mbi.make_snc(evoked, forward)
    print(fit)
    fit.plot(evoked)

    noise_cov = mne.read_cov(folder / "sample_audvis-cov.fif")
    estimates = {"SNC": fit.apply(evoked), "MEM": mbi.apply_mem(evoked, forward, noise_cov)}
    mbi.viz.plot_cortex(estimates, root / "subjects", radius=5)
else:
    print("The sample data set is not present.")
