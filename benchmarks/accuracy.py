"""Localisation and extent beside MNE's solvers, fMRI priors, and the intervals' coverage."""

import argparse
from functools import partial
from types import SimpleNamespace

import mne
import numpy as np
from _common import dspm, gamma_map, lcmv, mixed_norm, sloreta
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head

CORTEX = 1300  # cm², of the template
CASES = {
    "MEG, 3 dB": ("neuromag", {}),
    "MEG, 3 dB, artifacts": ("neuromag", {"n_artifacts": 3}),
    "MEG, -5 dB": ("neuromag", {"snr_db": -5}),
    "EEG, 3 dB, artifacts": ("eeg", {"n_artifacts": 3}),
}
SOLVERS = {
    "SNC": lambda evoked, forward, _: mbi.apply_snc(evoked, forward),
    "NLC": lambda evoked, forward, _: mbi.apply_nlc(evoked, forward),
    "Champagne": mbi.apply_champagne,
    "scan": lambda evoked, forward, _: mbi.apply_snc_scan(evoked, forward),
}
PEERS = {peer.__name__: peer for peer in (dspm, sloreta, lcmv, gamma_map, mixed_norm)}


def error(solve, sim, forward):
    """In mm, the mean distance from each true source to the nearest of the three largest peaks.

    A peak is the largest power within 2 cm, so that a smooth map counts as much as a sparse one.
    """
    try:
        stc = solve(sim.evoked, forward, sim.noise_cov)
    except Exception as problem:  # gamma_map's way to find nothing
        if "No active dipoles" not in str(problem):
            raise
        return np.inf
    power = np.sum(stc.data**2, axis=1)
    used = zip(forward["src"], stc.vertices, strict=True)
    points = np.vstack([space["rr"][vertices] for space, vertices in used])[power > 0]
    power = power[power > 0]
    if not len(power):
        return np.inf
    near = KDTree(points).query_ball_point(points, 0.02)
    peaks = np.flatnonzero(power >= [power[each].max() for each in near])
    return 1e3 * sim.errors(points[peaks[np.argsort(-power[peaks])[:3]]]).mean()


def heads(sensors):
    """The solver's head and a finer one. MEG has only its magnetometers, to spare the peers."""
    for spacing in ("oct5", "oct6"):
        head = template_head(sensors, spacing=spacing)
        info = mne.pick_info(head.info, mne.pick_types(head.info, meg="mag", eeg=True))
        forward = mne.pick_channels_forward(head.forward, info["ch_names"])
        yield SimpleNamespace(info=info, forward=forward)


def coloured(head, seed, **options):
    """A simulation whose noise, like its sources, lies under 40 Hz, and that noise's covariance."""
    sim = simulate_evoked(head.info, head.forward, area=2, n_times=1000, rng=seed, **options)
    sim.evoked.filter(None, 40).crop(0.1, 0.499).shift_time(0, relative=False)
    sim.noise_cov["data"] *= 2 * 45 / head.info["sfreq"]
    if "eeg" in sim.evoked:
        sim.evoked.set_eeg_reference(projection=True)
    return sim


def localisation(seeds):
    solvers = SOLVERS | PEERS
    print(f"{'median error, mm':24}" + "".join(f"{name:>11}" for name in solvers))
    for case, (sensors, options) in CASES.items():
        head, fine = heads(sensors)
        sims = [coloured(fine, seed, **options) for seed in seeds]
        errors = [
            [error(solve, sim, head.forward) for sim in sims]
            if name not in ("gamma_map", "mixed_norm") or "n_artifacts" not in options
            else np.nan  # they would take minutes
            for name, solve in solvers.items()
        ]
        print(f"{case:24}" + "".join(f"{np.median(each):11.1f}" for each in errors), flush=True)


def strip(forward, rng):
    """A patch of 15 cm² around a line of 7 cm, as a mask on the sources."""
    points = forward["source_rr"]
    strengths = np.linalg.norm(forward["sol"]["data"], axis=0)
    centre = rng.choice(np.flatnonzero(strengths > np.median(strengths)))
    edges = mne.spatial_src_adjacency(forward["src"]).tocoo()
    edges.data = np.linalg.norm(points[edges.row] - points[edges.col], axis=1)
    first = dijkstra(edges.tocsr(), indices=centre)
    other = rng.choice(np.argsort(np.abs(first - 0.07))[:10])
    detours = first + dijkstra(edges.tocsr(), indices=other)  # an ellipse with these foci
    return detours <= np.quantile(detours, 15 / CORTEX, method="lower")


def extent(seeds):
    """The Dice overlap, at 30% of the largest current, with a long patch on a finer grid."""
    solvers = {"MEM": partial(mbi.apply_mem, loose=0)}
    solvers["classic MEM"] = partial(mbi.apply_mem, loose=0, method="classic")
    solvers["sLORETA"] = sloreta
    print(f"\n{'mean Dice':24}" + "".join(f"{name:>12}" for name in solvers))
    for sensors in ("neuromag", "eeg"):
        head, fine = heads(sensors)
        fixed = mne.convert_forward_solution(fine.forward, force_fixed=True)
        nearest = KDTree(fixed["source_rr"]).query(head.forward["source_rr"])[1]
        overlaps = []
        for seed in seeds:
            patch = strip(fixed, np.random.default_rng(seed))
            evoked, noise_cov = recorded(fine, fixed["sol"]["data"] @ patch, seed)
            for solve in solvers.values():
                size = np.linalg.norm(solve(evoked, head.forward, noise_cov).data, axis=1)
                found, true = size > 0.3 * size.max(), patch[nearest]
                overlaps.append(2 * np.sum(found & true) / (found.sum() + true.sum()))
        means = np.reshape(overlaps, (len(seeds), -1)).mean(axis=0)
        print(f"{sensors:24}" + "".join(f"{each:12.2f}" for each in means), flush=True)


def recorded(head, field, seed):
    """A wave with this field, at 3 dB in the noise of a simulation, and that noise's covariance."""
    sim = simulate_evoked(head.info, head.forward, n_times=50, snr_db=-100, rng=seed)
    if "eeg" in sim.evoked:
        field = field - field.mean()
    size = np.sqrt(2 / np.mean(field**2 / np.diag(sim.noise_cov.data)))
    course = np.sqrt(2) * np.sin(np.linspace(0, np.pi, 50))
    sim.evoked.data = (sim.evoked.data + size * np.outer(field, course)) * 1e-5
    sim.noise_cov["data"] *= 1e-10
    if "eeg" in sim.evoked:
        sim.evoked.set_eeg_reference(projection=True)
    return sim.evoked, sim.noise_cov


def priors(seeds):
    """Hierarchical Bayes' scores on three sources, by the map that it is given."""
    head, scores = template_head("neuromag", spacing="oct5"), []
    points = head.forward["source_rr"]
    for seed in seeds:
        sim = simulate_evoked(head.info, head.forward, snr_db=-5, rng=seed)
        false = np.random.default_rng(seed).choice(points, 3)
        for centres in (sim.positions, np.r_[sim.positions, false], sim.positions[1:], None):
            near = None if centres is None else cdist(points, centres).min(axis=1) < 0.01
            stc = mbi.apply_hierarchical_bayes(
                sim.evoked, head.forward, sim.noise_cov, prior=near, loose=0
            )
            score = mbi.metrics.score_sources(stc, sim.stc, head.forward)
            scores.append((score.aggregate, score.precision))
    means = np.reshape(scores, (len(seeds), 4, 2)).mean(axis=0)
    for name, (aggregate, precision) in zip(("right", "false", "missed", "no"), means, strict=True):
        print(f"{name + ' map':24} aggregate {aggregate:.2f}  precision {precision:.2f}")


def coverage(seeds):
    """The share of samples whose true current lies in SNC's 95% interval."""
    print(f"\n{'SNC intervals':32}{'everywhere':>12}{'at sources':>12}{'found':>12}")
    for case, (sensors, options) in CASES.items():
        head = template_head(sensors)
        for name, truth in {"on": head, "off": template_head(sensors, spacing="all")}.items():
            rows = []
            for seed in seeds:
                sim = simulate_evoked(truth.info, truth.forward, rng=seed, **options)
                rows.extend(_covered(mbi.make_snc(sim.evoked, head.forward), sim, head.forward))
            shares = "".join(f"{share:12.0%}" for share in np.mean(rows, axis=0))
            print(f"{f'{case}, {name} grid':32}{shares}", flush=True)


def _covered(fit, sim, forward):
    """At the nearest location; at the nearest source, where a miss counts as 0; and if found."""
    currents = fit.apply(sim.evoked, pick_ori="vector").data
    deviations = fit.posterior_std(forward, pick_ori="vector").data
    for distances, moment in zip(
        cdist(sim.positions, forward["source_rr"]), sim.moments, strict=True
    ):
        nearest = [distances.argmin(), fit.active[distances[fit.active].argmin()]]
        inside = np.abs(currents[nearest] - moment) < 1.96 * deviations[nearest]
        found = distances[nearest[1]] <= 0.015
        yield inside[0].mean(), found * inside[1].mean(), found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    measures = {each.__name__: each for each in (localisation, extent, priors, coverage)}
    parser.add_argument("--tables", nargs="+", choices=measures, default=list(measures))
    parser.add_argument("--runs", type=int, default=36)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    print(f"MNE {mne.__version__}")
    for name in arguments.tables:
        measures[name](range(arguments.first_seed, arguments.first_seed + arguments.runs))
