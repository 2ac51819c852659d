"""
A contrast in a group
=====================

Where is the response stronger in one condition than in another, across people?
"""

# %%
# Ten people have an EEG source near the same place. It is half as strong again in the first
# condition.

import mne
import numpy as np

import mne_bayes_inverse as mbi

mne.set_log_level("warning")
head = mbi.simulation.template_head("eeg", spacing="oct5")
forward, rng = head.forward, np.random.default_rng(0)
fields = mne.convert_forward_solution(forward, force_fixed=True)["sol"]["data"]
times = np.arange(-200, 400) / 1000
wave = np.exp(-0.5 * ((times - 0.15) / 0.03) ** 2)


def record(source, current):
    background = 4e-10 * fields[:, ::8] @ rng.normal(size=(len(fields.T[::8]), len(times)))
    data = current * np.outer(fields[:, source], wave) + background
    data += 0.3 * background.std() * rng.normal(size=data.shape)
    return mne.EvokedArray(data, head.info, times[0]).resample(200)


places = [-0.05, 0.0, 0.075] + rng.normal(0, 0.005, (10, 1, 3))
sources = np.linalg.norm(forward["source_rr"] - places, axis=-1).argmin(axis=1)
people = [[record(source, 45e-9), record(source, 30e-9)] for source in sources]

# %%
# Each person's conditions go into one call, so that they share their filters and their unit. With
# people's own anatomies, morph each difference to a common one with
# :func:`mne.compute_source_morph`.

differences = []
for conditions in people:
    first, second = mbi.apply_snc_scan(conditions, forward)
    differences.append((first - second).crop(0.1, 0.2).mean())

# %%
# MNE's cluster test does the rest.

t, clusters, p_values, _ = mne.stats.spatio_temporal_cluster_1samp_test(
    np.array([each.data.T for each in differences]),
    threshold=4,
    adjacency=mne.spatial_src_adjacency(forward["src"], verbose="error"),
    out_type="mask",
    rng=0,
)
significant = differences[0].copy()
significant.data = (t * clusters[p_values.argmin()]).T
maps = {
    "Mean difference (noise = 1)": sum(differences) / len(differences),
    f"t in the best cluster, p = {p_values.min():.3f}": significant,
}
fig = mbi.viz.plot_cortex(maps, head.subjects_dir)
