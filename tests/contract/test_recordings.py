"""The contract with MNE, for every solver: Epochs, Raw, complex data and methods."""

import importlib
import inspect
import tracemalloc
from types import SimpleNamespace

import mne
import numpy as np
import psutil
import pytest
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi
from mne_bayes_inverse._methods import register


@pytest.fixture
def sim(simulate):
    return simulate(n_times=1200)


@pytest.fixture
def raw(sim):
    return mne.io.RawArray(sim.evoked.data.copy(), sim.evoked.info, first_samp=5000)


def as_epochs(raw, **options):
    events = mne.make_fixed_length_events(raw, duration=0.2)
    return mne.Epochs(raw, events, tmin=0, tmax=0.199, baseline=None, **options)


@pytest.mark.currents
def test_epochs_share_one_fit_and_give_one_estimate_each(make, sim, raw, forward):
    whole = make(sim.evoked, forward, sim.noise_cov, loose=0).apply(sim.evoked).data
    epochs = as_epochs(raw)
    fit = make(epochs, forward, sim.noise_cov, loose=0)
    stcs = fit.apply(epochs)
    assert isinstance(stcs, list) and len(stcs) == 6
    # Epochs are fitted through their average too, so their noise model is not quite the same.
    miss = np.hstack([stc.data for stc in stcs]) - whole
    assert np.linalg.norm(miss) < 0.15 * np.linalg.norm(whole)
    one, other = (fit.apply(epochs, return_generator=True) for _ in range(2))
    assert inspect.isgenerator(one)
    for expected, *interleaved in zip(stcs, one, other, strict=True):
        assert_allclose([stc.data for stc in interleaved], [expected.data] * 2)


@pytest.mark.front_end
def test_rejected_epochs_are_skipped_and_the_input_keeps_them(make, sim, raw, forward):
    raw[0, 250] = 1e-6
    epochs = as_epochs(raw, reject={"mag": 1e-8})
    assert len(make(epochs, forward, sim.noise_cov).apply(epochs)) == 5
    assert len(epochs.events) == 6 and not any(epochs.drop_log)
    with pytest.raises(ValueError, match="No data are left"):
        make(as_epochs(raw, reject={"mag": 1e-30}), forward, sim.noise_cov)


@pytest.mark.parametrize("junk", [1e-6, np.nan])
def test_raw_is_fitted_without_bad_spans_and_applied_to_all(make, sim, raw, forward, error, junk):
    raw[:40, 300:400] = junk
    raw.set_annotations(mne.Annotations([0.3], [0.1], ["BAD_jump"]))
    fit = make(raw, forward, sim.noise_cov)
    assert fit.n_samples == 1100
    assert fit.apply(raw).shape[1] == 1200
    stc = fit.apply(raw, start=400, stop=900)
    assert stc.tmin == raw.times[400]
    assert_allclose(stc.data, fit.apply(raw).data[:, 400:900], 1e-4)
    assert error(stc, sim, forward) < 2


@pytest.mark.front_end
def test_nan_outside_bad_spans_is_refused(make, sim, raw, forward):
    fit = make(raw, forward, sim.noise_cov)
    raw[3, 5] = np.nan
    for call in (lambda: fit.apply(raw), lambda: make(raw, forward, sim.noise_cov)):
        with pytest.raises(ValueError, match="NaN or infinite"):
            call()


@pytest.mark.front_end
def test_offsets_of_raw_do_not_change_the_fit(make, sim, raw, forward):
    expected = make(raw, forward, sim.noise_cov).apply(sim.evoked).data
    raw[:] = raw.get_data() + 1e-9 * np.random.default_rng(0).standard_normal((102, 1))
    stc = make(raw, forward, sim.noise_cov).apply(sim.evoked)
    assert_allclose(stc.data, expected, atol=1e-3 * expected.max())


@pytest.mark.parametrize("method", ["snc", "mem"])  # a linear filter, and one that is not
def test_raw_on_disk_is_streamed(make, sim, raw, spaces, tmp_path):
    forward = spaces["surface"]
    peaks = []
    for copies in (14, 42):
        data = np.tile(sim.evoked.data, copies)
        mne.io.RawArray(data, raw.info).save(tmp_path / "long_raw.fif", overwrite=True)
        long = mne.io.read_raw_fif(tmp_path / "long_raw.fif")
        tracemalloc.start()
        fit = make(long, forward, sim.noise_cov)
        label = mne.Label(forward["src"][0]["vertno"], hemi="lh")
        courses = fit.extract_label_time_course(long, label, forward["src"])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert not long.preload
        assert_allclose(courses[:, -1200:], courses[:, :1200], 1e-4)
    assert peaks[1] < peaks[0] + 0.2 * data.nbytes


def test_a_result_too_large_for_memory_is_refused_with_the_way_out(
    method, sim, raw, forward, monkeypatch
):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10**7))
    apply = getattr(mbi, f"apply_{method}")
    with pytest.raises(MemoryError, match=r"GB.*label, start and stop"):
        apply(raw, forward, sim.noise_cov)
    with pytest.raises(MemoryError, match="return_generator=True"):
        apply(as_epochs(raw), forward, sim.noise_cov)
    assert apply(raw, forward, sim.noise_cov, stop=100).shape[1] == 100
    assert len(list(apply(as_epochs(raw), forward, sim.noise_cov, return_generator=True))) == 6


def test_complex_data_pass_through_a_fit_but_are_not_fitted(make, sim, raw, forward):
    fit, analytic = make(raw, forward, sim.noise_cov), raw.copy().apply_hilbert()
    stc = fit.apply(analytic, pick_ori="normal")
    imaginary = mne.io.RawArray(analytic.get_data().imag, raw.info)
    assert_allclose(
        stc.data.real, fit.apply(raw, pick_ori="normal").data, atol=1e-10 * abs(stc.data).max()
    )
    assert_allclose(
        stc.data.imag,
        fit.apply(imaginary, pick_ori="normal").data,
        atol=1e-10 * abs(stc.data).max(),
    )
    with pytest.raises(TypeError, match="Complex data cannot be fitted"):
        make(analytic, forward, sim.noise_cov)


def test_solvers_are_methods_and_apply_is_make_then_apply(method, simulate, spaces):
    sim = simulate(forward=(forward := spaces["surface"]), n_times=150)
    raw = mne.io.RawArray(sim.evoked.data, sim.evoked.info)
    epochs = mne.EpochsArray(sim.evoked.data[None], sim.evoked.info)
    for inst in (sim.evoked, raw, epochs):
        direct = getattr(inst, f"apply_{method}")(forward, sim.noise_cov, tmin=0.1, start=5)
        fitted = getattr(inst, f"make_{method}")(forward, sim.noise_cov, tmin=0.1)
        pair = (direct, fitted.apply(inst, start=5))
        assert_allclose(*((stc[0] if inst is epochs else stc).data for stc in pair))


def test_registration_respects_other_owners_and_can_be_repeated(monkeypatch):
    monkeypatch.setattr(mne.Evoked, "apply_snc", importlib.import_module)
    register(mbi.apply_snc)
    assert mne.Evoked.apply_snc is importlib.import_module
    assert mne.BaseEpochs.apply_snc is mbi.apply_snc


def test_verbose_sets_the_log_level_for_the_call(make, simulate, spaces, capsys):
    sim = simulate(forward=(forward := spaces["surface"]))
    make(sim.evoked, forward, sim.noise_cov, verbose=True)
    log = capsys.readouterr().out
    assert "102 channels, of rank 102" in log and len(log.splitlines()) == 2
    make(sim.evoked, forward, sim.noise_cov)
    assert not capsys.readouterr().out


def conditions(sim, naves, rng):
    """The same sources, in the noise of each number of trials."""
    noise = np.linalg.cholesky(sim.noise_cov.data)
    return [
        mne.EvokedArray(
            sim.evoked.data + 20 * noise @ rng.normal(size=sim.evoked.data.shape) / nave**0.5,
            sim.evoked.info,
            nave=nave,
        )
        for nave in naves
    ]


def test_a_list_of_evoked_gets_one_fit_and_no_false_difference(method, simulate, forward):
    sim = simulate(snr_db=20, n_sources=1)
    pair = conditions(sim, (40, 160), np.random.default_rng(0))
    stcs = getattr(mbi, f"apply_{method}")(pair, forward, sim.noise_cov, pick_ori="normal")
    fit = getattr(mbi, f"make_{method}")(pair, forward, sim.noise_cov)
    assert fit.nave == 100
    for stc, evoked in zip(stcs, pair, strict=True):
        assert_allclose(stc.data, fit.apply(evoked, pick_ori="normal").data)
    truth = sim.stc.data[sim.stc.data.any(axis=1)][0]
    few, many = (np.abs(stc.data @ truth).max() for stc in stcs)
    assert few == pytest.approx(many, rel=0.05)


def test_a_condition_counts_by_its_trials(simulate, forward, error):
    sim = simulate(snr_db=20)
    pair = conditions(sim, (400, 1), np.random.default_rng(0))
    assert error(mbi.apply_snc(pair, forward)[0], sim, forward) < 2


def test_what_is_bad_in_one_condition_is_bad_in_all(simulate, forward):
    first = simulate().evoked
    second = first.copy().drop_channels(first.ch_names[0])
    second.info["bads"] = [first.ch_names[1]]
    second.add_proj(mne.compute_proj_evoked(second, n_mag=5)[4:])
    fit = mbi.make_snc((first, second), forward)
    assert fit.ch_names == first.ch_names[2:] and fit.rank == 99
    assert not first.info["bads"] and not first.info["projs"]


def test_unlike_conditions_are_refused(sim, raw, forward):
    for inst, message in [
        ([], "empty list"),
        ([sim.evoked, raw], "Each item of inst must be an Evoked"),
        ([sim.evoked, sim.evoked.copy().shift_time(0.1)], "differ in their times"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            mbi.apply_snc(inst, forward)
