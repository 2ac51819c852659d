"""Files and objects as clinics and labs have them."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import mne
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi
from mne_bayes_inverse._data.intake import as_recording
from mne_bayes_inverse._data.reading import good_windows
from mne_bayes_inverse._template.electrodes import electrode_positions
from mne_bayes_inverse._template.sites import scalp_sites
from mne_bayes_inverse._utils import memory

SCALP = [
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "T7",
    "C3",
    "Cz",
    "C4",
    "T8",
    "P7",
    "P3",
    "Pz",
    "P4",
    "P8",
    "O1",
    "O2",
]


@pytest.fixture
def night(depth):
    raw, peaks, _ = depth(duration=40, size=12)
    return dict(zip(raw.ch_names, raw.get_data(), strict=True)), peaks


def read(path, **options):
    return mne.io.read_raw(path, verbose="error", **options)


def test_two_rates_are_read_at_the_right_times(night, write_edf, tmp_path):
    signals, peaks = night
    path = write_edf(tmp_path / "a.edf", signals | {"ECG": np.zeros(40 * 512)}, 40)
    lazy, loaded = read(path).crop(0.3, 38.2), read(path, preload=True).crop(0.3, 38.2)
    ours, theirs = (as_recording(each).get_data([2], 5001, 5700) for each in (lazy, loaded))
    assert_allclose(ours, theirs, atol=0.02 * theirs.std())
    epochs = [mne.make_fixed_length_epochs(each, 2.7) for each in (lazy, loaded)]
    ours, theirs = (as_recording(each).get_data([2])[1:-1] for each in epochs)
    assert_allclose(ours, theirs, atol=0.02 * theirs.std())
    assert_allclose(read(path).detect_spikes().times, peaks, atol=0.01)


@pytest.mark.parametrize("preload", [False, True])
@pytest.mark.parametrize("unit", ["uv", "UV", "nV"])
def test_stated_units_are_converted_once(night, write_edf, tmp_path, unit, preload):
    signals = night[0]
    units = dict.fromkeys(list(signals)[3:], unit)
    raw = read(write_edf(tmp_path / "a.edf", signals, 40, units), preload=preload)
    raw.rename_channels({"B2": "x"}).drop_channels("A1")
    before, expected = raw.get_data(), np.array(list(signals.values()))[1:]
    assert_allclose(as_recording(as_recording(raw)).get_data(), expected, atol=1e-7)
    assert_array_equal(raw.get_data(), before)
    raw.load_data()[:] = expected
    assert_array_equal(as_recording(raw).get_data(), expected)


@pytest.mark.parametrize("unit", ["", "%"])
def test_a_channel_that_is_no_voltage_is_left_out(night, write_edf, tmp_path, unit):
    signals, peaks = night
    raw = read(write_edf(tmp_path / "a.edf", signals, 40, {"A8": unit}))
    with pytest.warns(RuntimeWarning, match="Leaving out.*A8"):
        spikes = raw.detect_spikes(reference="average")
    assert_allclose(spikes.times, peaks, atol=0.01)
    with pytest.warns(RuntimeWarning, match="Leaving out.*A8"):
        assert "A8" not in raw.fit_sobi(3).ch_names
    assert set(raw.get_channel_types()) == {"eeg"}


def test_pauses_are_joins_and_the_clock_holds(night, write_edf, tmp_path):
    signals, peaks = night
    options = {"starts": np.r_[0:21, 31:50], "notes": {24: "BAD_a", 38: "tone"}}
    raw = read(write_edf(tmp_path / "a.edf", signals, 40, **options))
    taken = as_recording(raw)
    windows = [(w.start / 256, w.stop / 256) for w in good_windows(taken, slice(0, raw.n_times))]
    assert windows == [(0, 21), (21, 24), (25, 40)]
    assert taken.annotations.onset[taken.annotations.description == "tone"] == [38]
    raw.detect_spikes().save_events(tmp_path / "events.tsv")
    onsets = np.loadtxt(tmp_path / "events.tsv", skiprows=1, usecols=0)
    assert_allclose(onsets, peaks + 10 * (peaks > 21), atol=0.01)


def test_the_high_pass_is_the_lowest_of_the_channels(night, write_edf, tmp_path):
    filters = dict.fromkeys(night[0], "HP:0.1Hz") | {"B8": "HP:10Hz LP:20Hz"}
    info = as_recording(read(write_edf(tmp_path / "a.edf", night[0], 40, filters=filters))).info
    assert (info["highpass"], info["lowpass"]) == (0.1, 128)


def test_threads_share_no_file_of_epochs(depth, tmp_path):
    epochs = mne.make_fixed_length_epochs(depth(size=12)[0], 2.0, preload=True)
    epochs.save(tmp_path / "a-epo.fif", fmt="double")
    lazy = mne.read_epochs(tmp_path / "a-epo.fif", preload=False)
    expected = epochs.detect_spikes()
    with ThreadPoolExecutor(3) as pool:
        for spikes in pool.map(lambda _: lazy.detect_spikes(n_jobs=2), range(3)):
            assert_allclose(spikes.times, expected.times)


def test_offsets_become_no_currents(simulate, forward):
    evoked = simulate(SCALP, n_times=1200).evoked
    offsets = 5e-3 * np.random.default_rng(0).uniform(-1, 1, (3, 19, 1))
    fit = mbi.make_snc(evoked, forward)
    peak = fit.apply(evoked).data.max()
    raw = mne.io.RawArray(evoked.data + np.hstack(offsets.repeat(400, axis=2)), evoked.info)
    raw.set_annotations(mne.Annotations([0.4, 0.8], [5.0e-2, 0.4], ["boundary", "BAD"]))
    shifted = [mne.EvokedArray(evoked.data + offsets[0], evoked.info, t) for t in (0, -0.3)]
    epochs = mne.EpochsArray(evoked.data + offsets, evoked.info, tmin=-0.3)
    for inst in (raw, *shifted, epochs):
        stc = fit.apply(inst)
        assert 0.6 < (stc[2] if inst is epochs else stc).data.max() / peak < 1.4
    for inst in (raw, shifted[0]):
        assert 0.6 < mbi.apply_snc(inst, forward).data.max() / peak < 1.4


@pytest.mark.parametrize(
    ("picks", "factor", "message"),
    [("eeg", 1e6, "probably uV"), ("mag", 1e15, "probably fT"), ("eeg", 1e-6, "twice")],
)
def test_an_impossible_size_is_refused_with_its_unit(simulate, forward, picks, factor, message):
    evoked = simulate(picks).evoked
    fit = mbi.make_snc_scan(evoked, forward)
    evoked.data *= factor
    for call in (fit.apply, lambda inst: mbi.apply_snc(inst, forward)):
        with pytest.raises(ValueError, match=message):
            call(evoked)


def test_names_match_without_spaces_but_no_type_is_lost(simulate, forward):
    sim = simulate(["MEG 0111", "MEG 0121", "MEG 0131", "MEG 0141", *SCALP])
    fit = mbi.make_snc(sim.evoked, forward, sim.noise_cov)
    renamed = sim.evoked.copy().rename_channels(lambda name: name.replace(" ", "").upper())
    expected = fit.apply(sim.evoked).data
    assert_allclose(mbi.apply_snc(renamed, forward, sim.noise_cov).data, expected)
    assert_allclose(fit.apply(renamed).data, expected)
    with pytest.raises(ValueError, match="no good mag channel in common"):
        mbi.make_snc(renamed.rename_channels(lambda name: name.replace("MEG", "M")), forward)


@pytest.mark.parametrize(
    ("names", "count"),
    [
        ([f"EEG {name}-A1" for name in SCALP], 19),
        ([f"{name}-Cz" for name in SCALP if name != "Cz"], 18),
        (
            [
                "AF3",
                "F7",
                "F3",
                "FC5",
                "T7",
                "P7",
                "O1",
                "O2",
                "P8",
                "T8",
                "FC6",
                "F4",
                "F8",
                "AF4",
            ],
            14,
        ),
        ([*SCALP, "T1", "T2", "T3", "A1", "ECG"], 22),
        ([f"{bank}{n}" for bank in "ABCDEF" for n in range(1, 33)] + ["Cz"], 1),
        ([f"{shaft}{n}" for shaft in "FCPT" for n in range(1, 7)] + ["Fz", "Cz"], 2),
    ],
)
def test_sites_are_told_from_banks_and_shafts(names, count):
    assert len(scalp_sites(names)) == count


def test_bipolar_names_and_repeated_labels_are_not_taken_for_others():
    for names in (["Fp1-F7", "F7-T3", "T3-T5"], ["Fp1-A1", "Fp2-A2", "F3-A1", "F4-A2"]):
        with pytest.raises(ValueError, match="bipolar, or have different references"):
            electrode_positions(mne.create_info(names, 1.0, "eeg"))
    assert mbi.bipolar_pairs(["A1-0", "A1-1", "A2", "A3", "X-0", "X-1"]) == [("A2", "A3")]


def placed(points):
    info = mne.create_info([f"E{n}" for n in range(len(points))], 1.0, "eeg")
    for channel, point in zip(info["chs"], points, strict=True):
        channel["loc"][:3] = point
    return np.array(list(electrode_positions(info).values()))


def test_positions_are_fitted_to_the_scalp_or_refused(head):
    points = np.array([ch["loc"][:3] for ch in head.info["chs"][306:]])
    for scale, shift in [(1, 0.04), (1e3, 0), (0.85, 0), (11, 0.3)]:
        misses = np.linalg.norm(placed(scale * points - [0, 0, shift]) - points, axis=1)
        assert np.median(misses) < 0.005
    for matrix, message in [(np.eye(3)[[1, 0, 2]], "y to the nose"), (np.diag([1, 1, 0]), "flat")]:
        with pytest.raises(ValueError, match=message):
            placed(points @ matrix)


def test_a_montage_places_numbered_banks():
    names = mne.channels.make_standard_montage("biosemi128").ch_names
    info = mne.create_info(names, 1.0, "eeg")
    positions = electrode_positions(info, "biosemi128")
    assert list(positions) == names and positions["A1"][2] > 0.13 and positions["C17"][1] > 0.09
    with pytest.raises(ValueError, match="no file, and none of MNE's"):
        electrode_positions(info, "biosemi")


def test_the_limits_of_containers_and_jobs_count(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**13))
    monkeypatch.setattr(memory, "GROUPS", tmp_path / "groups")
    monkeypatch.setattr(memory, "GROUP_FILES", tmp_path)
    (tmp_path / "groups").write_text("0::/job/step\n")
    (tmp_path / "job").mkdir()
    memory.check_memory(10**10, "")
    with monkeypatch.context() as patch, pytest.raises(MemoryError):
        patch.setenv("SLURM_MEM_PER_NODE", "8000")
        memory.check_memory(10**10, "")
    (tmp_path / "job" / "memory.max").write_text("8000000000\n")
    with pytest.raises(MemoryError):
        memory.check_memory(10**10, "")


def test_the_largest_voxel_of_a_volume_atlas_is_mnes(simulate, spaces, head, tmp_path):
    import nibabel

    forward = spaces["volume"]
    evoked = simulate(forward=forward).evoked.crop(0, 0.004)
    image = nibabel.load(head.subjects_dir / head.subject / "mri" / "T1.mgz")
    numbers = np.zeros(image.shape, np.int32)
    numbers[40:64, 40:80, 40:90], numbers[64:90, 40:80, 40:90] = 1, 2
    nibabel.MGHImage(numbers, image.affine).to_filename(tmp_path / "atlas.mgz")
    atlas = mne.read_vol_labels(
        head.subject,
        tmp_path / "atlas.mgz",
        {"right": 1, "left": 2},
        subjects_dir=head.subjects_dir,
    )
    fit = mbi.make_snc_scan(evoked, forward)
    expected = mne.extract_label_time_course(fit.apply(evoked), atlas, forward["src"], "max")
    assert_allclose(
        fit.extract_label_time_course(evoked, atlas, forward["src"], mode="max"), expected
    )


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
def test_a_montage_table_is_read_as_people_save_it(tmp_path, separator):
    montage = mne.channels.make_standard_montage("biosemi32")
    sites = montage.get_positions()["ch_pos"]
    rows = [["X", "Y", "Z", "Name"], ["n/a", "n/a", "n/a", "Fp1"]]
    rows += [[*map(str, 1e3 * point), name] for name, point in sites.items() if name != "Fp1"]
    text = "\r\n".join(map(separator.join, rows)) + "\r\n\r\n"
    (path := tmp_path / "cap.CSV").write_bytes(text.encode("utf-8-sig"))
    info = mne.create_info(montage.ch_names, 100.0, "eeg")
    found = electrode_positions(info, path)
    del sites["Fp1"]
    expected = electrode_positions(info, mne.channels.make_dig_montage(sites, coord_frame="head"))
    assert list(found) == list(expected)
    assert_allclose(list(found.values()), list(expected.values()), atol=1e-4)
    path.write_text("Fp1,1,2,3\n")
    with pytest.raises(ValueError, match="cap.CSV is unreadable: its first line must name"):
        electrode_positions(info, path)
