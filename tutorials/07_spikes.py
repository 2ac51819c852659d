"""
From a recording to the generator of its spikes
===============================================

Find the spikes in two minutes of simulated MEG, average them, and measure the extent of their
generator. Intracranial and scalp EEG take the same first call.
"""

import mne

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_spikes, template_head

mne.set_log_level("warning")
head = template_head("neuromag")
sim = simulate_spikes(head.info, head.forward, area=12, rng=2)

# %%
# The detector needs no filtering and no threshold. Each component is classified as spike or not.

spikes = sim.raw.detect_spikes()
print(spikes, f"{len(sim.times)} were simulated", *spikes.components, sep="\n")
spikes.plot()
spikes.plot("activations")

# %%
# Each spike has its time, component, channels and lags. ``spikes.rejected`` has the other
# candidates, and setting ``spikes.components[0].is_spike`` overrules a classification.

print(spikes.to_data_frame()[["time", "component", "score", "channel"]].head())

# %%
# To look through them, put them on the recording. To be rid of them, mark them as bad.

annotated = sim.raw.copy().set_annotations(spikes.annotations)
clean = spikes.mark_bad(sim.raw)

# %%
# The average goes straight into MEM. What lies between the spikes gives the noise.

evoked = spikes.average(sim.raw)
noise_cov = mne.compute_raw_covariance(clean)
fit = mbi.make_mem(evoked, head.forward, noise_cov, loose=0, tmin=-0.02, tmax=0.02)
peak = evoked.copy().crop(0, 0)
print(f"Active area at the peak: {fit.active_area(peak)[0]:.0f} cm², simulated: 12 cm²")
estimates = {"Truth": sim.stc, "MEM": fit.apply(peak)}
fig = mbi.viz.plot_cortex(estimates, head.subjects_dir, radius=3)
