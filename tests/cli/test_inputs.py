"""What the commands read: formats, patterns, sidecars, and all that resuming must notice."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pytest
from numpy.testing import assert_allclose

from mne_bayes_inverse._data.units import check_units
from mne_bayes_inverse.cli import _high_pass, main
from mne_bayes_inverse.cli._batch.inputs import InputFile, find_inputs
from mne_bayes_inverse.cli._conditions import conditions


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def raw(depth):
    return depth(duration=30, size=12)[0]


def read(path, unit=None, in_bids=False):
    return InputFile(Path(path).absolute(), Path(), "", in_bids).read([], unit)


def test_patterns_expand_and_a_split_file_counts_once(depth):
    raw = depth(duration=200)[0]
    assert len(raw.save("a_raw.fif", split_size="2MB")) > 1
    for name in ("b_raw.fif", "b_raw-1.fif"):
        raw.copy().crop(0, 5).save(name, verbose="error")
    found = find_inputs([Path("*.fif")], None, ["eeg"])
    assert [each.path.name for each in found] == ["a_raw.fif", "b_raw-1.fif", "b_raw.fif"]
    assert Path("a_raw-1.fif").absolute() in found[0].files


def test_a_unit_can_be_stated(raw, write_edf):
    signals = dict(zip(raw.ch_names, raw.get_data(), strict=True))
    write_edf("a.edf", signals, 30, dict.fromkeys(raw.ch_names[1:], ""))
    assert_allclose(read("a.edf", "uV").get_data(), raw.get_data(), atol=1e-7)
    write_edf("b.edf", signals, 30, dict.fromkeys(raw.ch_names, "mV"))
    assert_allclose(read("b.edf", "uV").get_data(), raw.get_data(), atol=1e-7)
    with pytest.raises(ValueError, match="--unit uV"):
        check_units(read("b.edf"), raw.ch_names)


def test_nicolet_files_are_read():
    header = "elec_names=[A,B]\nconversion_factor=0.5\nsample_freq=256\nnum_channels=2\n"
    header += "rec_id=1\nadm_id=1\npat_id=1\nnum_samples=512\nstart_ts=2020-01-01 00:00:00.000\n"
    Path("a.head").write_text(header)
    np.ones((512, 2), "<i2").tofile("a.data")
    assert_allclose(read("a.data").get_data(), 5e-7)


def test_active_shielding_gets_its_reason(sim):
    with sim.evoked.info._unlock():
        sim.evoked.info["maxshield"] = True
    mne.io.RawArray(sim.evoked.data, sim.evoked.info).save("a_raw.fif")
    with pytest.raises(ValueError, match="active shielding"):
        read("a_raw.fif")


def test_events_come_from_a_stim_channel(raw):
    pulses = np.zeros((1, raw.n_times))
    pulses[0, 1000:1005], pulses[0, 3000:3005], pulses[0, 5000:5005] = 7, 2, 7
    stim = mne.io.RawArray(pulses, mne.create_info(["STI 014"], 256, "stim"))
    raw.add_channels([stim], force_update_info=True)
    assert [each.inst.nave for each in conditions(raw, ["7", "2"], [-0.2, 0.5], True)] == [2, 1]
    with pytest.raises(ValueError, match="only '2', '7'"):
        conditions(raw, ["3"], [-0.2, 0.5], True)


def test_the_high_pass_ignores_chunks_and_reaches_bad_spans(depth, monkeypatch):
    raw = depth(duration=200)[0].set_annotations(mne.Annotations(20, 3, "BAD"))
    raw[:] = raw.get_data() + 0.02
    whole = _high_pass.high_passed(raw, 1.0, Path("a.tmp"))
    monkeypatch.setattr(_high_pass, "CHUNK", 1)
    assert_allclose(
        _high_pass.high_passed(raw, 1.0, Path("b.tmp")).get_data(), whole[:][0], atol=1e-9
    )
    assert np.abs(whole.get_data()).max() < 1e-3 and whole.annotations.onset == [20]


def test_a_full_disk_is_one_line_and_leaves_nothing(raw, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        yield

    raw.save("a_raw.fif")
    monkeypatch.setattr(_high_pass, "_filtered", full)
    assert main(["localize", "a_raw.fif"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "No space" in line and [each.name for each in Path().iterdir()] == ["a_raw.fif"]


@pytest.fixture
def study(raw):
    raw.set_annotations(mne.Annotations(3, 1, "BAD_own"))
    path = mne_bids.BIDSPath("01", "a", "sleep", datatype="ieeg", root="study")
    mne_bids.write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")
    return next(Path("study").rglob("*.edf"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_no_bad_channel_or_span_is_lost(study):
    table = next(study.parent.glob("*channels.tsv"))
    table.write_text(
        table.read_text("utf-8").replace("status\t", "Status\t").replace("good", "Bad ", 1), "utf-8"
    )
    Path("study/task-sleep_channels.tsv").write_text("name\ttype\tstatus\nB2\tSEEG\tbad\n")
    next(study.parent.glob("*events.tsv")).write_text("onset\tduration\ttrial_type\n1\t0\ttone\n")
    Path("study/task-sleep_events.tsv").write_text("onset\tduration\tTrial_Type\n9\t2\tBAD_b\n")
    raw = read(study, in_bids=True)
    assert raw.info["bads"] == ["A1", "B2"]
    assert list(raw.annotations.description) == ["tone", "BAD_own", "BAD_b"]
    next(study.parent.glob("*ieeg.json")).write_text("{")
    with pytest.raises(ValueError, match=r"sleep_ieeg\.json is unreadable"):
        read(study, in_bids=True)


def test_derivatives_are_valid_and_a_changed_sidecar_is_noticed(study, capsys):
    assert main(["spikes", "study"]) == 0
    validator = shutil.which("bids-validator-deno", path=Path(sys.executable).parent)
    command = [validator, "study/derivatives/mne-bayes-inverse", "--format", "json"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    report = json.loads(result.stdout)
    assert not [each for each in report["issues"]["issues"] if each["severity"] == "error"]
    assert report["summary"]["subjects"] == ["01"]
    os.utime(next(study.parent.glob("*channels.tsv")), (0, 0))
    assert main(["spikes", "study"]) == 1
    assert "other settings or inputs" in capsys.readouterr().err


def test_no_recording_is_passed_over_in_silence(study, capsys):
    for name in ("sub-01_ses-a_ieeg.nwb", "sub-01_ses-a_task-b_ieeg.EDF"):
        study.with_name(name).touch()
    root = [Path("study")]
    assert len(find_inputs(root, None, ["ieeg"], subjects=None, tasks=None)) == 3
    with pytest.raises(ValueError, match="no matching meg"):
        find_inputs(root, None, ["meg"], subjects=None, tasks=None)
    assert capsys.readouterr().err.count("Passing over") == 3
