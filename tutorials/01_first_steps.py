"""
First steps
===========

Localise an evoked response with no noise covariance and nothing to tune.
"""

# %%
# We simulate three correlated sources on a template head. Your own ``evoked`` and ``forward``
# would come from :func:`mne.read_evokeds` and :func:`mne.read_forward_solution`.

import mne_bayes_inverse as mbi

head = mbi.simulation.template_head("neuromag")
truth = mbi.simulation.simulate_evoked(head.info, head.forward, rng=1)
evoked, forward = truth.evoked, head.forward

# %%
# One call gives an ordinary MNE source estimate, in A·m. With the ``viewer`` extra,
# ``stc.plot(subjects_dir=head.subjects_dir)`` opens it in MNE's interactive brain. The picture
# below needs no display.

stc = mbi.apply_snc(evoked, forward)
fig = mbi.viz.plot_cortex({"Truth": truth.stc, "SNC": stc}, head.subjects_dir)

# %%
# To learn more than the estimate, keep the fit. Its ``p_value`` tests "no response".

fit = mbi.make_snc(evoked, forward)
print(fit)
print(fit.to_data_frame(evoked, forward).round(3).iloc[:, :7])

# %%
# The table has MNI positions, and the radius within which each source lies with 95% probability.
# The same sources can be drawn in a glass brain, or on slices.

fig = mbi.viz.plot_volume(stc, forward, kind="glass")

# %%
# Where a baseline's covariance describes all the noise, plain Champagne will do.

champagne = mbi.make_champagne(evoked, forward, truth.noise_cov)
print("Errors in mm:", (1e3 * truth.errors(champagne.positions)).round(1))
