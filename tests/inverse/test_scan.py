"""The scan and band power: their mathematics, and their way through MNE's tools."""

import shutil

import mne
import numpy as np
import pytest
from mne_connectivity import envelope_correlation, spectral_connectivity_epochs
from numpy.testing import assert_allclose
from scipy.cluster.vq import kmeans2

import mne_bayes_inverse as mbi
from mne_bayes_inverse.solvers import FWHM, Smoother

SFREQ = 100.0


@pytest.fixture(scope="module")
def world(head):
    """Magnetometers at 100 Hz, the fields of normal currents, and the strong sources."""
    names = mne.pick_info(head.info, mne.pick_types(head.info, meg="mag"))
    info = mne.io.RawArray(np.zeros((102, 10)), names).resample(SFREQ).info
    fixed = mne.convert_forward_solution(head.forward, force_fixed=True)
    fields = mne.pick_channels_forward(fixed, info.ch_names)["sol"]["data"].astype(float)
    sizes = np.linalg.norm(fields, axis=0)
    return info, fields, np.flatnonzero(sizes > np.median(sizes))


@pytest.fixture(scope="module")
def parcels(forward):
    labels, start = [], 0
    for hemi, space in zip(("lh", "rh"), forward["src"], strict=True):
        points = forward["source_rr"][start : (start := start + space["nuse"])]
        numbers = kmeans2(points, 6, minit="++", rng=0)[1]
        labels += [
            mne.Label(space["vertno"][numbers == k], hemi=hemi, name=f"{k}-{hemi}")
            for k in range(6)
        ]
    return labels


def background(fields, rng, *shape):
    """Currents of 0.3 nAm all over the brain, and sensor noise."""
    noise = 3e-10 * fields[:, ::4] @ rng.normal(size=(*shape[:-1], len(fields.T[::4]), shape[-1]))
    return noise + 0.5 * noise.std() * rng.normal(size=noise.shape)


def bump(times, centre):
    return np.exp(-0.5 * ((times - centre) / 0.03) ** 2)


def miss(forward, values, source):
    return 1e3 * np.linalg.norm(
        forward["source_rr"][values.argmax()] - forward["source_rr"][source]
    )


def test_filters_have_unit_noise_gain_and_follow_the_equation(sim, forward):
    scan = mbi.make_snc_scan(sim.evoked, forward, loose=0).solution
    expected = scan.fields[:, 0] @ np.linalg.inv(np.eye(len(scan.whitener)) + scan.source_cov)
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    assert_allclose(scan.filters[:, 0], expected, atol=1e-4)
    unwhitener = np.linalg.pinv(scan.whitener)
    assert_allclose(scan.power(unwhitener @ unwhitener.T), 1, 1e-4)


def test_smoothing_is_a_gaussian_mean_in_any_order():
    rng = np.random.default_rng(0)
    points, values = rng.uniform(0, 60, (3000, 3)), rng.random((3000, 2))
    values += 5 * np.exp(-np.sum((points - 30) ** 2, axis=1, keepdims=True) / 200)
    kernel = np.exp(-0.5 * np.sum((points[:, None] - points) ** 2, axis=-1) / (18 / FWHM) ** 2)
    found = Smoother(points, 18)(values)
    assert_allclose(found, kernel @ values / kernel.sum(axis=1, keepdims=True), 0.12)
    assert_allclose(Smoother(points[::-1], 18)(values[::-1])[::-1], found, 1e-5)
    assert_allclose(Smoother(points, 18)(np.ones(3000)), 1, 1e-5)


def test_identical_sources_do_not_cancel_and_the_baseline_is_about_one(world, forward):
    info, fields, strong = world
    times, found = np.arange(-30, 70) / SFREQ, []
    for rng in map(np.random.default_rng, range(5)):
        pair = [
            rng.choice(strong[side * forward["source_rr"][strong, 0] > 0.03]) for side in (-1, 1)
        ]
        data = 40e-9 * np.outer(fields[:, pair].sum(axis=1), bump(times, 0.15))
        evoked = mne.EvokedArray(data + background(fields, rng, 100), info, times[0])
        stc = mbi.apply_snc_scan(evoked, forward)
        assert stc.data.all() and 0.4 < stc.copy().crop(None, 0).data.mean() < 1.5
        for source in pair:
            side = forward["source_rr"][:, 0] * forward["source_rr"][source, 0] > 0
            found.append(miss(forward, side * stc.data[:, 45], source) < 15)
    assert np.mean(found) >= 0.8


@pytest.fixture(scope="module")
def rest(world, forward, parcels):
    """A source in each parcel, of which the first follows the last by 20 ms."""
    (info, fields, strong), rng = world, np.random.default_rng(0)
    vertices = [space["vertno"] for space in forward["src"]]
    rows = mne.SourceEstimate(np.arange(fields.shape[1])[:, None], vertices, 0, 1)
    inside = [np.intersect1d(rows.in_label(label).data, strong) for label in parcels]
    courses = rng.normal(size=(len(parcels), 4000))
    courses[0] = 0.9 * np.roll(courses[-1], 2) + 0.44 * courses[0]
    data = 20e-9 * fields[:, [rng.choice(each) for each in inside]] @ courses
    return mne.io.RawArray(data + background(fields, rng, 4000), info), courses


@pytest.mark.parametrize("as_epochs", [False, True])
def test_labels_get_their_own_signed_courses(rest, forward, parcels, as_epochs):
    raw, truth = rest
    inst = mne.make_fixed_length_epochs(raw, 1.0, preload=True) if as_epochs else raw
    courses = inst.make_snc_scan(forward).extract_label_time_course(inst, parcels, forward["src"])
    courses = np.hstack(list(courses)) if as_epochs else courses
    assert np.mean(np.diag(np.corrcoef(courses, truth)[:12, 12:])) > 0.8


def test_connectivity_and_spectra_hold_no_nan(rest, forward, parcels):
    epochs = mne.make_fixed_length_epochs(rest[0], 1.0, preload=True)
    scan = mbi.make_snc_scan(epochs, forward)
    courses = scan.extract_label_time_course(epochs, parcels, forward["src"])
    options = {"method": "wpli", "sfreq": SFREQ, "fmin": 8, "fmax": 15, "faverage": True}
    lagged = spectral_connectivity_epochs(courses, **options).get_data("dense")[..., 0]
    assert np.isfinite(lagged).all() and np.unravel_index(lagged.argmax(), (12, 12)) == (11, 0)
    assert np.isfinite(envelope_correlation(courses).get_data()).all()
    spectrum = scan.compute_label_psd(epochs, parcels, forward["src"], method="welch", n_fft=100)
    assert spectrum.ch_names == [label.name for label in parcels]
    assert_allclose(
        spectrum.get_data("all").mean(axis=0).sum(axis=1), courses.var(axis=(0, 2)), 0.1
    )


def test_label_spectra_leave_out_bad_spans(rest, forward, parcels):
    raw = mne.io.RawArray(rest[0].get_data(), rest[0].info, first_samp=700)
    scan = mbi.make_snc_scan(raw, forward)
    expected = scan.compute_label_psd(raw, parcels, forward["src"], n_fft=50).get_data("all")
    raw[:, 1000:1100] = 1e3 * raw.get_data(start=1000, stop=1100)
    raw.set_annotations(mne.Annotations(10, 1, "BAD"))
    found = scan.compute_label_psd(raw, parcels, forward["src"], n_fft=50).get_data("all")
    assert_allclose(found.sum(axis=1), expected.sum(axis=1), 0.05)


def test_maps_morph_to_another_anatomy_and_pass_a_cluster_test(world, head, tmp_path):
    (info, fields, strong), rng = world, np.random.default_rng(0)
    for name in (head.subject, "other"):
        shutil.copytree(head.subjects_dir / head.subject / "surf", tmp_path / name / "surf")
    order = rng.permutation(10242)  # the same registration, on a mesh of other numbers and shape
    for path in (tmp_path / "other" / "surf").glob("?h.[wips]*"):
        points, faces = mne.read_surface(path)
        points = points[order] * (1 if "sphere" in path.name else [1.1, 0.9, 1])
        mne.write_surface(path, points, np.argsort(order)[faces], overwrite=True)
    src = mne.setup_source_space("other", "oct4", subjects_dir=tmp_path, add_dist=False)
    morph = mne.compute_source_morph(
        head.forward["src"], subject_to="other", src_to=src, subjects_dir=tmp_path, warn=False
    )
    times, source, differences = np.arange(-30, 70) / SFREQ, strong[100], []
    for _ in range(7):
        signal = np.outer(fields[:, source], bump(times, 0.15))
        pair = [
            mne.EvokedArray(size * signal + background(fields, rng, 100), info, times[0])
            for size in (40e-9, 20e-9)
        ]
        first, second = mbi.apply_snc_scan(pair, head.forward, start=43, stop=48)
        differences.append(morph.apply(first - second).data.T)
    assert np.isfinite(differences).all() and np.all(differences)
    with mne.use_log_level("error"):
        t, clusters, p, _ = mne.stats.spatio_temporal_cluster_1samp_test(
            np.array(differences), adjacency=mne.spatial_src_adjacency(src), rng=0
        )
    assert np.isfinite(t).all() and p.min() < 0.05
    assert np.mean(differences, axis=(0, 1)).argmax() in clusters[p.argmin()][1]


def trials_with_a_rhythm(world, source, rng):
    """A rhythm of 20 Hz, whose power falls by three quarters at time 0."""
    info, fields, _ = world
    times = np.arange(-100, 100) / SFREQ
    waves = np.sin(2 * np.pi * (20 * times + rng.random((30, 1, 1)))) * np.where(times < 0, 1, 0.5)
    data = 40e-9 * fields[:, [source]] * waves + background(fields, rng, 30, 200)
    return mne.EpochsArray(data, info, tmin=-1)


def test_a_fall_in_band_power_is_found_at_its_size(world, forward):
    for rng in map(np.random.default_rng, range(3)):
        epochs = trials_with_a_rhythm(world, source := rng.choice(world[2]), rng)
        options = {"tmin": 0.1, "tmax": 0.9, "baseline": (-0.6, -0.1), "smoothing": 0}
        change = epochs.compute_band_power(forward, 15, 25, **options).data[:, 0]
        assert miss(forward, -change, source) < 25  # where it dwarfs the noise, all fall alike
        assert change[source] == pytest.approx(-0.75, abs=0.07)


def test_several_bands_and_windows_give_a_time_frequency_picture(world, forward):
    epochs = trials_with_a_rhythm(world, source := world[2][50], np.random.default_rng(0))
    starts = np.array([-0.9, -0.4, 0.1])
    alpha, beta = mbi.compute_band_power(
        epochs, forward, [8, 15], [12, 25], tmin=starts, tmax=starts + 0.4, baseline=(None, -0.5)
    )
    assert_allclose(beta.times, starts + 0.2)
    assert np.abs(alpha.data[source]).max() < 0.3
    assert np.abs(beta.data[source, :2]).max() < 0.15 and beta.data[source, 2] < -0.5


def test_band_power_of_raw_leaves_out_offsets_and_bad_spans(world, forward):
    epochs = trials_with_a_rhythm(world, source := world[2][200], np.random.default_rng(0))
    raw = mne.io.RawArray(np.hstack(list(epochs.get_data())), epochs.info)
    expected = mbi.compute_band_power(raw, forward, 15, 25).data[:, 0]
    raw[:] = raw.get_data() + 1e-10
    raw[:, 500:600] = np.nan
    found = mbi.compute_band_power(
        raw.set_annotations(mne.Annotations(5, 1, "BAD")), forward, 15, 25
    )
    assert miss(forward, expected, source) < 15 and expected.max() > 2 * np.median(expected)
    assert_allclose(found.data[:, 0], expected, 0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fmin": 30}, "is empty"),
        ({"fmax": 80}, "fmax must be a finite number"),
        ({"fmin": [1, 2]}, "two sequences of one length"),
        ({"fmin": 1, "fmax": 3, "tmax": 0.2}, "less than one cycle"),
        ({"tmin": [0, 1, 5], "tmax": [1, 2, 6]}, "evenly spaced"),
        ({"baseline": 0.5}, "pair of times"),
        ({"smoothing": 0.008}, "is in mm"),
    ],
)
def test_bad_arguments_of_band_power_are_named(rest, forward, change, message):
    with pytest.raises(ValueError, match=message):
        mbi.compute_band_power(rest[0], forward, **{"fmin": 8, "fmax": 13} | change)
