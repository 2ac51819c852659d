"""
Your own lead field
===================

The solvers also take plain arrays, for sensors or head models that MNE does not cover.
"""

# %%
# Eight depth electrodes of ten contacts each sit in an infinite conductor, among a grid of
# candidate dipoles. The potentials have the average reference.

import numpy as np

from mne_bayes_inverse import solvers

rng = np.random.default_rng(0)
entries = rng.uniform(-0.03, 0.03, (8, 1, 3)) * [0, 1, 1]
contacts = (entries + np.linspace(-0.03, 0.03, 10)[:, None] * [1, 0, 0]).reshape(-1, 3)
grid = np.mgrid[-0.03:0.03:9j, -0.03:0.03:9j, -0.03:0.03:9j].reshape(3, -1).T

offsets = contacts[:, None] - grid
distances = np.linalg.norm(offsets, axis=-1, keepdims=True).clip(0.005)
gain = (offsets / (4 * np.pi * 0.33 * distances**3)).reshape(len(contacts), -1)
gain -= gain.mean(axis=0)

true = [200, 520]
data = gain[:, 3 * np.array(true)] @ rng.normal(0, 30e-9, (2, 500))
data += 0.3 * data.std() * rng.standard_normal(data.shape)
data -= data.mean(axis=0)

# %%
# ``lacking`` names the direction that the reference has removed. The filters give the currents.

solution = solvers.snc(gain, data, n_orient=3, lacking=np.ones((len(contacts), 1)))
currents = solution.filters @ data
print("True locations:", true)
for location, current in zip(solution.active, currents, strict=True):
    print(f"Found {location}, with {1e9 * np.sqrt(np.sum(current**2) / 500):.0f} nAm")
