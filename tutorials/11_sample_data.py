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
    evoked.pick("meg").filter(None, 45)
    window = {"tmin": 0.05, "tmax": 0.15}  # the rest of the epoch shows the noise
    forward = mne.read_forward_solution(folder / "sample_audvis-meg-eeg-oct-6-fwd.fif")
    fit = mbi.make_snc(evoked, forward, **window)
    print(fit)
    fit.plot(evoked)

    noise_cov = mne.read_cov(folder / "sample_audvis-cov.fif")
    fits = {"SNC": fit, "MEM": mbi.make_mem(evoked, forward, noise_cov, **window)}
    estimates = {name: each.apply(evoked).crop(**window) for name, each in fits.items()}
    mbi.viz.plot_cortex(estimates, root / "subjects", radius=5)
else:
    print("The sample data set is not present.")
