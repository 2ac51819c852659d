"""Spikes in data as they come, and what the result does."""

import json
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi


@pytest.fixture
def found(depth):
    raw, peaks, _ = depth(size=12)
    return raw, peaks, raw.detect_spikes()


@pytest.mark.parametrize("first_samp", [0, 12345])
@pytest.mark.parametrize("meas_date", [None, 1_600_000_000.25])
def test_annotations_and_bad_spans_line_up(depth, first_samp, meas_date):
    source, peaks, _ = depth(size=12)
    data = source.get_data()
    data[:, 20 * 256 : 30 * 256] = np.nan
    raw = mne.io.RawArray(data, source.info, first_samp).set_meas_date(meas_date)
    raw.set_annotations(mne.Annotations([20, 22], [10, 1], ["BAD_nan", "bad inside"]))
    spikes, peaks = raw.detect_spikes(), peaks[(peaks < 20) | (peaks > 30)]
    assert_allclose(spikes.times, peaks, atol=0.006)
    events = mne.events_from_annotations(raw.copy().set_annotations(spikes.annotations))[0]
    assert_allclose(events[:, 0] - first_samp, 256 * peaks, atol=2)
    marked = spikes.mark_bad(raw)
    hidden = np.isnan(marked.get_data(0, reject_by_annotation="NaN")[0])
    assert hidden[(256 * peaks).astype(int)].all()
    assert hidden.sum() / 256 == pytest.approx(10 + 0.5 * len(peaks), abs=0.6)
    assert len(raw.annotations) == 2
    assert spikes.average(raw).data[2].argmax() == 51
    with pytest.raises(ValueError, match="differ in date, start or length"):
        spikes.mark_bad(raw.copy().crop(5))


@pytest.mark.parametrize("preload", [False, True])
def test_epochs_have_no_events_at_their_seams(found, preload):
    raw, peaks, _ = found
    raw[:] = raw[:][0] + 1e-3 * raw.times
    events = np.c_[np.round(256 * (peaks - 0.1)), 0 * peaks, 0 * peaks + 1].astype(int)
    with mne.use_log_level("error"):
        epochs = mne.Epochs(raw, events, None, -0.5, 1, None, decim=2, preload=preload)
    spikes = epochs.detect_spikes()
    frame = spikes.to_data_frame()
    assert_array_equal(frame["epoch"], np.arange(len(peaks)))
    assert_allclose(frame["epoch_time"], 0.1, atol=0.01)
    assert_allclose(spikes.annotations.onset, peaks, atol=0.01)
    assert spikes.average(epochs, 1).nave == 13 and epochs.preload == preload


def test_contacts_pair_by_their_names():
    names = ["LAH2", "LAH1", "LAH4", "LAH5", "LA 09", "LA 10", "A'1", "A'2", "A1", "A2", "Cz"]
    names += ["POL RB1-Ref", "EEG RB2-REF", "G2_1", "G2_2", "G3_3"]
    assert mbi.bipolar_pairs(names) == [
        ("LAH1", "LAH2"),
        ("LAH4", "LAH5"),
        ("LA 09", "LA 10"),
        ("A'1", "A'2"),
        ("A1", "A2"),
        ("POL RB1-Ref", "EEG RB2-REF"),
        ("G2_1", "G2_2"),
    ]
    assert len(mbi.bipolar_pairs([f"{s}{c}" for s in "ABCDEFGH" for c in range(1, 9)])) == 56
    with pytest.raises(ValueError, match="same contact"):
        mbi.bipolar_pairs(["A1", "A01"])


def test_a_clinical_edf_file(found, tmp_path):
    raw, peaks, _ = found
    others = ["POL ECG1", "EKG", "POL DC01", "TRIG", "Photic", "POL $A1", "SpO2", "EMG2", "PR"]
    pulses = 1e-3 * (raw.times % 7 < 0.03) * np.ones((len(others), 1))
    info = mne.create_info([f"POL {name}-Ref" for name in raw.ch_names] + others, 256, "eeg")
    mne.io.RawArray(np.r_[raw.get_data(), pulses], info).export(tmp_path / "night.edf")
    edf = mne.io.read_raw(tmp_path / "night.edf")
    assert edf.detect_spikes(picks="eeg").ch_names == info["ch_names"][:16]
    edf.info["bads"] = ["POL A7-Ref"]
    spikes = edf.detect_spikes(reference="bipolar")
    assert spikes.ch_names[3:6] == ["A4-A5", "A5-A6", "B1-B2"]
    assert_allclose(spikes.times, peaks, atol=0.025)
    assert len(spikes.average(edf).ch_names) == 16
    assert edf.detect_spikes(picks=["PR"]).ch_names == ["PR"]


def test_projectors_are_applied(found):
    raw, peaks, _ = found
    vector = np.zeros((1, 16))
    vector[0, 1:4] = np.array([0.6, 1, 0.6]) / np.sqrt(1.72)
    data = {"nrow": 1, "ncol": 16, "row_names": None, "col_names": raw.ch_names, "data": vector}
    assert_allclose(
        raw.add_proj(mne.Projection(data=data)).detect_spikes().times, peaks[2::3], atol=0.01
    )


def test_a_verdict_can_be_overruled_and_is_saved(found, tmp_path):
    raw, peaks, spikes = found
    spikes.components[0].is_spike = False
    spikes.save(tmp_path / "sub-01.h5")
    again = mbi.read_fit(tmp_path / "sub-01.h5")
    for each in (spikes, again, again.apply(raw)):
        assert_allclose(each.times, peaks[2::3], atol=0.006)
        assert np.sum(each.rejected["reason"] == "rejected_component") >= 26
        pd.testing.assert_frame_equal(each.to_data_frame(), spikes.to_data_frame())
    again.components[0].is_spike = True
    assert len(again) == len(peaks)


def test_format_version_1_still_opens(depth):
    spikes = mbi.read_fit(Path(__file__).parents[1] / "data" / "spikes-v1.h5")
    raw, peaks, kinds = depth(duration=60, size=12)
    for each in (spikes, spikes.apply(raw)):
        assert_allclose(each.times, peaks, atol=0.006)
        assert_array_equal(each.labels, kinds)
    assert spikes.components[0].measures["n_strong"] == 13


def test_another_night_has_other_channels_and_another_rate(found, depth):
    spikes = found[2]
    night, peaks, kinds = depth(500, 15, size=6, rng=1)
    night.reorder_channels(night.ch_names[:0:-1]).info["bads"] = ["A2"]
    with pytest.warns(RuntimeWarning, match="without these bad or missing channels: 'A1', 'A2'"):
        later = spikes.apply(night)
    assert_allclose(later.times, peaks, atol=0.01)
    assert_array_equal(later.labels, kinds)
    assert len(spikes.components[0].activation) == 960
    with pytest.raises(ValueError, match="Half or more"):
        spikes.apply(night.pick(["A3"]))


def test_the_events_table_is_bids_and_names_stay_text(found, tmp_path):
    raw, peaks, _ = found
    spikes = raw.rename_channels({"A3": '=1+$\\x$"<b>'}).detect_spikes()
    spikes.save_events(path := tmp_path / "sub-01_events.tsv")
    table = pd.read_csv(path, sep="\t")
    assert list(table)[:3] == ["onset", "duration", "trial_type"]
    assert_allclose(table["onset"], peaks, atol=0.006)
    assert table["channel"][0] == "'=1+$\\x$\"<b>"
    assert set(json.loads(path.with_suffix(".json").read_text())) == set(list(table)[3:])
    path.unlink()
    with pytest.raises(FileExistsError):
        spikes.save_events(path)
    assert not path.exists()
    for kind in ("components", "activations", "rate", "consensus"):
        figure = spikes.plot(kind, show=False)
        figure.canvas.draw()
        assert figure.axes[0].has_data()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda raw: raw.crop(0, 1), {}, "at least 2 s"),
        (lambda raw: raw.set_annotations(mne.Annotations(0, 119, "BAD")), {}, "outside BAD"),
        (lambda raw: raw.resample(64), {}, "100 Hz"),
        (lambda raw: raw.apply_function(lambda x: x * np.nan, "B2"), {}, "NaN .* 'B2'"),
        (lambda raw: raw.pick(["A1", "A3"]), {"reference": "bipolar"}, "neighbouring"),
        (lambda raw: raw.pick(0).set_channel_types({"A1": "ecg"}), {}, "no good"),
        (lambda raw: raw, {"allow": "all"}, "allow must be one of"),
        (lambda raw: raw, {"rank": 0}, "rank"),
    ],
)
def test_bad_input_is_refused(depth, change, options, message):
    with pytest.raises(ValueError, match=message):
        change(depth()[0]).detect_spikes(**options)
