"""
An artifact with no baseline
============================

A stimulator or a moving jaw disturbs only the active period, so no baseline can describe it. SNC
learns it from the data that it localises, as a pattern that the brain cannot make.
"""

# %%
# Three artifact patterns have ten times the power of the sources, and one channel is noisy but
# has not been marked as bad.

import numpy as np

import mne_bayes_inverse as mbi

head = mbi.simulation.template_head("neuromag")
truth = mbi.simulation.simulate_evoked(head.info, head.forward, n_artifacts=3, rng=1)
evoked = truth.evoked
evoked.data[100] += 2 * evoked.data[100].std() * np.random.default_rng(0).standard_normal(400)

# %%
# The fit shows the sources, the artifacts as noise factors, and the bad channel.

fit = mbi.make_snc(evoked, head.forward)
fig = fit.plot(evoked)

# %%
# The factors can be taken out of the sensor data.

fig = evoked.plot(picks="mag", titles="As recorded")
fig = fit.clean(evoked).plot(picks="mag", titles="Without the noise factors")

# %%
# ``fit.noise_cov`` holds the learned noise, artifacts included, for any of MNE's own solvers. If
# you do have data without the sources, :func:`~mne_bayes_inverse.compute_vbfa_covariance` gives a
# covariance of the same form. Here the residual stands in for them.

noise_cov = mbi.compute_vbfa_covariance(fit.residual(evoked))
champagne = mbi.make_champagne(evoked, head.forward, noise_cov)
print("Errors in mm:", (1e3 * truth.errors(champagne.positions)).round(1))
