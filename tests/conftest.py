"""Template heads and simulated recordings. Shared ones must be copied before they are changed."""

import os
from pathlib import Path

import matplotlib
import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from hypothesis import settings
from scipy.signal import lfilter

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head
from mne_bayes_inverse.simulation._spikes import spike_wave

matplotlib.use("agg")
mne.set_log_level("warning")
settings.register_profile("quick", max_examples=20, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

FOCAL = ["snc", "nlc", "champagne"]
CURRENTS = [*FOCAL, "mem", "hierarchical_bayes"]


@pytest.fixture(scope="session", autouse=True)
def cache(tmp_path_factory):
    """A template cache that is not the user's, unless they name one."""
    folder = os.environ.get("MNE_BAYES_INVERSE_CACHE") or str(tmp_path_factory.mktemp("cache"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MNE_BAYES_INVERSE_CACHE", folder)
        yield


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="session")
def head(cache):
    return template_head("neuromag+eeg", spacing="oct5")


@pytest.fixture(scope="session")
def forward(head):
    return head.forward


@pytest.fixture(scope="session")
def simulate(head):
    """Simulate on the channels of some types or names, by default 102 magnetometers."""

    def simulate(picks="mag", forward=head.forward, **options):
        info = mne.EvokedArray(np.zeros((head.info["nchan"], 1)), head.info).pick(picks).info
        defaults = {"n_sources": 2, "snr_db": 10, "correlation": 0.5}
        return simulate_evoked(info, forward, **defaults | options)

    return simulate


@pytest.fixture
def sim(simulate):
    return simulate()


@pytest.fixture(params=[*CURRENTS, "snc_scan"])
def method(request):
    return request.param


def method_of(item):
    return getattr(getattr(item, "callspec", None), "params", {}).get("method", "snc")


def pytest_collection_modifyitems(items):
    """Keep the tests that are marked as holding for some solvers to those."""
    for marker, methods in {"focal": FOCAL, "currents": CURRENTS, "front_end": ["snc"]}.items():
        items[:] = [i for i in items if not i.get_closest_marker(marker) or method_of(i) in methods]
    # NLC is SNC without factors, and meets the contract through the same code.
    items[:] = [i for i in items if i.path.parent.name != "contract" or method_of(i) != "nlc"]


@pytest.fixture
def blur(method):
    """The error in mm that a solver's smoothing adds. A scan's peak may lie next door."""
    return {"hierarchical_bayes": 2, "snc_scan": 8}.get(method, 0)


@pytest.fixture
def make(method):
    """Each solver's make_*, which is given the covariance only if it needs one."""

    def make(inst, forward, noise_cov, **options):
        noise_cov = noise_cov if method == "champagne" else None
        options |= {"smoothing": 0} if method == "snc_scan" else {}
        if method in ("mem", "hierarchical_bayes") and forward["src"].kind == "surface":
            options.setdefault("loose", 0)  # as on a person's own cortex
        return getattr(mbi, f"make_{method}")(inst, forward, noise_cov, **options)

    return make


@pytest.fixture
def error(request):
    """The power-weighted distance from an estimate to the true sources, in mm.

    It is infinite if a true source has no hundredth of the power within 15 mm. A scan has
    power everywhere, so only its peak counts.
    """

    def error(stc, sim, forward):
        power = np.sum(np.abs(stc.data.reshape(len(stc.data), -1)) ** 2, axis=1)
        distances = 1e3 * np.linalg.norm(forward["source_rr"][:, None] - sim.positions, axis=-1)
        if method_of(request.node) == "snc_scan":
            return distances[power.argmax()].min()
        if not np.all(power @ (distances < 15) > 0.01 * power.sum()):
            return np.inf
        return power @ distances.min(axis=1) / power.sum()

    return error


@pytest.fixture(scope="session")
def spaces(head):
    """Magnetometer forward models on every kind of source space."""
    info = mne.pick_info(head.info, mne.pick_types(head.info, meg="mag"))
    where = {"subjects_dir": head.subjects_dir}
    surface = mne.setup_source_space(head.subject, "oct4", add_dist=False, **where)
    volume = mne.setup_volume_source_space(head.subject, 15.0, bem=head.bem, **where)
    discrete = mne.setup_volume_source_space(pos=15.0, bem=head.bem)
    discrete[0]["subject_his_id"] = head.subject
    deep = mne.setup_volume_source_space(head.subject, 15.0, sphere=(0, -0.02, 0, 0.03), **where)
    sources = {"surface": surface, "discrete": discrete, "volume": volume, "mixed": surface + deep}
    return {
        kind: mne.make_forward_solution(info, head.trans, src, head.bem, mindist=5)
        for kind, src in sources.items()
    }


@pytest.fixture(scope="session")
def depth():
    """Simulate two depth electrodes of 8 contacts, with spikes around A3 and around B6.

    The second kind is rarer and of the other sign, and reaches B7 15 ms late.
    """

    def depth(sfreq=256.0, duration=120, size=8.0, rng=0):
        rng, times = np.random.default_rng(rng), np.arange(int(duration * sfreq)) / sfreq
        memory = np.exp(-2 * np.pi * 3 / sfreq)
        data = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(16, len(times))))
        peaks = np.arange(1.5, duration - 2, 3) + rng.random(len(np.arange(1.5, duration - 2, 3)))
        kinds = (np.arange(len(peaks)) % 3 == 2).astype(int)
        fields = [{1: (0.6, 0), 2: (1, 0), 3: (0.6, 0)}, {13: (-1, 0), 14: (-0.8, 0.015)}]
        for peak, kind in zip(peaks, kinds, strict=True):
            near = np.abs(times - peak) < 0.6
            for row, (weight, lag) in fields[kind].items():
                data[row, near] += size * weight * spike_wave(times[near] - peak - lag)
        names = [f"{shaft}{contact}" for shaft in "AB" for contact in range(1, 9)]
        return mne.io.RawArray(50e-6 * data, mne.create_info(names, sfreq, "seeg")), peaks, kinds

    return depth


@pytest.fixture(scope="session")
def write_edf():
    """Write an EDF+ of one-second records, as recorders do. A signal's rate is its length's."""

    def write_edf(path, signals, seconds, units=(), filters=(), starts=None, notes=()):
        units, filters, notes = dict(units), dict(filters), dict(notes)
        names = [*signals, "EDF Annotations"]
        rates = [len(each) // seconds for each in signals.values()] + [24]
        limits = [3.2e6 if units.get(name) == "nV" else 3200 for name in names]
        columns = [
            (16, names),
            (80, [""] * len(names)),
            (8, [units.get(name, "uV") for name in names]),
            (8, [-int(each) for each in limits]),
            (8, [int(each) for each in limits]),
            (8, [-32000] * len(names)),
            (8, [32000] * len(names)),
            (80, [filters.get(name, "") for name in names]),
            (8, rates),
            (32, [""] * len(names)),
        ]
        header = f"{0:<8}{'X X X X':80}{'Startdate X X X X':80}01.01.2000.00.00"
        header += f"{256 * (len(names) + 1):<8}{'EDF+C' if starts is None else 'EDF+D':44}"
        header += f"{seconds:<8}{1:<8}{len(names):<4}"
        header += "".join(f"{each:<{width}}" for width, values in columns for each in values)
        numbers = [np.round(1e7 * x).astype("<i2").reshape(seconds, -1) for x in signals.values()]
        content = [header.encode("latin-1")]
        for record, start in enumerate(range(seconds) if starts is None else starts):
            note = f"+{start}\x151\x14{notes[record]}\x14" if record in notes else ""
            content += [each[record].tobytes() for each in numbers]
            content.append(f"+{start}\x14\x14\0{note}".encode().ljust(48, b"\0"))
        Path(path).write_bytes(b"".join(content))
        return path

    return write_edf
