"""What each constant of SNC is worth: the error with it halved and doubled, in simulations.

Run ``python benchmarks/constants.py [seeds]``. The error is the power-weighted distance to the true
sources, in mm, averaged over a brief MEG recording under an artifact and a whole EEG epoch.
"""

import sys
from unittest.mock import patch

import mne
import numpy as np

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head
from mne_bayes_inverse.solvers._champagne import constants


def cases(seeds):
    meg, eeg = (template_head(sensors, spacing="oct5") for sensors in ("neuromag", "eeg"))
    for seed in seeds:
        sim = simulate_evoked(meg.info, meg.forward, area=2, n_artifacts=3, n_times=100, rng=seed)
        yield sim.evoked, meg.forward, sim.positions
        sim = simulate_evoked(eeg.info, eeg.forward, area=2, n_times=200, rng=seed)
        values, vectors = np.linalg.eigh(sim.noise_cov.data)
        white = np.random.default_rng(seed).standard_normal((len(values), 1000))
        data = vectors * np.sqrt(values.clip(0)) @ white
        data[:, 300:500] = sim.evoked.data
        yield mne.EvokedArray(data, sim.evoked.info, tmin=-0.2), eeg.forward, sim.positions


def error(evoked, forward, truth):
    power = mbi.make_snc(evoked, forward).rms(evoked).data[:, 0] ** 2
    distances = np.linalg.norm(forward["source_rr"][:, None] - truth, axis=-1).min(axis=1)
    return 1e3 * power @ distances / power.sum()


def main():
    mne.set_log_level("error")
    batch = list(cases(range(int(sys.argv[1]) if len(sys.argv) > 1 else 36)))
    print(f"{'as set':<14} {np.mean([error(*case) for case in batch]):6.1f}")
    for name in filter(str.isupper, vars(constants).copy()):
        errors = []
        for factor in (0.5, 2):
            with patch.object(constants, name, np.multiply(getattr(constants, name), factor)):
                errors.append(np.mean([error(*case) for case in batch]))
        print(f"{name:<14} {errors[0]:6.1f} {errors[1]:6.1f}", flush=True)


if __name__ == "__main__":
    main()
