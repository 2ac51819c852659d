"""
Single trials
=============

One fit to all trials gives an estimate of each, so that trial-to-trial changes can be followed.
"""

# %%
# In forty trials of MEG, one source fades while the other stays.

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_bayes_inverse as mbi

mne.set_log_level("warning")
head = mbi.simulation.template_head("neuromag")
options = {"n_sources": 1, "n_times": 200}
sims = [
    mbi.simulation.simulate_evoked(head.info, head.forward, snr_db=100, rng=seed, **options)
    for seed in (4, 5)
]
gains = np.array([np.linspace(2, 0.2, 40), np.ones(40)])
trials = np.einsum("se,sct->ect", gains, [sim.evoked.data for sim in sims])
epochs = mne.EpochsArray(trials, sims[0].evoked.info)
noise = sims[0].noise_cov.copy()
noise["data"] *= 1e11  # from 100 dB to -10 dB
epochs = mne.simulation.add_noise(epochs, noise, rng=0)

# %%
# SNC seeks sources in the average, and learns the noise from the trials' departures from it. Its
# filter then applies to each trial. A generator makes the estimates one at a time.

fit = epochs.make_snc(head.forward)
rows = [sim.stc.data.any(axis=1).argmax() for sim in sims]
stcs = fit.apply(epochs, pick_ori="normal", return_generator=True)
courses = 1e9 * np.array([stc.data[rows] for stc in stcs])

fig, panels = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
for source, axes in enumerate(panels[:2]):
    image = axes.imshow(courses[:, source], aspect="auto", cmap="RdBu_r", vmin=-150, vmax=150)
    axes.set(title=f"Source {source + 1}", xlabel="Time (ms)", ylabel="Trial")
fig.colorbar(image, label="nAm")
panels[2].plot(np.sqrt(np.mean(courses**2, axis=2)), "o", label=["Source 1", "Source 2"])
panels[2].plot(30 * gains.T, "k", linewidth=1)
panels[2].set(title="Estimated and true size", xlabel="Trial", ylabel="RMS current (nAm)")
panels[2].legend()

fig = mbi.viz.plot_cortex({"All trials": fit.rms(epochs)}, head.subjects_dir)
