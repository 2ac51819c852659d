"""Every public call at small and large sizes: its time, its added peak memory, and a peer's time.

The peer is MNE's nearest counterpart, or else a plain reading of the same data. Linux only.
Name groups to run only those: python benchmarks/wide.py heads lengths
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
import mne
import nibabel as nib
import numpy as np
from _common import dspm, first_fit, peak_mb, seconds

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, simulate_spikes, template_head

METHODS = ("snc", "snc_scan", "nlc", "champagne", "mem", "hierarchical_bayes")
TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"


def row(name, call, peer=None):
    """Time a call once; if it is quick, again, so that imports do not count."""
    call = first_fit(call)
    Path("/proc/self/clear_refs").write_text("5")
    before, time = peak_mb(), seconds(call, 1, warm=False)
    added = peak_mb() - before
    if time < 5:
        time = min(time, seconds(call, 1, warm=False))
    plt.close("all")
    ratio = f"  peer {peer / time:6.1f}x" if peer else ""
    print(f"{name:58}{time:8.3f} s {added:6.0f} MB{ratio}", flush=True)


def drain(estimates):
    for _ in estimates:
        pass


def simulate(head, picks="data", **options):
    info = mne.EvokedArray(np.zeros((head.info["nchan"], 1)), head.info).pick(picks).info
    sim = simulate_evoked(info, head.forward, rng=100, **options)
    if "eeg" in sim.evoked:
        sim.evoked.set_eeg_reference(projection=True)
    return sim


def heads():
    """From 19 channels and 2,000 locations to 376 and 20,000, and a 5 mm grid."""
    small, large = (
        template_head("eeg", spacing="oct5"),
        template_head("neuromag+eeg", spacing="all"),
    )
    meg = template_head("neuromag")
    grid = mne.setup_volume_source_space(pos=5.0, bem=meg.bem)
    volume = mne.make_forward_solution(
        meg.info, meg.trans, grid, mne.make_sphere_model(head_radius=None)
    )
    for sim, forward in (
        (simulate(small, TEN_TWENTY.split()), small.forward),
        (simulate(meg), meg.forward),
        (simulate(large), large.forward),
        (simulate(meg), volume),
    ):
        inputs, size = (
            (sim.evoked, forward, sim.noise_cov),
            f"{sim.evoked.info['nchan']} x {forward['nsource']}",
        )
        peer = seconds(partial(dspm, *inputs), 1)
        for method in METHODS:
            row(f"apply_{method}, {size}", partial(getattr(mbi, f"apply_{method}"), *inputs), peer)


def lengths():
    """From one sample to 1,000 epochs and a minute of Raw. memory.py goes on to an hour."""
    head = template_head("neuromag")
    sim = simulate(head, n_times=60_000)
    raw, forward, cov = (
        mne.io.RawArray(sim.evoked.data, sim.evoked.info),
        head.forward,
        sim.noise_cov,
    )
    one = mne.EvokedArray(sim.evoked.data[:, 100:101], raw.info)
    epochs = mne.make_fixed_length_epochs(raw, 0.06, preload=True)
    lazy = {"return_generator": True}
    for name, inst, options in (
        ("1 sample", one, {}),
        ("1 epoch", epochs[0], lazy),
        ("1,000 epochs", epochs, lazy),
        ("5 s of a minute's Raw", raw, {"stop": 5000}),
    ):
        finish = drain if options is lazy else id
        peer = seconds(lambda i=inst, o=options, f=finish: f(dspm(i, forward, cov, **o)), 1)
        for method in METHODS:
            call = partial(getattr(inst, f"apply_{method}"), forward, cov, **options)
            row(f"apply_{method}, {name}", lambda c=call, f=finish: f(c()), peer)
    labels = mne.random_parcellation(head.subject, 68, "both", head.subjects_dir, rng=0)
    for method in ("snc", "snc_scan", "mem", "hierarchical_bayes"):
        fit = getattr(raw, f"make_{method}")(forward, cov)
        row(f"{method} fit.rms, a minute", partial(fit.rms, raw))
        row(
            f"{method} 68 labels, a minute",
            partial(fit.extract_label_time_course, raw, labels, forward["src"]),
        )


def tools():
    """Everything beside the solvers, on 306 channels and 8,196 locations."""
    head = template_head("neuromag")
    sim, forward = simulate(head, n_artifacts=2), head.forward
    evoked, inputs = sim.evoked, (sim.evoked, forward, sim.noise_cov)
    snc, mem, bayes = (
        getattr(mbi, f"make_{m}")(*inputs) for m in ("snc", "mem", "hierarchical_bayes")
    )
    stc, scores, folder = snc.apply(evoked), mbi.compute_msp(*inputs), Path(tempfile.mkdtemp())
    raw = simulate_spikes(head.info, forward, duration=60).raw
    spikes, ica, rng = raw.detect_spikes(), raw.fit_sobi(40), np.random.default_rng(0)
    affine = nib.affines.from_matvec(3 * np.eye(3), [-90, -126, -72])
    run = nib.Nifti1Image(rng.laplace(size=(61, 73, 40, 120)).astype(np.float32), affine)
    t_map, where = run.slicer[..., 0], {"space": "mni", "subjects_dir": head.subjects_dir}
    calls = {
        "template_head, cached": template_head,
        "template_forward, 70 electrodes": partial(mbi.template_forward, template_head("eeg").info),
        "simulate_evoked": partial(simulate, head),
        "simulate_spikes, a minute": partial(simulate_spikes, head.info, forward, duration=60),
        "compute_vbfa_covariance, a minute": partial(mbi.compute_vbfa_covariance, raw),
        "compute_msp": partial(mbi.compute_msp, *inputs),
        "grow_parcels": partial(mbi.grow_parcels, scores, forward),
        "fmri_prior": partial(mbi.fmri_prior, t_map, forward, **where),
        "fmri_ica, 178,000 voxels": partial(mbi.fmri_ica, run, np.arange(120) % 20 < 10),
        "score_sources": partial(mbi.metrics.score_sources, stc, sim.stc, forward),
        "geodesic_distance": partial(mbi.metrics.geodesic_distance, snc.noise_cov, sim.noise_cov),
        "find_roi": partial(mbi.metrics.find_roi, stc, forward),
        "correlation": partial(mbi.metrics.correlation, stc, scores),
        "hamming": partial(mbi.metrics.hamming, stc, scores),
        "plot_cortex": partial(mbi.viz.plot_cortex, {"": stc}, head.subjects_dir, show=False),
        "mem.to_labels": partial(mem.to_labels, forward["src"]),
        "bayes.gof": partial(bayes.gof, evoked),
        "snc.posterior_std": partial(snc.posterior_std, forward),
        "snc.to_data_frame": partial(snc.to_data_frame, evoked, forward),
        "mem.to_data_frame": partial(mem.to_data_frame, evoked, forward),
        "snc.location_probability": partial(snc.location_probability, evoked, forward),
        "compute_band_power, a minute": partial(mbi.compute_band_power, raw, forward, 8, 13),
        "spikes.localize": partial(spikes.localize, raw, forward),
        "spikes.rates": partial(spikes.rates, raw),
        "to_nifti": partial(mbi.viz.to_nifti, stc, forward),
        "detect_spikes, a minute": raw.detect_spikes,
        "spikes.to_data_frame": spikes.to_data_frame,
        "spikes.plot": partial(spikes.plot, show=False),
        "spikes.save_events": partial(spikes.save_events, folder / "a.tsv", overwrite=True),
        "localize_components, 40": partial(mbi.localize_components, ica, forward),
        "order_by_kurtosis, a minute": partial(mbi.order_by_kurtosis, ica, raw),
        "shrink_components, a minute": partial(mbi.shrink_components, ica, raw, [0, 1]),
    }
    calls |= {
        f"spikes.{n}": partial(getattr(spikes, n), raw) for n in ("apply", "average", "mark_bad")
    }
    calls |= {
        f"fit_{n}, 40 of a minute": partial(getattr(raw, f"fit_{n}"), 40)
        for n in ("sobi", "seons", "jade")
    }
    for name in ("clean", "residual", "factor_time_courses", "to_dipoles"):
        calls[f"snc.{name}"] = partial(getattr(snc, name), evoked)
    for name in ("probabilities", "entropy_drop", "active_area"):
        calls[f"mem.{name}"] = partial(getattr(mem, name), evoked)
    for name, fit in (("snc", snc), ("mem", mem), ("bayes", bayes), ("spikes", spikes)):
        calls[f"{name}.save"] = partial(fit.save, folder / f"{name}.h5", overwrite=True)
        calls[f"read_fit, {name}"] = partial(mbi.read_fit, folder / f"{name}.h5")
        calls.setdefault(f"{name}.plot", partial(fit.plot, evoked, show=False))
    for name, call in calls.items():
        row(name, call)


def commands():
    """Whole processes, beside one that only imports MNE's reader."""
    head = template_head("eeg")
    with tempfile.TemporaryDirectory() as folder:

        def python(*arguments):
            return partial(
                subprocess.run,
                [sys.executable, *arguments],
                cwd=folder,
                check=True,
                capture_output=True,
            )

        simulate(head).evoked.save(Path(folder, "a-ave.fif"))
        simulate_spikes(head.info, head.forward).raw.save(Path(folder, "a_raw.fif"))
        peer = seconds(python("-c", "from mne import Epochs"))
        row("import mne_bayes_inverse", python("-c", "import mne_bayes_inverse"), peer)
        for line in (
            "--version",
            "demo",
            "localize a-ave.fif",
            "localize a_raw.fif",
            "spikes a_raw.fif",
        ):
            extra = ["--overwrite"] if line.endswith(".fif") else []
            row(
                f"mne-bayes-inverse {line}",
                python("-m", "mne_bayes_inverse", *line.split(), *extra),
                peer,
            )


if __name__ == "__main__":
    plt.switch_backend("agg")
    for group in (heads, lengths, tools, commands):
        if group.__name__ in sys.argv[1:] or not sys.argv[1:]:
            group()
