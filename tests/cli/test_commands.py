"""The commands, on files, BIDS data sets and a cluster."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
import warnings
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi
from mne_bayes_inverse.cli import _spikes, main
from mne_bayes_inverse.cli._batch.report import Report
from mne_bayes_inverse.cli._conditions import conditions
from mne_bayes_inverse.simulation import simulate_evoked, template_head

NASTY = "=1<script>x"
NO_FIGURES = """
import matplotlib.pyplot as plt
from mne_bayes_inverse.cli._batch.report import Report
Report.figure = lambda self, figure, *_: plt.close(figure)
"""


def run(*arguments):
    return main([str(each) for each in arguments])


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def blank_figures(request, monkeypatch):
    """Figures are still made, but reports get a blank one, since drawing is most of the time."""
    add = Report.figure

    def figure(self, figure, title, section=None):
        plt.close(figure)
        add(self, plt.figure(figsize=(0.1, 0.1)), title, section)

    if not request.node.get_closest_marker("draws"):
        monkeypatch.setattr(Report, "figure", figure)


@pytest.fixture
def model(sim, spaces):
    """A volume forward model, whose report is quick to draw, and an average."""
    mne.write_forward_solution("a-fwd.fif", spaces["volume"])
    sim.noise_cov.save("a-cov.fif")
    sim.evoked.save("a-ave.fif")
    return mne.read_forward_solution("a-fwd.fif")


@pytest.fixture
def nights(depth):
    paths = [Path(f"night{i}_raw.fif") for i in range(4)]
    for seed, path in enumerate(paths):
        depth(duration=30, size=12, rng=seed)[0].rename_channels({"A3": NASTY}).save(path)
    return paths


def onsets(folder):
    paths = sorted(Path(folder).glob("*events.tsv"))
    return {path.name: pd.read_csv(path, sep="\t")["onset"].tolist() for path in paths}


def test_localize_writes_what_python_computes(model, method):
    assert (
        run(
            "localize",
            "a-ave.fif",
            "-f",
            "{folder}/a-fwd.fif",
            "-m",
            method,
            "--noise-cov",
            "a-cov.fif",
        )
        == 0
    )
    short = {"snc_scan": "scan", "hierarchical_bayes": "hierarchical"}.get(method, method)
    evoked, prefix = mne.read_evokeds("a-ave.fif")[0], f"a-ave_desc-{short}"
    expected = getattr(evoked, f"apply_{method}")(model, mne.read_cov("a-cov.fif")).data
    assert_allclose(mne.read_source_estimate(f"{prefix}_stc.h5").data, expected, atol=1e-15)
    assert_allclose(mbi.read_fit(f"{prefix}_fit.h5").apply(evoked).data, expected, atol=1e-15)
    rms = mne.read_source_estimate(f"{prefix}_rms.h5").data[:, 0]
    assert_allclose(rms, np.sqrt(np.mean(expected**2, axis=1)), 1e-4, 1e-14)
    assert Path(f"{prefix}_report.html").read_text("utf-8").count("data:image/png") >= 3
    assert len(pd.read_csv(f"{prefix}_sources.tsv", sep="\t").dropna(subset="x")) >= 2


def test_conditions_epochs_and_raw(model, sim, capsys):
    first, second = sim.evoked.copy(), sim.evoked.copy()
    first.comment, second.comment = NASTY, "../left"
    mne.write_evokeds("two-ave.fif", [first, second])
    raw = mne.io.RawArray(np.tile(sim.evoked.data, 8), sim.evoked.info)
    raw.set_annotations(mne.Annotations([0.4, 1.2, 2], 0, "tone")).save("b_raw.fif")
    mne.make_fixed_length_epochs(raw, 1.6).save("c-epo.fif")
    assert (
        run("localize", "two-ave.fif", "b_raw.fif", "c-epo.fif", "-f", "a-fwd.fif", "-o", "out")
        == 0
    )
    stems = {path.name.removesuffix("_desc-snc_stc.h5") for path in Path("out").glob("*stc.h5")}
    averages = {"two-ave_cond-1scriptx", "two-ave_cond-left"}
    assert stems == {"b_raw", "c-epo_epoch-0001", "c-epo_epoch-0002", *averages}
    page = Path("out/two-ave_desc-snc_report.html").read_text("utf-8")
    assert NASTY not in page and "=1&lt;script&gt;x" in page
    assert mne.read_source_estimate("out/b_raw_desc-snc_stc.h5").shape[1] == 3200
    assert (
        run("localize", "b_raw.fif", "-f", "a-fwd.fif", "--conditions", "tone", "--max-gb", 0) == 0
    )
    assert mbi.read_fit("b_raw_cond-tone_desc-snc_fit.h5").nave == 3
    assert "only the fit and the root mean square" in capsys.readouterr().err


def test_clinical_eeg_needs_no_forward_model():
    head = template_head("eeg")
    sim = simulate_evoked(head.info, head.forward, n_sources=1, snr_db=10, n_times=3000, rng=1)
    raw = mne.io.RawArray(sim.evoked.data + 1e-3, mne.create_info(head.info.ch_names, 1000, "eeg"))
    raw.rename_channels({"T7": "T3", "Iz": "EKG"}).rename_channels(lambda n: f"EEG {n.upper()}-REF")
    forward = mbi.template_forward(raw.info)
    assert forward["nchan"] == 69
    fit = raw.make_snc(forward)
    assert sim.errors(fit.positions) < 0.002
    ica = raw.fit_sobi(2)
    dipoles = mbi.localize_components(ica, forward)
    assert sim.errors(dipoles[0].pos) < 0.002
    assert mbi.viz.plot_component_locations(ica, dipoles, forward, show=False).axes[0].images
    raw.export("clinic.edf")
    assert run("localize", "clinic.edf") == 0
    assert sim.errors(mbi.read_fit("clinic_desc-snc_fit.h5").positions) < 0.002
    assert np.abs(mne.read_source_estimate("clinic_desc-snc_stc.h5").data).max() < 2e-7
    numbered = head.info.copy()
    numbered.rename_channels(lambda name: f"E{head.info.ch_names.index(name)}")
    assert_allclose(
        mbi.template_forward(numbered)["sol"]["data"], head.forward["sol"]["data"], atol=0.1
    )
    with pytest.raises(ValueError, match="10-05 system"):
        mbi.template_forward(
            mne.create_info([f"{b}{i}" for b in "ACF" for i in range(1, 7)], 1, "eeg")
        )


def test_one_bad_file_does_not_stop_the_rest_and_a_rerun_resumes(nights, capsys):
    good = nights[1].read_bytes()
    nights[1].write_bytes(good[:500])
    assert run("spikes", *nights[:3], "-o", "out") == 1
    assert (
        capsys.readouterr().err.splitlines()[-1].endswith(f"1 of 3 failed: {nights[1].resolve()}")
    )
    assert len(onsets("out")) == 2
    page = Path("out/night0_raw_desc-spikes_report.html")
    assert NASTY not in page.read_text("utf-8") and "=1&lt;script&gt;x" in page.read_text("utf-8")
    made = page.stat().st_mtime_ns
    nights[1].write_bytes(good)
    assert run("spikes", *nights[:3], "-o", "out") == 0
    assert capsys.readouterr().out.count("already done") == 2 and page.stat().st_mtime_ns == made
    assert run("spikes", nights[0], "-o", "out", "--reference", "average") == 1
    assert "other settings" in capsys.readouterr().err and page.stat().st_mtime_ns == made
    assert (
        run(
            "spikes",
            nights[0],
            "-o",
            "out",
            "--detector",
            "out/night1_raw_desc-spikes_fit.h5",
            "--overwrite",
        )
        == 0
    )
    assert len(onsets("out")["night0_raw_desc-spikes_events.tsv"]) == 9


def test_other_files_are_not_overwritten_and_equal_names_stay_apart(nights):
    (theirs := Path("night0_raw_desc-spikes_events.tsv")).write_text("precious")
    assert run("spikes", nights[0]) == 1
    assert theirs.read_text() == "precious" and list(Path().glob("*desc*")) == [theirs]
    for folder, path in zip("ab", nights, strict=False):
        os.renames(path, Path(folder, "raw.fif"))
    assert run("spikes", "a/raw.fif", "b/raw.fif", "-o", "out") == 0
    assert onsets("out/a") != onsets("out/b") != {}


def test_a_run_that_stops_while_publishing_resumes(nights, monkeypatch):
    replace = Path.replace

    def failing(path, target):
        if Path(target).name.endswith("report.html"):
            raise KeyboardInterrupt
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert run("spikes", nights[0]) == 130
    assert onsets(".") and run("spikes", nights[0]) == 0
    assert json.loads(Path("night0_raw_desc-spikes_record.json").read_text())["complete"]


@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_killed_run_leaves_no_half_written_file(nights):
    command = [sys.executable, "-m", "mne_bayes_inverse", "spikes", *nights[:2], "-o", "out"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(Path("out").glob(".partial-night1*/*.h5")):
            time.sleep(0.005)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not list(Path("out").glob("night1*"))
    assert run("spikes", *nights[:2], "-o", "out") == 0
    assert len(onsets("out")) == 2 and not list(Path("out").glob(".*"))


def test_a_bids_data_set_gets_derivatives(depth, capsys):
    for subject in ("01", "02"):
        raw = depth(duration=30, size=12)[0]
        raw.info["bads"] = ["B1"]
        path = mne_bids.BIDSPath(subject, "a", "sleep", datatype="ieeg", root="study")
        mne_bids.write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")
    assert run("spikes", "study", "--subjects", "sub-02") == 0
    assert run("spikes", "study") == 0
    root = Path("study/derivatives/mne-bayes-inverse")
    assert (
        json.loads((root / "dataset_description.json").read_text())["DatasetType"] == "derivative"
    )
    spikes = mbi.read_fit(root / "sub-01/ses-a/ieeg/sub-01_ses-a_task-sleep_desc-spikes_fit.h5")
    assert len(spikes) == 9 and "B1" not in spikes.ch_names
    table = next(Path("study/sub-02").rglob("*channels.tsv"))
    table.write_bytes(table.read_bytes().replace(b"\t", b";"))
    assert run("spikes", "study", "--subjects", "02", "--overwrite") == 1
    assert "channels.tsv is unreadable" in capsys.readouterr().err


def test_a_crashing_recording_does_not_stop_the_others(nights, monkeypatch, capsys):
    class Crashing(_spikes.Detection):
        def run(self, source, name, report):
            report.figure = lambda figure, *_: plt.close(figure)
            return os._exit(1) if "night1" in source.stem else super().run(source, name, report)

    monkeypatch.setattr(_spikes, "Detection", Crashing)
    assert run("spikes", *nights[:3], "-j", 2) == 1
    assert "night1_raw.fif: FAILED: Its worker died" in capsys.readouterr().err
    assert len(onsets(".")) == 2


@pytest.mark.filterwarnings("ignore::ResourceWarning")
@pytest.mark.skipif(os.name == "nt", reason="needs SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_serial_results(nights, depth, sim, forward):
    del nights[3]
    assert run("spikes", *nights, "-o", "serial") == 0
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        before = set(client.run(os.getpid).values())
        client.run(exec, NO_FIGURES, {})

        def kill_one():
            while len(list(Path("cluster").glob(".partial*"))) < 2:
                time.sleep(0.005)
            os.kill(min(before), signal.SIGKILL)

        threading.Thread(target=kill_one, daemon=True).start()
        assert (
            run("spikes", *nights, "-o", "cluster", "--scheduler", cluster.scheduler_address) == 0
        )
        assert min(before) not in client.run(os.getpid).values()
        assert onsets("cluster") == onsets("serial") and not list(Path("cluster").glob(".*"))
        raw = depth(duration=180)[0]
        with joblib.parallel_config("dask"):
            spikes = raw.detect_spikes(n_jobs=2)
            (fit,) = joblib.Parallel(2)([joblib.delayed(mbi.make_snc)(sim.evoked, forward)])
    assert_allclose(spikes.times, raw.detect_spikes().times)
    assert_allclose(fit.apply(sim.evoked).data, sim.evoked.apply_snc(forward).data, atol=1e-15)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("localize nowhere.fif", "nowhere.fif does not exist"),
        ("localize a-ave.fif", "Pass --forward"),
        ("localize a-cov.fif -f a-fwd.fif", "no readable Raw, Epochs or Evoked"),
        ("localize a-ave.fif -f a-fwd.fif -m champagne", "needs --noise-cov"),
        ("localize a-ave.fif -f a-fwd.fif --conditions x", "no condition 'x', only 'Simulation'"),
        ("localize a-ave.fif -f {subject}-fwd.fif", "needs a subject"),
        ("localize a-ave.fif --subjects 01", "BIDS"),
        ("spikes .", "no BIDS data set"),
        ("spikes a-ave.fif", "holds averages"),
    ],
)
def test_an_error_is_one_line(model, capsys, arguments, message):
    assert run(*arguments.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and not list(Path().glob("*desc*"))


def test_results_hold_no_path_and_no_personal_details(model, sim, tmp_path, monkeypatch, capsys):
    (folder := tmp_path / "Jane Surname").mkdir()
    sim.evoked.info["subject_info"] = {"last_name": "Surname"}
    sim.evoked.save(folder / "b-ave.fif")
    os.utime(folder / "b-ave.fif", (1234567890, 1234567890))
    read = mne.read_evokeds

    def read_with_warnings(path, **options):
        for text in (f"Odd {path}", "No '/srv/Surname/x.dat'", "Invalid patient field Surname"):
            warnings.warn(text, RuntimeWarning, stacklevel=1)
        return read(path, **options)

    monkeypatch.setattr(mne, "read_evokeds", read_with_warnings)
    assert run("localize", folder / "b-ave.fif", "-f", "a-fwd.fif", "-o", "out") == 0
    assert "Invalid patient field" in capsys.readouterr().err
    assert "Odd b-ave.fif" in Path("out/b-ave_desc-snc_report.html").read_text(encoding="utf-8")
    for path in Path("out").iterdir():
        for secret in (b"Surname", bytes(tmp_path)):
            assert secret not in path.read_bytes(), path
    assert "1234567890" not in Path("out/b-ave_desc-snc_record.json").read_text()


def test_a_record_of_release_0_1_resumes(nights, capsys):
    assert run("spikes", nights[0]) == 0
    path, stat = Path("night0_raw_desc-spikes_record.json"), nights[0].stat()
    settings = {"reference": "auto", "method": "matched", "picks": None, "allow": []}
    record = {
        "version": "0.1.0",
        "settings": settings | {"detector": None, "bads": []},
        "inputs": [{"name": nights[0].name, "bytes": stat.st_size, "modified": int(stat.st_mtime)}],
        "summary": "9 spikes; see /elsewhere/report.html",
        "files": json.loads(path.read_text())["files"],
        "complete": True,
    }
    path.write_text(json.dumps(record))
    assert run("spikes", nights[0]) == 0
    assert f"already done: 9 spikes; see {Path.cwd()}" in capsys.readouterr().out
    os.utime(nights[0], (0, 0))
    assert run("spikes", nights[0]) == 1


@pytest.mark.parametrize("pick_ori", ["vector", "normal"])
def test_the_rms_is_that_of_the_fit_without_bad_spans(sim, spaces, pick_ori):
    mne.write_forward_solution("a-fwd.fif", spaces["surface"])
    raw = mne.io.RawArray(sim.evoked.data, sim.evoked.info)
    raw.set_annotations(mne.Annotations(0.03, 0.02, "BAD")).save("a_raw.fif")
    options = ["--highpass", 0, "--tmin", 0.01, "--pick-ori", pick_ori]
    assert run("localize", "a_raw.fif", "-f", "a-fwd.fif", *options) == 0
    expected = mbi.read_fit("a_raw_desc-snc_fit.h5").rms(mne.io.read_raw("a_raw.fif"), start=10)
    assert expected.data.any()
    assert_allclose(mne.read_source_estimate("a_raw_desc-snc_rms.h5").data, expected.data)


@pytest.mark.draws
def test_conditions_share_a_fit_and_give_contrasts(model, sim, capsys):
    strong, weak = sim.evoked.copy(), sim.evoked.copy()
    strong.comment, weak.comment = "a/1", "b"
    weak.data *= 0.5
    mne.write_evokeds("two-ave.fif", [strong, weak])
    arguments = ["localize", "two-ave.fif", "-f", "a-fwd.fif", "--contrast", "a/1"]
    assert run(*arguments, "x") == 1 and "no condition 'x'" in capsys.readouterr().err
    assert run(*arguments, "b") == 0
    first, contrast = (
        mne.read_source_estimate(f"two-ave_{name}_desc-snc_stc.h5").data
        for name in ("cond-a1", "contrast-a1Minusb")
    )
    assert first.any()
    assert_allclose(contrast, first / 2, atol=1e-6 * first.max())


@pytest.mark.draws
def test_the_report_of_continuous_data_shows_the_bands(model, sim):
    mne.io.RawArray(np.tile(sim.evoked.data, 8), sim.evoked.info).save("b_raw.fif")
    assert run("localize", "b_raw.fif", "-f", "a-fwd.fif") == 0
    assert "Band power" in Path("b_raw_desc-snc_report.html").read_text("utf-8")


@pytest.mark.draws
def test_spikes_are_localised_and_reported(head, simulate, monkeypatch):
    monkeypatch.setitem(mbi.Spikes.localize.__kwdefaults__, "n_resamples", 1)
    info = simulate("eeg").evoked.resample(200).info
    sim = mbi.simulation.simulate_spikes(info, head.forward, duration=40, size=10, rng=1)
    sim.raw.save("a_raw.fif")
    mne.write_forward_solution("a-fwd.fif", head.forward)
    assert run("spikes", "a_raw.fif", "--localize", "-f", "a-fwd.fif") == 0
    row = pd.read_csv("a_raw_desc-spikes_sources.tsv", sep="\t").iloc[0]
    patch = 1e3 * head.forward["source_rr"][sim.stc.data[:, 0] != 0]
    place = row[["head_x", "head_y", "head_z"]].to_numpy(float)
    assert np.linalg.norm(patch - place, axis=1).min() < 15 and row["area_low"] <= row["area"]
    page = Path("a_raw_desc-spikes_report.html").read_text("utf-8")
    assert all(title in page for title in ("Overlay", "Rates by channel", "Consensus"))


def test_long_condition_names_stay_readable(sim):
    pair = [sim.evoked.copy(), sim.evoked.copy()]
    for evoked, side in zip(pair, ("left", "right"), strict=True):
        evoked.comment = f"auditory oddball with rare deviant tones of high pitch / {side} ear"
    labels = [each.label for each in conditions(pair, None, [], False)]
    assert [label.startswith("AuditoryOddball") for label in labels] == [True, True]
    assert labels[0].endswith("LeftEar") and labels[1].endswith("RightEar")
