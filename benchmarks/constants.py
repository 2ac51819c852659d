"""What each constant of SNC is worth: the results with it halved and doubled, in simulations.

Run ``python benchmarks/constants.py [seeds]``. Patches off the solver's grid respond briefly, in
slow activity from all over the brain. The error is the mean of two distances in mm: from the
estimated power to the nearest true source, and from each true source to the nearest estimated one.
"""

import sys
from unittest.mock import patch

import _common  # noqa: F401
import mne
import numpy as np
from joblib import Parallel, delayed
from scipy.ndimage import gaussian_filter1d

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head
from mne_bayes_inverse.solvers._champagne import constants

TIMES = np.arange(-50, 175) / 250
OF_THE_SCAN = ("NULLING", "UNSEEN_DIRECTION", "DEEPEST_NULL")  # which shape no sparse fit
SHARES = ("SUBSPACE", "EYELIKE")  # whose distance from 1 is what is halved and doubled


def bumps(centres, widths):
    return np.exp(-0.5 * ((TIMES - np.c_[centres]) / np.c_[widths]) ** 2)


def slow(rng, count):
    white = rng.standard_normal((count, len(TIMES)))
    return sum(gaussian_filter1d(white, width) * width**0.5 for width in (1.5, 6))


def epoch(info, forward, seed, size):
    """An average whose three responses peak at `size` times the noise."""
    rng = np.random.default_rng(seed)
    sim = simulate_evoked(info, forward, area=2, snr_db=200, correlation=0, rng=seed)
    fields = sim.evoked.data @ np.linalg.pinv(sim.moments[:, 2])
    values, vectors = np.linalg.eigh(sim.noise_cov.data)
    noise = vectors * (values - 0.9 * values[1]).clip(0) ** 0.5 @ slow(rng, len(values))
    latencies = rng.uniform(0.08, 0.4, 3)
    data = size * fields / fields.std(axis=0) @ bumps(latencies, latencies / 7)
    evoked = mne.EvokedArray(data + noise / noise.std(), sim.evoked.copy().resample(250).info, -0.2)
    return evoked.apply_baseline(), sim.positions


def with_blink(evoked, seed):
    steps = np.array([ch["loc"][:3] for ch in evoked.info["chs"]])[:, None]
    steps = steps - [[0.03, 0.09, -0.012], [-0.03, 0.09, -0.012]]
    field = np.sum(steps @ [0, 0.5, 1] / np.linalg.norm(steps, axis=2) ** 3, axis=1)
    evoked.data += np.outer(15 * field / field.std(), bumps(0.2 + 0.05 * (seed % 7), 0.06))
    return evoked


def with_artifacts(evoked, seed):
    rng = np.random.default_rng(seed)
    evoked.data += rng.standard_normal((len(evoked.data), 2)) @ slow(rng, 2) * (TIMES > 0)
    return evoked


def in_units(evoked):
    evoked.data *= 1e-6 if "eeg" in evoked else 2e-14
    return evoked


def cases(seed):
    """Recordings with their forward model and true sources."""
    fine, coarse = (template_head("neuromag+eeg", spacing=each) for each in ("oct6", "oct5"))
    mag, eeg = (
        mne.pick_info(fine.info, mne.pick_types(fine.info, **picks))
        for picks in ({"meg": "mag"}, {"eeg": True})
    )
    evoked, truth = epoch(mag, fine.forward, seed, 2)
    yield in_units(with_artifacts(evoked, seed)), coarse.forward, truth
    evoked, truth = epoch(eeg, fine.forward, seed, 3)
    yield in_units(with_blink(evoked, seed)), coarse.forward, truth
    sim = simulate_evoked(mag, fine.forward, area=2, n_artifacts=3, n_times=100, rng=seed)
    yield sim.evoked, coarse.forward, sim.positions
    yield in_units(epoch(eeg, fine.forward, seed, 0)[0]), coarse.forward, None


def error(fit, evoked, truth):
    power = fit.rms(evoked).data[fit.active, 0] ** 2
    distances = 1e3 * np.linalg.norm(fit.positions[:, None] - truth, axis=-1)
    return (power @ distances.min(axis=1) / power.sum() + distances.min(axis=0).mean()) / 2


def results(batch):
    """Three errors, how often the first two responses are significant, and how often none is."""
    fits = [mbi.make_snc(evoked, forward) for evoked, forward, _ in batch]
    errors = [error(fit, each[0], each[2]) for fit, each in zip(fits[:3], batch, strict=False)]
    return [*errors, 50 * (fits[0].significant + fits[1].significant), 100 * fits[3].significant]


def variants():
    yield "WINDOW", "as set", constants.WINDOW
    for name, value in list(vars(constants).items()):
        for factor in (0.5, 2) if name.isupper() and name not in OF_THE_SCAN else ():
            changed = 1 - factor * (1 - value) if name in SHARES else np.multiply(value, factor)
            yield name, f"{name} x {factor}", changed


def run(seed):
    mne.set_log_level("error")
    batch, rows = list(cases(seed)), []
    for name, _, value in variants():
        with patch.object(constants, name, value):
            rows.append(results(batch))
    return rows


def main():
    seeds = range(int(sys.argv[1]) if len(sys.argv) > 1 else 36)
    means = np.mean(Parallel(-1)(delayed(run)(seed) for seed in seeds), axis=0)
    titles = ("MEG epoch", "EEG blink", "MEG brief", "found %", "false %")
    print(" " * 20, *(f"{title:>10}" for title in titles))
    for (_, label, _), row in zip(variants(), means, strict=True):
        print(f"{label:<20}", *(f"{value:10.1f}" for value in row))


if __name__ == "__main__":
    main()
