"""Editing a detection, its rates and figures, and the way to its sources."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi


@pytest.fixture
def found(depth):
    source, peaks, _ = depth(size=12, duration=60)
    raw = mne.io.RawArray(source.get_data(), source.info, first_samp=700)
    return raw, peaks, raw.detect_spikes()


def test_single_events_are_dropped_added_moved_and_reassigned(found, tmp_path):
    raw, peaks, spikes = found
    fewer = spikes.drop([0, 2])
    assert_allclose(fewer.times, np.delete(spikes.times, [0, 2]))
    assert np.sum(fewer.rejected["reason"] == "reviewed") == 2 and len(spikes) == len(peaks)
    assert fewer.components[0].rate == pytest.approx(spikes.components[0].rate - 1, abs=0.01)
    again = fewer.add(raw, peaks[[0, 2]] + 0.03)
    assert_allclose(again.times, peaks, atol=0.006)
    assert_array_equal(again.labels, spikes.labels)
    assert "reviewed" not in set(again.rejected["reason"])
    edited = spikes.move(raw, 1, peaks[1] + 0.1).reassign(1, 1)
    edited.save(tmp_path / "a.h5")
    row = mbi.read_fit(tmp_path / "a.h5").to_data_frame().iloc[1]
    assert (row["time"], row["component"]) == pytest.approx((peaks[1] + 0.1, 1))
    for edit, message in [
        (lambda: spikes.add(raw, 61), "from 0 to 60"),
        (lambda: spikes.reassign(0, 5), "no component 5"),
    ]:
        with pytest.raises(ValueError, match=message):
            edit()


def test_a_round_trip_through_annotations_keeps_all_that_was_not_edited(found, tmp_path):
    raw, peaks, spikes = found
    raw.set_annotations(spikes.annotations).save(tmp_path / "a_raw.fif")
    raw = mne.io.read_raw(tmp_path / "a_raw.fif")
    pd.testing.assert_frame_equal(spikes.review(raw).to_data_frame(), spikes.to_data_frame())
    raw.annotations.delete([0, 1])
    raw.annotations.append(raw.first_time + peaks[1] - 0.08, 0.2, "spike")
    reviewed = spikes.review(raw)
    assert_allclose(reviewed.times, peaks[1:], atol=0.006)
    assert reviewed.average(raw, 0).nave == spikes.average(raw, 0).nave - 1


def test_own_marks_give_components_that_search_further(found):
    raw, peaks, spikes = found
    marked = mbi.mark_spikes(raw, peaks[:9] + 0.02)
    assert_allclose(marked.times, peaks[:9], atol=0.006)
    assert_array_equal(marked.labels, spikes.labels[:9])
    assert_allclose(marked.apply(raw).times, peaks, atol=0.01)
    with pytest.raises(ValueError, match="no mark"):
        raw.mark_spikes()


def test_rates_are_given_for_each_contact_and_stage(found):
    raw, peaks, spikes = found
    raw.set_annotations(mne.Annotations([0, 20], [20, 0], ["Sleep stage W", "N2"]))
    rates = spikes.rates(raw).set_index(["stage", "channel"])
    first = peaks[spikes.labels == 0]
    assert rates.loc[("all", "A3"), "largest"] == len(first)
    assert rates.loc[("W", "A3"), "per_minute"] == pytest.approx(3 * np.sum(first < 20))
    assert rates.loc[("N2", "A3"), "minutes"] == pytest.approx(2 / 3)
    assert rates.loc[("all", "B6"), "leads"] >= 5 and rates.loc[("all", "B7"), "leads"] == 0


def test_unrelated_spikes_are_never_averaged(found):
    raw, _, spikes = found
    with pytest.raises(ValueError, match="unrelated"):
        spikes.reassign(np.arange(len(spikes)), -1).average(raw)


def test_events_are_drawn_in_a_bipolar_montage_with_a_scale(found):
    raw, peaks, spikes = found
    panels = mbi.viz.plot_spike_events(spikes, raw, peaks[:2], show=False).axes
    assert panels[0].get_yticklabels()[0].get_text() == "A1-A2"
    assert panels[1].texts[0].get_text().endswith("µV")
    overlay = mbi.viz.plot_spike_overlay(spikes, raw, 0, show=False).axes[0]
    assert overlay.lines[-1].get_ydata().max() == pytest.approx(600, rel=0.2)


def test_a_component_is_taken_to_its_generator(head, simulate):
    info = simulate("eeg").evoked.resample(200).info
    sim = mbi.simulation.simulate_spikes(info, head.forward, duration=60, size=10, area=15, rng=0)
    options = {"n_resamples": 3, "solver_options": {"loose": 0}}
    (source,) = sim.raw.detect_spikes().localize(sim.raw, head.forward, **options)
    inside, shares = sim.stc.data[:, 0] != 0, source.consensus.data[:, 0]
    assert shares[inside].mean() > 0.5 > 10 * shares[~inside].mean()
    assert 7 < source.area_interval[0] <= source.area <= source.area_interval[1] < 35
    assert source.gof > 80 and source.spread < 15 and source.stc.tmin < -0.005


def test_spikes_at_an_edge_cost_only_their_own_source(head, simulate):
    info = simulate("eeg").evoked.resample(200).info
    sim = mbi.simulation.simulate_spikes(info, head.forward, duration=60, size=10, rng=0)
    raw = sim.raw.copy().crop(sim.times[0] - 0.3, sim.times[0] + 5)
    spikes = mbi.mark_spikes(raw, [0.3])
    with pytest.warns(RuntimeWarning, match="not localised.*0.5 s before"):
        assert spikes.localize(raw, head.forward) == []
    with pytest.raises(ValueError, match="meets an edge"):
        spikes.average(raw, tmin=-0.5)
