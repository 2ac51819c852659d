"""Saved fits."""

import dataclasses
import pickle
import subprocess
import sys
from pathlib import Path

import h5py
import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi
from mne_bayes_inverse._io import schema
from mne_bayes_inverse._io.codecs import Field, Group

DATA = Path(__file__).parents[1] / "data"


@pytest.fixture
def saved(sim, forward, tmp_path):
    fit = mbi.make_snc(sim.evoked, forward)
    fit.save(tmp_path / "fit.h5")
    return fit, tmp_path / "fit.h5"


@pytest.mark.parametrize("kind", ["surface", "mixed"])
def test_a_reloaded_fit_is_the_same(make, simulate, spaces, kind, tmp_path):
    sim = simulate(forward=spaces[kind], n_artifacts=2, artifact_db=-10)
    sim.evoked.add_proj(mne.preprocessing.compute_proj_hfc(sim.evoked.info)).apply_proj()
    fit = make(sim.evoked, spaces[kind], sim.noise_cov)
    fit.save(path := tmp_path / "sub ü $1.h5")
    for again in (mbi.read_fit(str(path)), pickle.loads(pickle.dumps(fit))):
        assert repr(again) == repr(fit)
        stc, expected = (each.apply(sim.evoked, pick_ori="vector") for each in (again, fit))
        assert (type(stc), stc.subject) == (type(expected), expected.subject)
        assert_allclose(stc.data, expected.data, atol=1e-20)
        assert_allclose(again.whitener, fit.whitener, atol=1e-6 * np.abs(fit.whitener).max())
        if isinstance(fit, mbi.ChampagneFit):
            assert_array_equal(again.posterior_std().data, fit.posterior_std().data)
            assert again.sensor_noise == pytest.approx(fit.sensor_noise, abs=0, rel=1e-9)


def test_format_version_1_still_opens():
    fit = mbi.read_fit(DATA / "champagne-v1.h5")
    evoked = mne.EvokedArray(1e-6 * np.cos(np.arange(19))[:, None], fit.info)
    expected = np.load(DATA / "champagne-v1-estimate.npy")
    assert expected.any()
    assert_allclose(fit.apply(evoked, pick_ori="vector").data, expected, atol=1e-18)
    assert (fit.method, fit.rank, fit.n_factors, fit.converged) == ("snc", 18, 1, True)


@pytest.mark.parametrize("name", ["mem", "hierarchical"])
def test_distributed_fits_of_format_version_1_still_open(name):
    fit = mbi.read_fit(DATA / f"{name}-v1.h5")
    evoked = mne.EvokedArray(1e-6 * np.cos(np.arange(19))[:, None], fit.info)
    expected = np.load(DATA / f"{name}-v1-estimate.npy")
    assert_allclose(fit.apply(evoked).data, expected, atol=1e-3 * np.abs(expected).max())


def test_nothing_is_overwritten_unasked(saved):
    fit, path = saved
    path.write_text("precious")
    with pytest.raises(FileExistsError, match="exists"):
        fit.save(path)
    assert path.read_text() == "precious"
    fit.save(path, overwrite=True)
    assert mbi.read_fit(path).n_sources == fit.n_sources
    with pytest.raises(FileNotFoundError, match="folder"):
        fit.save(path.parent / "nowhere" / "fit.h5")
    with pytest.raises(IsADirectoryError):
        fit.save(path.parent, overwrite=True)


def test_a_failed_save_leaves_the_old_file_and_nothing_else(saved, monkeypatch):
    fit, path = saved
    before = path.read_bytes()

    def full_disk(*args, **kwargs):
        raise OSError("No space left on device")

    monkeypatch.setattr(h5py.Group, "create_dataset", full_disk)
    with pytest.raises(OSError, match="No space"):
        fit.save(path, overwrite=True)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("damage", ["empty", "half", "last byte", "flipped", "text"])
def test_a_damaged_file_gets_a_clear_error(saved, damage):
    path = saved[1]
    content = bytearray(path.read_bytes())
    half = len(content) // 2
    content[half] ^= damage == "flipped"
    cuts = {"empty": b"", "half": content[:half], "last byte": content[:-1], "text": b"a,b\n1,2"}
    path.write_bytes(cuts.get(damage, content))
    with pytest.raises(ValueError, match="fit.h5 is damaged, cut short or not a saved fit"):
        mbi.read_fit(path)


def test_foreign_future_and_missing_files_get_clear_errors(saved, sim):
    path = saved[1]
    sim.stc.save(path.parent / "other-stc.h5", ftype="h5")
    with pytest.raises(ValueError, match="an HDF5 file, but not a fit"):
        mbi.read_fit(path.parent / "other-stc.h5")
    with h5py.File(path, "r+") as file:
        file.attrs["version"] = 99
    with pytest.raises(ValueError, match="version 99.*Upgrade"):
        mbi.read_fit(path)
    with pytest.raises(FileNotFoundError):
        mbi.read_fit(path.parent / "missing.h5")


def assert_same(first, second):
    """Compare all fields, however deep."""
    assert type(first) is type(second)
    if isinstance(first, mne.Info):
        assert first.ch_names == second.ch_names
        assert first.get_channel_types() == second.get_channel_types()
        assert_array_equal(*([ch["loc"] for ch in each["chs"]] for each in (first, second)))
    elif dataclasses.is_dataclass(first):
        for field in dataclasses.fields(first):
            assert_same(getattr(first, field.name), getattr(second, field.name))
    elif isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif hasattr(first, "toarray"):
        assert_array_equal(first.toarray(), second.toarray())
    else:
        np.testing.assert_equal(first, second)


@pytest.mark.parametrize("kind", ["champagne", "mem", "hierarchical", "spikes"])
def test_version_1_is_saved_again_as_version_2_without_loss(kind, tmp_path):
    old = mbi.read_fit(DATA / f"{kind}-v1.h5")
    old.save(path := tmp_path / "again.h5")
    assert_same(mbi.read_fit(path), old)
    with h5py.File(path) as file:
        header = [file.attrs[key] for key in ("version", "release", "kind")]
    assert header == [2, mbi.__version__, kind]


def test_the_migration_of_spikes_keeps_each_value_under_its_new_name():
    spikes = mbi.read_fit(DATA / "spikes-v1.h5")
    with h5py.File(DATA / "spikes-v1.h5") as file:
        stored, component = file["fit/components/0"], spikes.components[0]
        assert_array_equal(component.channel_weights, stored["patterns"])
        assert_array_equal(component.time_weights, stored["courses"])
        assert component.measures["pointedness"] == stored["measures"][3]
    assert spikes.ch_names == [f"{shaft}{number}" for shaft in "AB" for number in range(1, 9)]


def test_the_schema_names_every_field():
    groups = [each for each in vars(schema).values() if isinstance(each, Group)]
    assert set(schema.KINDS.values()) < set(groups)
    for group in groups:
        stored = {field.attribute for field in group.fields.values()}
        assert stored == {field.name for field in dataclasses.fields(group.cls)}


def test_an_entry_may_be_missing_only_if_it_has_a_default():
    point = dataclasses.make_dataclass("Point", ["x", "y"])
    group = Group(point, east="x", north=Field("y", default=7))
    assert group.encode(point(1, 2)) == {"east": 1, "north": 2}
    assert group.decode({"east": 1}) == point(1, 7)
    with pytest.raises(KeyError, match="east"):
        group.decode({"north": 2})


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_file_that_another_process_has_open_is_read(saved, mode):
    fit, path = saved
    code = "import sys, h5py; file = h5py.File(*sys.argv[1:]); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, path, mode], **pipes) as holder:
        assert holder.stdout.readline()
        assert mbi.read_fit(path).summary == fit.summary


@pytest.mark.parametrize("name", ["champagne", "mem", "hierarchical", "spikes"])
def test_format_version_2_still_opens(name):
    old, new = (mbi.read_fit(DATA / f"{name}-v{version}.h5") for version in (1, 2))
    assert repr(new) == repr(old)
    if name == "spikes":
        assert_array_equal(new.times, old.times)
    else:
        evoked = mne.EvokedArray(1e-6 * np.cos(np.arange(19))[:, None], new.info)
        assert_allclose(new.apply(evoked).data, old.apply(evoked).data, atol=1e-20)
