"""
From a recording to the generator of its spikes
===============================================

Find the spikes in two minutes of simulated EEG, average them, and measure the extent of their
generator. Intracranial EEG and MEG take the same first call.
"""

import mne

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_spikes, template_head

mne.set_log_level("warning")
head = template_head("eeg", spacing="oct5")
sim = simulate_spikes(head.info, head.forward, area=12, size=10, rng=2)

# %%
# The detector needs no filtering. Each event gets a probability, and ``sensitivity`` sets how high
# that must be.

spikes = sim.raw.detect_spikes()
print(spikes, f"{len(sim.times)} were simulated", sep="\n")
print(spikes.to_data_frame()[["time", "component", "score", "channel"]].head())
fig = mbi.viz.plot_spike_events(spikes, sim.raw, spikes.times[:3])
fig = mbi.viz.plot_spike_overlay(spikes, sim.raw, 0)

# %%
# Edit single events here, or as annotations in MNE's browser. Tables and rates follow.

annotated = sim.raw.copy().set_annotations(spikes.annotations)
annotated.annotations.delete(0)  # as one would in annotated.plot()
spikes = spikes.review(annotated).drop([-1])
print(spikes.rates().head(3))

# %%
# One call takes each component to its generator, of which 12 cm² were simulated. These folds
# are the true ones, so the currents can be fixed to them. The default takes 19 resampled averages.

(source,) = spikes.localize(sim.raw, head.forward, n_resamples=4, solver_options={"loose": 0})
print(source)
estimates = {"Truth": sim.stc, "MEM": source.stc, "Share of the spikes": source.consensus}
fig = mbi.viz.plot_cortex(estimates, head.subjects_dir, radius=4)
