"""What the spike detector finds, and what it leaves alone."""

import tracemalloc
from functools import partial

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_spikes
from mne_bayes_inverse.simulation._spikes import spike_wave
from mne_bayes_inverse.spikes import _scan
from mne_bayes_inverse.spikes._classic import _runs, codes_for_noise, histogram_threshold
from mne_bayes_inverse.spikes._signal.montage import make_montage
from mne_bayes_inverse.spikes._signal.stream import Stream


def add(raw, rows, times, wave):
    """Add a wave, in deviations of the background, at each of these times."""
    for time in times:
        raw[rows] = raw[rows][0] + 50e-6 * wave(raw.times - time)
    return raw


@pytest.mark.parametrize("sfreq", [128, 250, 499.907, 2048])
@pytest.mark.parametrize(("frequency", "gain"), [(10, 1), (30, 0.999), (40, 0.5), (50, 0), (60, 0)])
def test_slopes_are_differences_of_the_low_passed_signal(sfreq, frequency, gain):
    wave = 1e4 + np.sin(2 * np.pi * frequency * np.arange(int(4 * sfreq)) / sfreq)
    raw = mne.io.RawArray(wave[None], mne.create_info(1, sfreq, "seeg"))
    stream = Stream(raw, make_montage(raw, None, None), None)
    expected = np.diff(np.sin(2 * np.pi * frequency * np.arange(31, 480) / stream.rate))
    assert_allclose(stream.read(32, 480)[0][0], gain * expected, atol=5e-3)


@pytest.mark.parametrize("sfreq", [128, 200, 499.907, 2000])
def test_peaks_components_channels_and_lags_are_right(depth, sfreq):
    raw, peaks, kinds = depth(sfreq, size=12)
    spikes = raw.detect_spikes()
    assert_allclose(spikes.times, peaks, atol=0.006)
    assert_array_equal(spikes.labels, kinds)
    first, second = spikes.components[:2]
    assert (first.rate, second.rate) == pytest.approx((13, 6.5), rel=0.01)
    assert set(np.flatnonzero(first.basis > 0.2)) == {1, 2, 3}
    assert first.waveform[2].max() == pytest.approx(600e-6, rel=0.12)
    assert abs(first.waveform_times[first.waveform[2].argmax()]) < 0.005
    assert first.activation[int(peaks[0] * 8) + np.arange(-1, 2)].max() > first.threshold
    events = [
        dict(zip(*each, strict=True)) for each in zip(spikes.channels, spikes.lags, strict=True)
    ][2::3]
    assert np.median([each["B7"] - each["B6"] for each in events]) == pytest.approx(0.015, abs=3e-3)


def test_events_ignore_units_polarity_order_offsets_hum_and_flat_channels(depth):
    raw = depth()[0]
    data = -1e6 * raw.get_data()[::-1] + 1e6 + 200 * np.sin(2 * np.pi * 60 * raw.times)
    other = mne.io.RawArray(np.r_[data, 0 * data[:2]], mne.create_info(18, 256, "ecog"))
    assert_allclose(other.detect_spikes().times, raw.detect_spikes().times, atol=1e-3)


def test_chunks_jobs_and_streaming_change_nothing(depth, tmp_path, monkeypatch):
    raw = depth(duration=200)[0]
    raw.save(tmp_path / "raw.fif", fmt="double")
    expected, before = raw.detect_spikes(), raw.get_data()
    assert_array_equal(raw.get_data(), before)
    monkeypatch.setattr(_scan, "HELD", 0)
    for options in ({"chunk_duration": 0.7}, {"chunk_duration": 1000}, {"n_jobs": 2}):
        on_disk = mne.io.read_raw(tmp_path / "raw.fif")
        spikes = on_disk.detect_spikes(**options)
        assert_allclose(spikes.times, expected.times, atol=1e-6)
        assert spikes.channels == expected.channels and not on_disk.preload


def test_memory_does_not_grow_with_the_recording(depth, monkeypatch):
    monkeypatch.setattr(_scan, "HELD", 0)
    peaks = []
    for duration in (120, 120, 1200):
        raw = depth(128, duration, size=0)[0]
        tracemalloc.start()
        raw.detect_spikes()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_the_baseline_follows_the_state(depth):
    raw, peaks, _ = depth(duration=300, size=10)
    raw[:] = raw[:][0] * np.interp(raw.times, [110, 190], [1, 4])
    times = raw.detect_spikes().times
    assert np.abs(times[:, None] - peaks).min(axis=0).max() < 0.01
    assert len(times) <= 1.03 * len(peaks)


@pytest.mark.parametrize("method", ["matched", "classic"])
def test_noise_and_zeros_give_no_spikes(depth, method):
    raw = depth(size=0)[0]
    for data in (raw, raw.copy().apply_function(lambda x: 0 * x)):
        spikes = data.detect_spikes(method=method)
        assert len(spikes) == len(spikes.annotations) == len(spikes.to_data_frame()) == 0
        assert len(spikes.apply(data)) == 0
        for kind in ("components", "activations", "rate", "consensus"):
            spikes.plot(kind, show=False).canvas.draw()


def test_one_channel_and_one_spike_are_enough(depth):
    raw, peaks, kinds = depth(size=12)
    assert_allclose(raw.detect_spikes(picks="A3").times, peaks[kinds == 0], atol=0.01)
    assert len(raw.detect_spikes(picks="A3", method="classic")) == np.sum(kinds == 0)
    lone = add(depth(size=0, duration=5)[0], [4, 5], [2.2], lambda t: 20 * spike_wave(t))
    assert_allclose(lone.detect_spikes().times, [2.2], atol=0.004)
    assert_array_equal(lone.detect_spikes().labels, [-1])


ARTIFACTS = {
    "everywhere": (slice(None), lambda t: 15 * spike_wave(t)),
    "not_isolated": ([4, 5], lambda t: 8 * np.sin(80 * t) * np.exp(-((t / 0.4) ** 2))),
    "not_pointed": ([4, 5], lambda t: 40 * norm.cdf(t / 0.01) * np.exp(-t.clip(0) / 0.3)),
    "loose_contact": ([4], lambda t: 15 * (t > 0) * np.exp(-t.clip(0) / 0.1)),
}


@pytest.mark.parametrize("reason", ARTIFACTS)
def test_artifacts_are_rejected_with_their_reason(depth, reason):
    rows, wave = ARTIFACTS[reason]
    times = np.arange(5, 115, 9.3)
    raw = add(depth(size=0)[0], rows, times, wave)
    spikes = raw.detect_spikes()
    assert len(spikes) == 0
    assert spikes.loose_contacts == ["A5"] * (reason == "loose_contact")
    rejected = spikes.rejected.query("reason == @reason")["time"].to_numpy()
    assert np.all(np.abs(rejected[:, None] - times).min(axis=0) < 0.4)
    assert reason not in set(raw.detect_spikes(allow=reason).rejected["reason"])


def test_generalised_discharges_can_be_allowed(depth):
    raw = add(depth(size=0)[0], slice(None), [20, 41, 77, 90], ARTIFACTS["everywhere"][1])
    assert_allclose(raw.detect_spikes(allow=["everywhere"]).times, [20, 41, 77, 90], atol=0.01)


@pytest.mark.parametrize("name", ["EKG1", "A8"])
def test_a_heartbeat_is_no_spike(depth, name):
    raw, peaks, _ = depth(size=14, duration=60)
    beats = np.cumsum(np.random.default_rng(0).normal(0.9, 0.01, 65))
    raw.set_channel_types({"A8": "eeg"}).rename_channels({"A8": name})
    spikes = add(raw, [6, 7, 8], beats, lambda t: 8 * spike_wave(1.3 * t)).detect_spikes()
    assert np.abs(spikes.times[:, None] - peaks).min(axis=1).max() < 0.05
    assert len(spikes) > 0.8 * len(peaks)


def test_what_is_largest_at_the_eyes_is_no_spike(depth):
    raw, peaks, kinds = depth(size=12)
    raw.set_channel_types({"A3": "eog"})
    spikes = raw.detect_spikes()
    assert_allclose(spikes.times, peaks[kinds == 1], atol=0.01)
    assert np.sum(spikes.rejected["reason"] == "eye_movement") > 20


def test_periodic_discharges_are_found(depth):
    times = 1 + np.cumsum(np.random.default_rng(0).uniform(0.55, 0.85, 80))
    raw = add(depth(size=0, duration=60)[0], [2, 3, 4], times, lambda t: 8 * spike_wave(t))
    assert_allclose(raw.detect_spikes().times, times, atol=0.01)


def test_the_classic_method_finds_large_spikes(depth):
    raw, peaks, _ = depth(size=25)
    spikes = raw.detect_spikes(method="classic", n_restarts=5)
    assert [each.rank for each in spikes.consensus] == [2, 3, 4, 5]
    assert ["codes for noise"] in [each.reasons for each in spikes.components]
    assert_allclose(spikes.times, peaks, atol=0.02)
    assert spikes.to_data_frame()["duration"].between(0.1, 0.5).all()
    assert_allclose(spikes.apply(raw).times, spikes.times)
    sparse = raw.detect_spikes(method="classic", rank=3, sparseness=0.8, n_restarts=2)
    assert_allclose([(4 - each.basis.sum()) / 3 for each in sparse.components], 0.8, atol=1e-3)


def test_the_steps_of_the_classic_method():
    rng = np.random.default_rng(0)
    noise = rng.normal(10, 1, (3, 50_000))
    assert histogram_threshold(noise[0]) == pytest.approx(12.3, abs=0.2)  # 2 smoothed deviations
    noise[1, ::500] = 100
    assert_array_equal(codes_for_noise(noise), [True, False, True])
    above = np.array(list("1100111001111000000111")) == "1"
    assert_array_equal(_runs(above, 128), [[4, 13], [19, 22]])


@pytest.mark.parametrize("picks", ["eeg", "meg"])
def test_scalp_and_meg_spikes_go_into_mem(head, simulate, picks):
    info = simulate(picks).evoked.resample(250).info
    sim = simulate_spikes(info, head.forward, size=10, rng=1)
    spikes = mbi.detect_spikes(sim.raw)
    assert_allclose(spikes.times, sim.times, atol=0.01)
    evoked = spikes.average(sim.raw)
    assert evoked.nave == 30 and abs(evoked.times[evoked.data.std(axis=0).argmax()]) < 0.005
    stc = mbi.apply_mem(evoked, head.forward, loose=0).crop(0, 0)
    assert np.corrcoef(stc.data[:, 0], sim.stc.data[:, 0])[0, 1] > 0.6


SCALP = [
    "Fp1",
    "Fp2",
    "F7",
    "F3",
    "Fz",
    "F4",
    "F8",
    "T3",
    "C3",
    "Cz",
    "C4",
    "T4",
    "T5",
    "P3",
    "Pz",
    "P4",
    "T6",
    "O1",
    "O2",
]


def scalp(depth, duration, rng):
    data = np.vstack(
        [depth(duration=duration, size=0, rng=2 * rng + k)[0].get_data() for k in (0, 1)]
    )
    return mne.io.RawArray(data[:19], mne.create_info(SCALP, 256, "eeg"))


def hits(found, times):
    return np.sum(np.abs(np.r_[found, -1][:, None] - times).min(axis=0) < 0.06)


@pytest.mark.parametrize(("duration", "step"), [(60, 4.0), (30, 20.0), (10, 0.8)])
def test_asymmetric_discharges_are_found_be_they_many_single_or_periodic(depth, duration, step):
    counts = []
    for seed, rng in enumerate(map(np.random.default_rng, range(12))):
        raw, times = scalp(depth, duration, seed), np.arange(0.6 * step, duration - 1, step)
        times += rng.uniform(-0.2, 0.2, len(times))
        rise, fall = rng.uniform([0.025, 0.03], [0.05, 0.1])
        knots, heights = [-rise, 0, fall, fall + 0.15, fall + 0.35], [0, -12, 5, -5, 0]
        for row, weight in zip([2, 7, 12, 0], [1, 0.8, 0.4, 0.3], strict=True):
            add(raw, [row], times, partial(np.interp, xp=knots, fp=weight * np.array(heights)))
        found = raw.detect_spikes().times
        counts.append([2 * hits(found, times), len(found) + len(times)])
    assert np.divide(*np.sum(counts, axis=0)) > 0.9


@pytest.mark.parametrize("kind", ["stimulation", "glitch", "lost packet"])
def test_pulses_of_a_few_milliseconds_are_no_spikes(depth, kind):
    raw, peaks, _ = depth(512.0, size=12)
    data = raw.get_data() + 1e-3 * np.random.default_rng(0).uniform(-1, 1, (16, 1))
    for sample in (512 * (peaks[:-1] + 1)).astype(int):
        if kind == "stimulation":
            data[8:12, sample : sample + 2] += 4e-3 * np.outer([0.3, 1, -1, -0.3], [1, -0.7])
        elif kind == "glitch":
            data[9, sample] += 2e-3
        else:
            data[:, sample : sample + 4] = 0
    assert_allclose(mne.io.RawArray(data, raw.info).detect_spikes().times, peaks, atol=0.01)


def test_an_ecg_under_another_name_costs_no_spike(depth):
    raw, peaks, _ = depth(size=10)
    beats = np.cumsum(np.random.default_rng(0).normal(0.7, 0.02, 170))
    add(raw.rename_channels({"A8": "X1"}), [7], beats, lambda t: 150 * spike_wave(1.3 * t))
    assert_allclose(raw.detect_spikes().times, peaks, atol=0.01)


def test_a_loose_contact_vetoes_only_what_it_shows_alone(depth):
    raw, peaks, _ = depth(size=12)
    spikes = add(raw, [2], peaks[::3] + 1.2, ARTIFACTS["loose_contact"][1]).detect_spikes()
    assert spikes.loose_contacts == ["A3"]
    assert_allclose(spikes.times, peaks, atol=0.01)


def test_sensitivity_is_a_threshold_on_the_score_and_a_cut_changes_little(depth):
    changed = total = 0
    for seed in range(6):
        raw = depth(size=4, rng=seed)[0]
        strict, usual = (raw.detect_spikes(sensitivity=each) for each in (0.05, 0.5))
        assert len(strict) == np.sum(usual.to_data_frame()["score"] > 0.95)
        later = usual.times[usual.times > 1]
        cut = raw.crop(1).detect_spikes().times + 1
        changed += len(cut) + len(later) - 2 * hits(cut, later)
        total += len(later)
    assert changed < 0.08 * total


def test_bipolar_scalp_eeg_is_the_longitudinal_montage():
    pairs = ["-".join(pair) for pair in mbi.bipolar_pairs([*SCALP, "A1", "A2"])]
    assert pairs[:5] == ["Fp1-F7", "F7-T3", "T3-T5", "T5-O1", "Fp2-F8"]
    assert pairs[-2:] == ["Fz-Cz", "Cz-Pz"] and len(pairs) == 18
