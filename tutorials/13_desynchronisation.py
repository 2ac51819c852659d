"""
Event-related desynchronisation
===============================

Find where a rhythm weakens after an event, and when.
"""

# %%
# In 40 trials of EEG, a beta rhythm near the left hand area loses half its amplitude for 0.6 s.

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_bayes_inverse as mbi

mne.set_log_level("warning")
head = mbi.simulation.template_head("eeg", spacing="oct5")
forward, rng = head.forward, np.random.default_rng(0)
fields = mne.convert_forward_solution(forward, force_fixed=True)["sol"]["data"]
source = np.linalg.norm(forward["source_rr"] - [-0.04, 0.015, 0.1], axis=1).argmin()
info = mne.create_info(head.info.ch_names, 100.0, "eeg")
times = np.arange(-120, 150) / 100
rhythm = np.sin(2 * np.pi * (rng.uniform(17, 23, (40, 1, 1)) * times + rng.random((40, 1, 1))))
rhythm *= np.where((times > 0) & (times < 0.6), 20e-9, 40e-9)
background = 1e-9 * fields[:, ::8] @ rng.normal(size=(40, len(fields.T[::8]), len(times)))
background += 0.3 * background.std() * rng.normal(size=background.shape)
epochs = mne.EpochsArray(fields[:, [source]] * rhythm + background, info, tmin=times[0])

# %%
# The change is relative to the baseline, and one filter serves both windows. A quarter of the power
# is left, so the truth is -0.75.

baseline = (-1.1, -0.5)
change = mbi.compute_band_power(epochs, forward, 15, 25, tmin=0, tmax=0.6, baseline=baseline)
fig = mbi.viz.plot_cortex({"15 to 25 Hz": change}, head.subjects_dir, label="Relative change")

# %%
# Several bands and windows give a time-frequency picture of every location.

lows, starts = np.arange(5, 40, 5), np.arange(-0.8, 1.1, 0.1)
stcs = mbi.compute_band_power(
    epochs, forward, lows, lows + 5, tmin=starts, tmax=starts + 0.3, baseline=baseline
)
picture = [stc.data[change.data.argmin()] for stc in stcs]
fig, axes = plt.subplots(figsize=(7, 3), layout="constrained")
image = axes.pcolormesh(stcs[0].times, lows + 2.5, picture, cmap="RdBu_r", vmin=-1, vmax=1)
axes.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
fig.colorbar(image, label="Relative change")
