"""Spike detection on simulated MEG and EEG, and the memory that a day of 128 channels takes.

The day is an EDF file of one hour at 512 Hz, read 24 times over.
"""

import multiprocessing
import tempfile
from pathlib import Path

import mne
import numpy as np
from _common import peak_mb, seconds

from mne_bayes_inverse.simulation import simulate_spikes, template_head


def f1(found, truth):
    hits = np.sum(np.abs(found[:, None] - truth).min(axis=0, initial=1) < 0.1)
    return 2 * hits / (len(found) + len(truth))


def accuracy():
    for sensors in ("eeg", "neuromag"):
        head = template_head(sensors, spacing="oct5")
        for size in (7, 4):
            sims = [
                simulate_spikes(head.info, head.forward, size=size, rng=100 + i) for i in range(3)
            ]
            for method in ("matched", "classic"):
                scores = [f1(s.raw.detect_spikes(method=method).times, s.times) for s in sims]
                ours = seconds(lambda m=method, s=sims: s[0].raw.detect_spikes(method=m))
                peer = seconds(lambda s=sims: s[0].raw.copy().filter(1, 40))
                print(
                    f"{sensors:9} size {size} {method:8} F1 {np.mean(scores):.2f}  {ours:5.2f} s  "
                    f"raw.filter {peer / ours:4.1f}x",
                    flush=True,
                )


def write(path):
    head = template_head("neuromag", spacing="oct5")
    raw = simulate_spikes(head.info, head.forward).raw.pick("grad").pick(range(128)).resample(512)
    data = np.tile(raw.get_data() * 5e-5 / raw.get_data().std(), 30)
    mne.io.RawArray(data, mne.create_info(128, 512, "eeg")).export(path)


def measure(path, hours, n_jobs):
    raw = mne.concatenate_raws([mne.io.read_raw(path) for _ in range(hours)])
    ours = seconds(lambda: raw.detect_spikes(n_jobs=n_jobs), 1, warm=False)
    starts = range(0, 3600 * 512, 32768)
    reading = hours * seconds(lambda: [raw.get_data(None, i, i + 32768).size for i in starts], 1)
    print(
        f"{hours:2} h, {n_jobs} job: {ours:5.1f} s, {ours / reading:.1f} reads, {peak_mb():.0f} MB"
    )


if __name__ == "__main__":
    accuracy()
    with tempfile.TemporaryDirectory() as name:
        for job, *arguments in ((write,), (measure, 2, 2), (measure, 24, 2)):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(job, (Path(name) / "hour.edf", *arguments))
