"""Sources that come and go, artifacts that the brain cannot make, and the test of no response."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.ndimage import gaussian_filter1d

import mne_bayes_inverse as mbi

pytestmark = pytest.mark.filterwarnings("ignore:The data hold no significant response")

TIMES = np.arange(-50, 200) / 250
SEEDS = range(10)


def bump(centre, width=0.025):
    return np.exp(-0.5 * ((TIMES - centre) / width) ** 2)


@pytest.fixture(scope="module")
def study(simulate):
    """Simulate EEG trials of two sources with these time courses, in slow background activity."""

    def study(seed, courses, n_trials=1):
        sim = simulate("eeg", snr_db=200, rng=seed)
        currents = sim.stc.data[sim.stc.data.any(axis=1)]
        fields = sim.evoked.data @ np.linalg.pinv(currents)
        values, vectors = np.linalg.eigh(sim.noise_cov.data)
        noise = np.random.default_rng(seed).standard_normal((n_trials, len(values), len(TIMES)))
        noise = vectors * np.sqrt(values.clip(0)) @ gaussian_filter1d(noise, 1.5, mode="wrap")
        data = fields / fields.std(axis=0) @ np.array(courses) + noise / noise.std()
        epochs = mne.EpochsArray(1e-6 * data, _info(sim.evoked), tmin=TIMES[0])
        return (epochs.average() if n_trials == 1 else epochs), sim

    return study


def _info(evoked):
    return evoked.copy().resample(250).info


@pytest.mark.parametrize(
    "courses",
    [[3 * bump(0.1), 3 * bump(0.4)], [3 * bump(0.1), 2 * np.sin(60 * TIMES)]],
    ids=["brief", "brief and lasting"],
)
def test_sources_are_found_in_a_whole_epoch(study, forward, courses):
    errors = []
    for seed in SEEDS:
        evoked, sim = study(seed, courses)
        errors.extend(sim.errors(mbi.make_snc(evoked, forward).positions))
    assert np.mean(np.array(errors) < 0.015) >= 0.85


@pytest.mark.parametrize(("n_trials", "size"), [(1, 4), (24, 0.8)])
def test_the_p_value_tells_a_response_from_none(study, forward, n_trials, size):
    def rate(size):
        data = (study(seed, [size * bump(0.1), size * bump(0.3)], n_trials)[0] for seed in SEEDS)
        return np.mean([mbi.make_snc(each, forward).significant for each in data])

    assert rate(0) <= 0.2 and rate(size) >= 0.9


def test_cleaning_keeps_strong_activity_of_the_brain(study, forward):
    for seed in SEEDS:
        evoked, _ = study(seed, [30 * bump(0.35, 0.1), 10 * np.sin(60 * TIMES)])
        evoked.set_eeg_reference()
        cleaned = mbi.make_snc(evoked, forward).clean(evoked)
        assert np.sum(cleaned.data**2) > 0.95 * np.sum(evoked.data**2)


def test_a_blink_is_an_artifact_and_no_source(study, forward):
    good = 0
    for seed in SEEDS:
        evoked, sim = study(seed, [3 * bump(0.1), 3 * bump(0.25)])
        places = np.array([channel["loc"][:3] for channel in evoked.info["chs"]])
        steps = places[:, None] - [[0.03, 0.09, -0.012], [-0.03, 0.09, -0.012]]
        field = np.sum(steps @ [0, 0.5, 1] / np.linalg.norm(steps, axis=2) ** 3, axis=1)
        evoked.data += np.outer(30e-6 * field / field.std(), bump(0.55, 0.05))
        fit = mbi.make_snc(evoked, forward)
        peak = forward["source_rr"][fit.rms(evoked).data.argmax()]
        good += fit.n_factors >= 1 and sim.errors(peak[None]).min() < 0.015
    assert good >= 8


def test_copies_of_one_epoch_give_its_estimate(study, forward):
    evoked, _ = study(0, [3 * bump(0.1), 3 * bump(0.4)])
    copies = mne.EpochsArray(np.tile(evoked.data, (10, 1, 1)), evoked.info, tmin=evoked.tmin)
    expected = mbi.apply_snc(evoked, forward).data
    found = mbi.make_snc(copies, forward).apply(evoked).data
    assert_allclose(found, expected, atol=1e-3 * expected.max())


def test_neither_one_more_sample_nor_the_rate_moves_the_peak(study, forward):
    moves = []
    for seed in SEEDS[:5]:
        evoked, _ = study(seed, [6 * bump(0.1), bump(0.4)])
        versions = (evoked, evoked.copy().crop(tmax=TIMES[-2]), evoked.copy().resample(500))
        peaks = [mbi.make_snc(each, forward).rms(each).data.argmax() for each in versions]
        places = forward["source_rr"][peaks]
        moves.extend(np.linalg.norm(places[1:] - places[0], axis=1))
    assert np.mean(np.array(moves) < 0.01) >= 0.9


def test_another_order_of_the_grid_leaves_the_estimate(study, forward):
    gain = forward["sol"]["data"][mne.pick_types(forward["info"], eeg=True)]
    gain = (gain - gain.mean(axis=0)).reshape(len(gain), -1, 3)
    options = {"n_orient": 3, "lacking": np.ones((len(gain), 1))}
    for seed in range(4):
        data = study(seed, [3 * bump(0.1), 3 * bump(0.4)])[0].data
        average = mbi.solvers.Average((data - data.mean(axis=0))[None], TIMES)
        order = np.random.default_rng(seed).permutation(gain.shape[1])
        plain, shuffled = (
            mbi.solvers.snc(each.reshape(len(gain), -1), average, **options)
            for each in (gain, gain[:, order])
        )
        assert set(order[shuffled.active]) == set(plain.active)


def test_offsets_do_not_make_trials_copies(study, forward):
    epochs, _ = study(0, [bump(0.1), bump(0.4)], 12)
    offsets = np.random.default_rng(0).normal(0, 1e-2, (len(epochs.ch_names), 1))
    shifted = mne.EpochsArray(epochs.get_data() + offsets, epochs.info, tmin=epochs.tmin)
    assert mbi.make_snc(shifted, forward).n_samples == 12 * len(TIMES)


def test_weak_activity_in_the_eyes_span_is_no_artifact(simulate, forward):
    info = simulate("eeg").evoked.pick(np.arange(0, 60, 2)).info
    gain = mne.pick_channels_forward(forward, info.ch_names)["sol"]["data"]
    for seed in range(5):
        data = gain @ np.random.default_rng(seed).standard_normal((gain.shape[1], 2000))
        assert not mbi.make_snc(mne.io.RawArray(1e-9 * data, info), forward).n_factors


def test_a_stimulator_in_the_neck_is_no_source(simulate, forward, error):
    errors = []
    for seed in SEEDS:
        sim, rng = simulate(n_times=120, rng=seed), np.random.default_rng(seed)
        locs = np.array([channel["loc"] for channel in sim.evoked.info["chs"]])
        steps = locs[:, None, :3] - rng.normal([0, 0, -0.2], 0.03, (3, 3))
        sizes, moments = np.linalg.norm(steps, axis=2, keepdims=True), rng.standard_normal((3, 3))
        flux = (3 * steps * np.vecdot(steps, moments)[..., None] / sizes**2 - moments) / sizes**3
        artifact = np.vecdot(flux, locs[:, None, 9:12]) @ rng.standard_normal((3, 120))
        sim.evoked.data += 3 * sim.evoked.data.std() * artifact / artifact.std()
        errors.append(error(mbi.apply_snc(sim.evoked, forward), sim, forward))
    assert np.mean(np.array(errors) < 10) >= 0.9
