"""What a file keeps of a recording, and what it must not."""

import shutil
from datetime import UTC, date, datetime
from pathlib import Path

import h5py
import mne
import numpy as np
import pytest
from mne.io.constants import FIFF
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi

VERSION_1 = Path(__file__).parents[1] / "data" / "champagne-v1.h5"
SECRET = "Surname"
HEAD_POINT = np.array([0.01234, 0.05678, 0.09123])
ODD = [("Fp1-Réf 電極", 1900), (np.str_("Fp1"), 2060), ("Fp1\0\0-Ref", 2020), ("Fp1\0\0", 2020)]


def reopened(fit, folder):
    fit.save(folder / "fit.h5")
    return mbi.read_fit(folder / "fit.h5")


def personal(info):
    """The info with a person's details in all places that take them."""
    point = {"kind": FIFF.FIFFV_POINT_EXTRA, "ident": 1, "r": HEAD_POINT, "coord_frame": 4}
    data = {"nrow": 1, "ncol": 3, "row_names": None, "col_names": info.ch_names[:3]}
    projector = mne.Projection(data=data | {"data": np.eye(1, 3)}, desc=f"/data/{SECRET}.fif")
    details = {
        "subject_info": {"last_name": SECRET, "his_id": SECRET, "birthday": date(1971, 2, 3)},
        "experimenter": SECRET,
        "description": SECRET,
        "proj_name": SECRET,
        "device_info": {"type": "TRIUX", "serial": SECRET},
        "meas_date": datetime(2011, 12, 13, tzinfo=UTC),
        "dig": [point],
        "projs": [projector],
    }
    return mne.Info(dict(info) | details)


def assert_anonymous(path):
    for secret in (SECRET.encode(), b"2011-12", HEAD_POINT.tobytes()):
        assert secret not in path.read_bytes()
    info = mbi.read_fit(path).info
    assert not any(info.get(key) for key in ("subject_info", "meas_date", "dig", "meas_id"))


def test_a_fit_holds_no_personal_details(make, sim, forward, tmp_path):
    evoked = mne.EvokedArray(sim.evoked.data, personal(sim.evoked.info))
    fit = make(evoked, forward, sim.noise_cov)
    again = reopened(fit, tmp_path)
    assert_anonymous(tmp_path / "fit.h5")
    assert_allclose(again.apply(evoked).data, fit.apply(evoked).data, atol=1e-20)
    assert_array_equal(again.info["projs"][0]["data"]["data"], np.eye(1, 3))
    assert_array_equal(again.info["dev_head_t"]["trans"], evoked.info["dev_head_t"]["trans"])


def version_1_with(info, folder):
    """A file of format version 1, which holds the info as a FIF file."""
    path = Path(shutil.copy(VERSION_1, folder))
    mne.io.write_info(folder / "info.fif", info)
    with h5py.File(path, "r+") as file:
        del file["fit/sensors/info"]
        file["fit/sensors/info"] = np.fromfile(folder / "info.fif", np.uint8)
    return path


def test_version_1_loses_the_details_when_saved_again(tmp_path):
    path = version_1_with(personal(mbi.read_fit(VERSION_1).info), tmp_path)
    fit = mbi.read_fit(path)
    assert fit.info["subject_info"]["last_name"] == SECRET
    fit.save(path, overwrite=True)
    assert_anonymous(path)


@pytest.mark.parametrize(("name", "year"), ODD)
@pytest.mark.front_end
def test_any_date_and_channel_name_is_saved(make, simulate, name, year, tmp_path):
    sim = simulate("eeg")
    info = mne.create_info([name, *sim.evoked.ch_names[1:]], 1000.0, "eeg")
    evoked = mne.EvokedArray(sim.evoked.data, info).set_meas_date(datetime(year, 1, 1, tzinfo=UTC))
    forward = mbi.template_forward(sim.evoked.info, spacing="oct4")
    forward["sol"]["row_names"][0] = sim.noise_cov["names"][0] = name
    fit = make(evoked, forward, sim.noise_cov)
    again = reopened(fit, tmp_path)
    assert again.ch_names[0] == name
    assert_allclose(again.apply(evoked).data, fit.apply(evoked).data, atol=1e-20)


@pytest.mark.parametrize(("name", "year"), [*ODD, ("A3\0\0", 2020)])
def test_spikes_keep_any_date_and_channel_name_but_no_details(depth, name, year, tmp_path):
    raw = depth(duration=30, size=12)[0]
    info = personal(mne.create_info([*raw.ch_names[:2], name, *raw.ch_names[3:]], 256.0, "seeg"))
    raw = mne.io.RawArray(raw.get_data(), info).set_meas_date(datetime(year, 1, 1, tzinfo=UTC))
    spikes = raw.detect_spikes()
    again = reopened(spikes, tmp_path)
    assert SECRET.encode() not in (tmp_path / "fit.h5").read_bytes()
    assert again.channels == spikes.channels
    assert again.channels[0][0] == name
    assert again.annotations.orig_time == raw.info["meas_date"]
    assert_array_equal(again.apply(raw).times, spikes.times)


def from_ctf(evoked, grade):
    """Add a reference sensor, and a compensation of the MEG that uses it."""
    reference = mne.create_info(["REF"], evoked.info["sfreq"], "ref_meg")
    zeros = mne.EvokedArray(np.zeros((1, len(evoked.times))), reference, evoked.tmin)
    evoked = evoked.copy().add_channels([zeros], force_update_info=True)
    meg = [evoked.info["chs"][pick] for pick in mne.pick_types(evoked.info, "mag", ref_meg=False)]
    for channel in meg:
        channel["coil_type"] = int(channel["coil_type"]) + (grade << 16)
    names = {"row_names": [channel["ch_name"] for channel in meg], "col_names": ["REF"]}
    data = {"nrow": len(meg), "ncol": 1, "data": np.zeros((len(meg), 1))} | names
    cals = {"rowcals": np.ones(len(meg)), "colcals": np.ones(1), "save_calibrated": False}
    evoked.info["comps"].append({"ctfkind": 0x47334252, "kind": 3, "data": data} | cals)
    return evoked


def test_eeg_from_a_ctf_recording_opens(simulate, tmp_path):
    evoked = from_ctf(simulate(["mag", "eeg"]).evoked, 3)
    fit = mbi.make_snc(evoked, mbi.template_forward(evoked.info, spacing="oct4"))
    assert_allclose(reopened(fit, tmp_path).apply(evoked).data, fit.apply(evoked).data, atol=1e-20)


def test_eeg_from_a_ctf_recording_opens_in_version_1(sim, tmp_path):
    info = mbi.read_fit(VERSION_1).info
    info["comps"].extend(from_ctf(sim.evoked, 3).info["comps"])
    assert mbi.read_fit(version_1_with(info, tmp_path)).ch_names == info.ch_names


def test_the_compensation_grade_is_kept(sim, spaces, tmp_path):
    evoked, forward = from_ctf(sim.evoked, 3), spaces["surface"].copy()
    for channel in forward["info"]["chs"]:
        channel["coil_type"] = int(channel["coil_type"]) + (3 << 16)
    fit = mbi.make_snc(evoked, forward)
    again = reopened(fit, tmp_path)
    assert_allclose(again.apply(evoked).data, fit.apply(evoked).data, atol=1e-20)
    with pytest.raises(ValueError, match="grade 0, but the fit has grade 3"):
        again.apply(from_ctf(sim.evoked, 0))


def test_a_maxwell_filter_is_kept_without_its_history(simulate, forward, tmp_path):
    evoked = simulate("meg").evoked
    raw = mne.io.RawArray(evoked.data, evoked.info)
    raw = mne.preprocessing.maxwell_filter(raw, origin=(0, 0, 0.04))
    raw.info["proc_history"][0]["creator"] = SECRET
    fit = mbi.make_snc(raw, forward)
    again = reopened(fit, tmp_path)
    assert_anonymous(tmp_path / "fit.h5")
    assert_allclose(again.apply(raw).data, fit.apply(raw).data, atol=1e-20)
    mne.io.write_info(tmp_path / "info.fif", again.info)
    rebuilt = mne.io.RawArray(raw.get_data(), mne.io.read_info(tmp_path / "info.fif"))
    assert mbi.make_snc(rebuilt, forward, rank="info").rank == fit.rank


def test_the_template_cache_holds_no_path(head):
    files = list(head.subjects_dir.rglob("*.fif"))
    assert any(path.name.endswith("fwd.fif") for path in files)
    for folder in (head.subjects_dir, Path.cwd()):
        assert not [path for path in files if bytes(folder) in path.read_bytes()]
