"""Peak memory and time for long Raw data on disk: 306 channels at 1 kHz, up to one hour.

It writes 4.4 GB to the temporary folder, and measures each duration in a process of its own.
"""

import multiprocessing
import tempfile
import time
from pathlib import Path

import mne
import numpy as np
from _common import peak_mb

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head


def write(folder):
    head = template_head("neuromag")
    evoked = simulate_evoked(head.info, head.forward, n_artifacts=3, n_times=60_000).evoked
    mne.io.RawArray(evoked.data, evoked.info).save(folder / "minute_raw.fif")
    minutes = [mne.io.read_raw(folder / "minute_raw.fif") for _ in range(60)]
    mne.concatenate_raws(minutes).set_annotations(None).save(folder / "hour_raw.fif")


def measure(folder, minutes):
    forward = template_head("neuromag").forward
    raw = mne.io.read_raw(folder / "hour_raw.fif").crop(tmax=60 * minutes - 1e-3)
    labels = [
        mne.Label(vertices, hemi=hemi)
        for hemi, space in zip(("lh", "rh"), forward["src"], strict=True)
        for vertices in np.array_split(space["vertno"], 34)
    ]
    start = time.perf_counter()
    fit = mbi.make_snc(raw, forward)
    fitted, fit_peak = time.perf_counter(), peak_mb()
    fit.extract_label_time_course(raw, labels, forward["src"], pick_ori="normal")
    print(
        f"{minutes:3} min: fit {fitted - start:5.1f} s, {fit_peak:4.0f} MB; "
        f"68 labels {time.perf_counter() - fitted:5.1f} s, {peak_mb():4.0f} MB",
        flush=True,
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        for job, *arguments in ((write,), (measure, 6), (measure, 60)):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(job, (Path(name), *arguments))
