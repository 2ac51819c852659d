"""
How far does a source extend?
=============================

Maximum entropy on the mean (MEM) gives the size of a generator as well as its place.
"""

# %%
# We simulate a patch of 20 cm² on a finer cortex than the solver gets, and record it with MEG and
# EEG. MEM takes both together.

import numpy as np

import mne_bayes_inverse as mbi

head = mbi.simulation.template_head("neuromag+eeg", spacing="oct5")
fine = mbi.simulation.template_head("neuromag+eeg", spacing="oct6")
truth = mbi.simulation.simulate_evoked(
    fine.info, fine.forward, n_sources=1, area=20, amplitude=200e-9, n_times=100, rng=3
)
evoked, forward = truth.evoked, head.forward

fit = mbi.make_mem(evoked, forward, truth.noise_cov, loose=0)  # simulated normals are exact
estimates = {
    "Truth": truth.stc,
    "MEM": fit.apply(evoked),
    "MEM, classic recipe": mbi.apply_mem(
        evoked, forward, truth.noise_cov, loose=0, method="classic"
    ),
}
fig = mbi.viz.plot_cortex(estimates, head.subjects_dir, radius=3)

# %%
# The fit measures the active area, and tells which parcels are likely to be active, and when.

peak = estimates["MEM"].get_peak(time_as_index=True)[1]
print(f"{fit.active_area(evoked)[peak]:.0f} cm² are active at {evoked.times[peak]:.3f} s")
fig = fit.plot(evoked)

# %%
# The parcels are ordinary labels.

labels = fit.to_labels(forward["src"])
print(labels[np.argmax(fit.probabilities(evoked)[:, peak])])

# %%
# MEM's first two steps also work on their own.

scores = mbi.compute_msp(evoked, forward, truth.noise_cov)
parcels = mbi.grow_parcels(scores, forward, parcel_size=20)
print(f"The best score is {scores.data.max():.2f}, and there are {len(parcels)} parcels")
