"""How often each method misses the generator in real EEG, on the template head.

Run ``python benchmarks/recordings.py FOLDER``. The folder holds ``cases.tsv``, with the columns
``file`` (an Evoked, or resting Raw), ``tmin`` and ``tmax`` in s, and ``regions``, the names in
the Desikan-Killiany atlas that hold the generator, between commas. A Raw is taken from 8 to 13 Hz.
Its noise, averaged at arbitrary times, also gets a planted response from off the solver's grid.
"""

import sys
from functools import cache
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from _common import dspm, lcmv, sloreta
from scipy.spatial.distance import cdist

import mne_bayes_inverse as mbi

MISS = 0.02  # m
PLANTED = 3  # responses in each recording
OURS = {
    "SNC": mbi.apply_snc,
    "scan": mbi.apply_snc_scan,
    "MEM": mbi.apply_mem,
    "hier. Bayes": mbi.apply_hierarchical_bayes,
}
PEERS = {"sLORETA": sloreta, "dSPM": dspm, "LCMV": lcmv}


@cache
def forward_of(names, spacing="oct5"):
    return mbi.template_forward(mne.create_info(list(names), 1.0, "eeg"), spacing=spacing)


def places_of(regions, forward):
    labels = [each for each in mbi.template_labels() if each.name[:-3] in regions.split(",")]
    points = np.vstack([label.pos for label in labels])
    return mne.transforms.apply_trans(forward["mri_head_t"], points)


def planted(raw, rng):
    """Forty trials of rest, and a patch whose response peaks at three times their noise."""
    length = round(raw.info["sfreq"])
    starts = rng.integers(raw.n_times - length, size=40)
    noise = np.mean([raw.get_data(start=start, stop=start + length) for start in starts], axis=0)
    evoked = mne.EvokedArray(noise - noise.mean(axis=0), raw.info, tmin=-0.2, nave=40)
    fine = forward_of(tuple(raw.ch_names), "oct6")
    sim = mbi.simulation.simulate_evoked(
        evoked.info, fine, n_sources=1, area=2, snr_db=200, rng=rng
    )
    field = np.linalg.svd(sim.evoked.data, full_matrices=False)[0][:, 0]
    latency = rng.uniform(0.1, 0.35)
    course = np.exp(-0.5 * ((evoked.times - latency) / 0.025) ** 2)
    evoked.data += 3 * np.median(evoked.data.std(axis=1)) * np.outer(field / field.std(), course)
    return evoked.apply_baseline(), (latency - 0.025, latency + 0.025), sim.positions


def cases(folder):
    """Each case's kind, data, window and true places."""
    for index, row in pd.read_csv(folder / "cases.tsv", sep="\t").iterrows():
        path, window = folder / row.file, (row.tmin, row.tmax)
        is_average = path.name.endswith("-ave.fif")
        inst = mne.read_evokeds(path, 0) if is_average else mne.io.read_raw(path, preload=True)
        inst.pick(forward_of(tuple(inst.pick("eeg").ch_names))["info"]["ch_names"])
        truth = places_of(row.regions, forward_of(tuple(inst.ch_names)))
        if is_average:
            yield "responses", inst, window, truth
            continue
        yield "alpha", inst.copy().filter(8, 13).crop(*window), (0, np.inf), truth
        inst.filter(0.5, 40)
        for repeat in range(PLANTED):
            yield "planted", *planted(inst, np.random.default_rng([index, repeat]))


def for_peers(inst):
    """An Evoked, and its baseline's covariance if there is one, shrunk towards its diagonal."""
    evoked = mne.EvokedArray(inst.get_data(), inst.info, inst.times[0])
    before = evoked.data[:, evoked.times < 0]
    if before.shape[1] > 3:
        cov = np.cov(before - before.mean(axis=0))
        cov += 0.1 * np.trace(cov) / len(cov) * np.eye(len(cov))
    else:
        cov = 0.1 * evoked.data.var() * np.eye(len(before))
    noise = mne.Covariance(cov, evoked.ch_names, [], [], 100)
    return evoked.set_eeg_reference(projection=True), noise


def misses(inst, window, truth):
    forward = forward_of(tuple(inst.ch_names))
    evoked, noise = for_peers(inst)
    estimates = {name: solve(inst, forward) for name, solve in OURS.items()}
    estimates |= {name: solve(evoked, forward, noise) for name, solve in PEERS.items()}
    for name, stc in estimates.items():
        inside = (stc.times >= window[0]) & (stc.times <= window[1])
        peak = np.sum(stc.data[:, inside] ** 2, axis=1).argmax()
        yield name, cdist(forward["source_rr"][[peak]], truth).min() > MISS


if __name__ == "__main__":
    rows = [{"kind": kind} | dict(misses(*case)) for kind, *case in cases(Path(sys.argv[1]))]
    table = pd.DataFrame(rows + [row | {"kind": "all"} for row in rows]).groupby("kind", sort=False)
    print((100 * table.mean()).round().assign(cases=table.size()).to_string())
