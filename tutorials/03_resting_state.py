"""
Resting state from Raw
======================

Continuous data have no baseline. Fit once, save the fit, and apply it to any data from the same
sensors.
"""

# %%
# Twenty seconds of EEG hold two sources and an artifact.

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_bayes_inverse as mbi

head = mbi.simulation.template_head("eeg", spacing="oct5")
truth = mbi.simulation.simulate_evoked(
    head.info, head.forward, n_sources=2, correlation=0, n_artifacts=1, n_times=20_000, rng=2
)
raw = mne.io.RawArray(truth.evoked.data, truth.evoked.info)

# %%
# Every solver is also a method. Raw need not be preloaded, and its ``BAD`` spans are left out.

fit = raw.make_snc(head.forward)
with tempfile.TemporaryDirectory() as folder:
    fit.save(Path(folder) / "sub-01-snc.h5")
    fit = mbi.read_fit(Path(folder) / "sub-01-snc.h5")
print(fit)

# %%
# All sources at all times would be large. Label time courses never build that array.

labels = mne.random_parcellation(head.subject, 40, "both", head.subjects_dir, rng=0)
src = head.forward["src"]
courses = fit.extract_label_time_course(raw, labels, src, pick_ori="normal")
expected = mne.extract_label_time_course(truth.stc, labels, src)

fig, rows = plt.subplots(2, sharex=True, layout="constrained")
for axes, index in zip(rows, np.argsort(-courses.std(axis=1)), strict=False):
    axes.plot(raw.times[:300], 1e9 * courses[index, :300], label="SNC")
    axes.plot(raw.times[:300], 1e9 * expected[index, :300], "k", linewidth=1, label="Truth")
    axes.set(title=labels[index].name, ylabel="Mean current (nAm)")
axes.set(xlabel="Time (s)")
axes.legend()

# %%
# The root mean square of each source is streamed too.

estimates = {"Truth": truth.stc, "SNC": fit.rms(raw)}
fig = mbi.viz.plot_cortex(estimates, head.subjects_dir)
