"""The contract with MNE, for every solver: channels, projectors, references and rank."""

import mne
import numpy as np
import pytest
from mne.io.constants import FIFF
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi
from mne_bayes_inverse._data.prepare import DataOptions, prepare

TEN_TWENTY = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"


@pytest.fixture
def solve(make, forward):
    def solve(evoked, cov, forward=forward, **options):
        return make(evoked, forward, cov, **options).apply(evoked, pick_ori="vector")

    return solve


def assert_same(stc, expected, rtol=1e-3):
    assert np.linalg.norm(stc.data - expected.data) < rtol * np.linalg.norm(expected.data)


def as_raw(evoked):
    return mne.io.RawArray(evoked.data.copy(), evoked.info)


def as_evoked(raw):
    return mne.EvokedArray(raw.get_data(), raw.info)


def transformed(cov, matrix):
    return mne.Covariance(matrix @ cov.data @ matrix.T, cov.ch_names, [], [], cov["nfree"])


@pytest.mark.parametrize("picks", ["grad", "eeg", "data", TEN_TWENTY.split()])
def test_every_set_of_sensors_localises(solve, simulate, forward, error, method, picks):
    sim = simulate(picks, snr_db=15)
    loose = 0 if method == "mem" else "auto"  # 19 electrodes cannot size patches of any orientation
    assert error(solve(sim.evoked, sim.noise_cov, loose=loose), sim, forward) < (
        15 if method == "snc_scan" else 5
    )


@pytest.mark.front_end
def test_channel_order_and_extra_channels_change_nothing(solve, sim):
    expected = solve(sim.evoked, sim.noise_cov)
    info = mne.create_info(["STI", "REF", "unknown"], 1000.0, ["stim", "ref_meg", "eeg"])
    extra = mne.EvokedArray(np.full((3, 400), np.nan), info)
    evoked = sim.evoked.copy().add_channels([extra], force_update_info=True)
    evoked.reorder_channels(list(np.random.default_rng(0).permutation(evoked.ch_names)))
    assert_same(solve(evoked, sim.noise_cov), expected)


def test_no_common_channel_shows_names_from_both_sides(solve, sim):
    sim.evoked.rename_channels(lambda name: f"x{name}")
    with pytest.raises(ValueError, match=r"no good channel in common.*'xMEG.*has 'MEG"):
        solve(sim.evoked, sim.noise_cov)


def test_bad_channels_of_data_and_covariance_are_dropped(method, sim, forward):
    first, second = sim.evoked.ch_names[:2]
    apply = getattr(mbi, f"apply_{method}")
    expected = apply(sim.evoked.copy().drop_channels([first, second]), forward, sim.noise_cov)
    sim.evoked.data[:2] = np.nan
    sim.evoked.info["bads"], sim.noise_cov["bads"] = [first], [second]
    assert_same(apply(sim.evoked, forward, sim.noise_cov), expected)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_broken_samples_name_their_channel(solve, sim, value):
    sim.evoked.data[5, 7] = value
    with pytest.raises(ValueError, match=f"NaN or infinite values in '{sim.evoked.ch_names[5]}'"):
        solve(sim.evoked, sim.noise_cov)


def test_all_zero_data_are_refused(solve, sim):
    sim.evoked.data[:] = 0
    with pytest.raises(ValueError, match="all zeros"):
        solve(sim.evoked, sim.noise_cov)


@pytest.mark.parametrize("level", [0, 1e-11])
@pytest.mark.front_end
def test_a_flat_channel_is_dropped_with_a_warning(solve, sim, level):
    name = sim.evoked.ch_names[5]
    expected = solve(sim.evoked.copy().drop_channels([name]), sim.noise_cov)
    sim.evoked.data[5] = level
    with pytest.warns(RuntimeWarning, match=f"flat channels: '{name}'"):
        assert_same(solve(sim.evoked, sim.noise_cov), expected)


def test_projectors_act_on_data_and_gain_whether_active_or_not(solve, simulate, forward, error):
    sim = simulate(n_artifacts=3, artifact_db=40)
    projs = mne.compute_proj_evoked(sim.evoked, n_mag=3)
    sim.evoked.add_proj(projs)
    idle, applied = sim.evoked, sim.evoked.copy().apply_proj()
    for evoked in (idle, applied):  # marked only after the projection
        evoked.info["bads"] = evoked.ch_names[40:43]
    stc = solve(idle, sim.noise_cov)
    assert error(stc, sim, forward) < 2
    assert_same(solve(applied, sim.noise_cov), stc)


@pytest.mark.front_end
def test_projectors_of_the_covariance_count_too(method, sim, forward):
    sim.noise_cov["projs"] = mne.compute_proj_evoked(sim.evoked, n_mag=5)[3:]
    assert getattr(mbi, f"make_{method}")(sim.evoked, forward, sim.noise_cov).rank == 100


@pytest.mark.front_end
def test_opm_field_correction(make, sim, forward, error):
    sim.evoked.add_proj(mne.preprocessing.compute_proj_hfc(sim.evoked.info, order=2))
    fit = make(sim.evoked.apply_proj(), forward, sim.noise_cov)
    assert fit.rank == 102 - 8
    assert error(fit.apply(sim.evoked), sim, forward) < 2


@pytest.mark.parametrize("reference", ["average", "projector", ["Cz"], ["T7", "T8"]])
@pytest.mark.front_end
def test_every_common_eeg_reference_gives_the_same_estimate(solve, simulate, reference):
    sim = simulate("eeg")
    expected, projection = solve(sim.evoked, sim.noise_cov), reference == "projector"
    sim.evoked.set_eeg_reference("average" if projection else reference, projection=projection)
    assert_same(solve(sim.evoked, sim.noise_cov), expected)


def test_bipolar_and_csd_eeg_are_refused(solve, simulate):
    sim = simulate("eeg")
    bipolar = mne.set_bipolar_reference(sim.evoked, "C3", "C4", ch_name="pair")
    with pytest.raises(ValueError, match="bipolar channels: 'C3'"):
        solve(bipolar.rename_channels({"pair": "C3"}), sim.noise_cov)
    with pytest.raises(ValueError, match="current source density"):
        solve(mne.preprocessing.compute_current_source_density(sim.evoked), sim.noise_cov)


def test_intracranial_data_are_sent_to_the_array_solvers(solve, sim):
    evoked = mne.EvokedArray(np.ones((3, 5)), mne.create_info(3, 100.0, "seeg"))
    with pytest.raises(ValueError, match=r"mne_bayes_inverse\.solvers"):
        solve(evoked, sim.noise_cov)


@pytest.mark.front_end
def test_ctf_compensation_grades_must_agree(solve, error):
    head = mbi.simulation.template_head("ctf275", spacing="oct4")
    sim = mbi.simulation.simulate_evoked(head.info, head.forward, snr_db=10)
    for info in (head.forward["info"], sim.evoked.info):
        if info is sim.evoked.info:
            with pytest.raises(ValueError, match="grade 0, but the forward model has grade 3"):
                solve(sim.evoked, sim.noise_cov, head.forward)
        for channel in info["chs"]:
            channel["coil_type"] = FIFF.FIFFV_COIL_CTF_GRAD | 3 << 16
    assert error(solve(sim.evoked, sim.noise_cov, head.forward), sim, head.forward) < 2


@pytest.mark.front_end
def test_another_head_position_warns_or_is_refused(solve, sim):
    sim.evoked.info["dev_head_t"]["trans"][2, 3] += 0.004
    with pytest.warns(RuntimeWarning, match="head position.*4 mm"):
        solve(sim.evoked, sim.noise_cov)
    sim.evoked.info["dev_head_t"]["trans"][2, 3] += 0.046
    with pytest.raises(ValueError, match="head position.*50 mm"):
        solve(sim.evoked, sim.noise_cov)


@pytest.mark.currents
def test_scaling_the_data_scales_the_estimate(solve, simulate):
    sim = simulate(["mag", "eeg"])
    expected = 50 * solve(sim.evoked, sim.noise_cov)
    sim.evoked.data *= 50
    assert_same(solve(sim.evoked, transformed(sim.noise_cov, 50 * np.eye(172))), expected)


@pytest.mark.currents
def test_nave_scales_the_covariance_and_nothing_else(make, sim, forward):
    single = make(sim.evoked, forward, sim.noise_cov)
    sim.evoked.nave = 100
    average = make(sim.evoked, forward, transformed(sim.noise_cov, 10 * np.eye(102)))
    assert_same(average.apply(sim.evoked), single.apply(sim.evoked))
    assert_allclose(average.noise_cov.data, 100 * single.noise_cov.data, 1e-3, 1e-30)


@pytest.mark.filterwarnings("ignore:The data hold no significant response")
def test_without_rescaling_champagne_divides_the_covariance_by_nave(sim, forward):
    expected = mbi.apply_champagne(sim.evoked, forward, sim.noise_cov, rescale=False)
    larger = transformed(sim.noise_cov, 3 * np.eye(102))
    assert (
        mbi.apply_champagne(sim.evoked, forward, larger, rescale=False).data.max()
        < 0.95 * expected.data.max()
    )
    sim.evoked.nave = 9
    assert_same(mbi.apply_champagne(sim.evoked, forward, larger, rescale=False), expected)


def test_a_diagonal_covariance(method, sim, forward, error):
    stc = getattr(mbi, f"apply_{method}")(sim.evoked, forward, sim.noise_cov.as_diag())
    assert error(stc, sim, forward) < 20


@pytest.fixture(scope="module")
def maxwell(simulate):
    """Three sources at 0 dB after Maxwell filtering, rounded as in a file."""
    sim = simulate("meg", n_sources=3, snr_db=0, n_times=600)
    raw = mne.preprocessing.maxwell_filter(as_raw(sim.evoked), origin=(0, 0.01, 0.045))
    sim.evoked.data = raw.get_data().astype(np.float32).astype(float)
    return sim, mne.EvokedArray(sim.evoked.data, raw.info)


# At 0 dB, with the noise that the filter amplifies, the test of lasting sources has no power.
@pytest.mark.filterwarnings("ignore:.*tentative")
@pytest.mark.parametrize(("rank", "n_times"), [(None, 600), ("number", 400)])
def test_maxwell_filtered_data(make, maxwell, forward, error, blur, rank, n_times):
    sim, evoked = maxwell
    expected = mne.compute_rank(as_raw(evoked), "info")
    rank = expected if rank == "number" else rank
    fit = make(evoked, forward, sim.noise_cov, rank=rank, tmax=(n_times - 1) / 1000)
    assert fit.rank == expected["meg"]
    assert error(fit.apply(evoked), sim, forward) < 10 + blur


@pytest.mark.filterwarnings("ignore:.*tentative")
@pytest.mark.front_end
def test_maxwell_filtered_data_that_lost_their_history(make, maxwell, forward):
    sim, evoked = maxwell
    rank = mne.compute_rank(as_raw(evoked), "info")["meg"]
    assert make(sim.evoked, forward, sim.noise_cov).rank == rank
    assert make(evoked, forward, sim.noise_cov, rank="info").rank == rank


@pytest.mark.parametrize(("bads", "tolerance"), [([], 1e-3), (["MEG 0111", "MEG 2443"], 0.2)])
def test_the_gain_passes_through_the_maxwell_filter(simulate, forward, bads, tolerance):
    info = simulate("meg").evoked.info
    fields = mne.convert_forward_solution(forward, force_fixed=True)["sol"]["data"][:306]
    raw = mne.io.RawArray(1e-8 * fields, info)
    filtered = mne.preprocessing.maxwell_filter(raw, origin=(0, 0.01, 0.045))
    filtered.info["bads"] = bads
    prepared = prepare(filtered, forward, None, DataOptions(loose=0))
    expected = 1e8 * prepared.sensors.operator @ filtered.get_data(prepared.sensors.names)
    gain = prepared.gain.unit * prepared.gain.matrix
    errors = np.linalg.norm(gain - expected, axis=0) / np.linalg.norm(expected, axis=0)
    assert errors.max() < tolerance


@pytest.mark.parametrize("method", ["snc", "snc_scan", "mem"])
def test_ica_cleaned_data(method, make, simulate, forward, error, blur):
    sim = simulate("eeg", n_times=3000)
    rng = np.random.default_rng(0)
    patterns = sim.evoked.data[:, [5, 400]] + sim.evoked.data.std() * rng.standard_normal((70, 2))
    sim.evoked.data += 20 * patterns @ rng.laplace(size=(2, 3000))
    raw = as_raw(sim.evoked).set_eeg_reference()
    with mne.use_log_level("error"):
        ica = mne.preprocessing.ICA(2, rng=0).fit(raw)
    ica.exclude = [0, 1]
    cleaned = as_evoked(ica.apply(raw))
    assert make(cleaned, forward, sim.noise_cov).rank == 67
    fit = make(cleaned, forward, sim.noise_cov, ica=ica, tmax=0.05)
    assert fit.rank == 67
    stc = make(cleaned, forward, sim.noise_cov, ica=ica).apply(cleaned, pick_ori="vector")
    assert error(stc, sim, forward) < 2 + blur
    net, true = stc.data.sum(axis=0), sim.moments.sum(axis=0)
    assert method == "snc_scan" or np.linalg.norm(net - true) < 0.25 * np.linalg.norm(true)


@pytest.mark.front_end
def test_interpolated_channels(make, simulate, forward, error, blur):
    sim = simulate("eeg")
    sim.evoked.info["bads"] = ["C3", "Pz", "F4"]
    fit = make(sim.evoked.interpolate_bads(), forward, sim.noise_cov)
    assert fit.rank == 70 - 3 - 1
    assert error(fit.apply(sim.evoked), sim, forward) < 2 + blur


@pytest.mark.parametrize("n_times", [1, 60])
def test_few_or_filtered_samples_are_not_low_rank(make, simulate, forward, error, blur, n_times):
    sim = simulate("meg", n_sources=1, snr_db=20)
    evoked = sim.evoked.filter(None, 40)
    start = min(np.abs(sim.moments[0]).sum(axis=0).argmax(), 400 - n_times)
    evoked.crop(start / 1000, (start + n_times - 1) / 1000)
    fit = make(evoked, forward, sim.noise_cov)
    assert fit.rank == 306
    assert error(fit.apply(evoked), sim, forward) < 5 + blur


@pytest.mark.front_end
def test_rank_options(make, sim, forward):
    assert make(sim.evoked, forward, sim.noise_cov, rank={"mag": 60}).rank == 60
    assert make(sim.evoked, forward, sim.noise_cov, rank="full").rank == 102
    with pytest.raises(ValueError, match="too few to choose"):
        make(sim.evoked.copy().crop(tmax=0.02), forward, sim.noise_cov, rank={"meg": 60})
    assert make(sim.evoked, forward, sim.noise_cov, rank={"meg": 60}, tmax=0.02).rank == 60
    with pytest.raises(ValueError, match="At least 3 dimensions"):
        make(sim.evoked.pick([0, 1]), forward, sim.noise_cov)


def test_inputs_are_left_untouched(make, simulate, forward):
    sim = simulate(["mag", "eeg"], n_times=100)
    sim.evoked.set_eeg_reference(projection=True)
    forward = forward.copy()
    inputs = [sim.evoked.data, sim.evoked.info, dict(sim.noise_cov), forward["sol"]]
    before = mne.utils.object_hash(inputs)
    for array in (sim.evoked.data, sim.noise_cov.data, forward["sol"]["data"]):
        array.flags.writeable = False
    fit = make(sim.evoked, forward, sim.noise_cov)
    fit.apply(sim.evoked), getattr(fit, "noise_cov", None), fit.plot(sim.evoked, show=False)
    if isinstance(fit, mbi.ChampagneFit):
        fit.residual(sim.evoked), fit.clean(sim.evoked)
    assert mne.utils.object_hash(inputs) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inst": np.ones((3, 3))}, "inst must be an Evoked, Epochs or Raw, got ndarray"),
        ({"forward": "sample-fwd.fif"}, "forward must be a Forward, got str"),
        ({"noise_cov": np.eye(3)}, "noise_cov must be a Covariance"),
        ({"ica": "yes"}, "ica must be an ICA"),
        ({"tmin": 5.0}, "is empty: the data run from 0 to 0.399 s"),
        ({"tmin": 0.2, "tmax": 0.1}, "is empty"),
        ({"tmax": np.nan}, "tmax must be a finite number"),
        ({"start": 400}, "is empty: the data have 400 samples"),
        ({"stop": 0.1}, "stop must be an integer"),
        ({"loose": 2}, "loose must be a finite number in"),
        ({"loose": "free"}, "loose, if a string"),
        ({"rank": 60}, "rank must be one of"),
        ({"rank": {"eog": 3}}, "A key of rank"),
        ({"pick_ori": "radial"}, "pick_ori must be one of"),
        ({"label": "V1"}, "label must be a Label"),
        pytest.param({"sparsity": "high"}, "sparsity must be a number", marks=pytest.mark.focal),
        ({"return_generator": True}, "is for Epochs"),
    ],
)
def test_bad_arguments_are_named(method, sim, forward, change, message):
    arguments = {"inst": sim.evoked, "forward": forward, "noise_cov": sim.noise_cov}
    with pytest.raises((TypeError, ValueError), match=message):
        getattr(mbi, f"apply_{method}")(**arguments | change)


def test_a_broken_forward_or_covariance_is_named(method, sim, forward):
    make, broken = getattr(mbi, f"make_{method}"), forward.copy()
    broken["sol"]["data"][:, 1] = np.nan
    with pytest.raises(ValueError, match="forward model holds NaN"):
        make(sim.evoked, broken, sim.noise_cov)
    sim.noise_cov.data[0, 0] = np.nan
    with pytest.raises(ValueError, match="noise_cov holds NaN"):
        make(sim.evoked, forward, sim.noise_cov)


def test_champagne_needs_its_covariance(sim, forward):
    with pytest.raises(TypeError, match="SNC and NLC need none"):
        mbi.apply_champagne(sim.evoked, forward, None)


@pytest.mark.front_end
def test_a_fit_refuses_data_that_were_processed_otherwise(make, sim, forward):
    fit = make(sim.evoked, forward, sim.noise_cov)
    with pytest.raises(ValueError, match="bad or missing in the data"):
        fit.apply(sim.evoked.copy().pick(range(1, 102)))
    sim.evoked.add_proj(mne.compute_proj_evoked(sim.evoked, n_mag=1))
    with pytest.raises(ValueError, match="projectors that the fit lacks"):
        fit.apply(sim.evoked.apply_proj())


@pytest.mark.front_end
def test_a_fit_checks_the_head_position_and_maxwell_filter_of_new_data(make, simulate, forward):
    sim = simulate("meg")
    fit, moved = make(sim.evoked, forward, sim.noise_cov), sim.evoked.copy()
    moved.info["dev_head_t"]["trans"][2, 3] += 0.01
    with pytest.raises(ValueError, match="differs from that of the fit, by up to 10 mm"):
        fit.apply(moved)
    with mne.use_log_level("error"):
        filtered = mne.preprocessing.maxwell_filter(as_raw(sim.evoked), origin=(0, 0, 0.04))
    with pytest.raises(ValueError, match="Maxwell-filtered, unlike those of the fit"):
        fit.apply(filtered)
    with pytest.raises(ValueError, match="not Maxwell-filtered, unlike those of the fit"):
        mbi.make_snc_scan(filtered, forward).apply(sim.evoked)
