"""Localisation and extent beside MNE's solvers, fMRI priors, and the intervals' coverage."""

import argparse
from functools import partial

import mne
import numpy as np
from _common import eloreta, mixed_norm
from scipy.spatial.distance import cdist

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head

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
    "mixed_norm": mixed_norm,
}


def error(stc, sim, forward):
    """In mm, the mean of two: from the estimated power to the truth, and from the truth to it."""
    power = np.sum(stc.data**2, axis=1)
    if not power.any():
        return np.inf
    points = np.vstack([s["rr"][v] for s, v in zip(forward["src"], stc.vertices, strict=True)])
    spread = power @ np.linalg.norm(points[:, None] - sim.positions, axis=-1).min(axis=1)
    return 500 * (spread / power.sum() + sim.errors(points[power >= 0.01 * power.max()]).mean())


def localisation(seeds):
    print(f"{'median error, mm':24}" + "".join(f"{name:>12}" for name in SOLVERS))
    for case, (sensors, options) in CASES.items():
        head, fine = (template_head(sensors, spacing=spacing) for spacing in ("oct5", "all"))
        sims = [simulate_evoked(fine.info, fine.forward, rng=seed, **options) for seed in seeds]
        if sensors == "eeg":
            for sim in sims:
                sim.evoked.set_eeg_reference(projection=True)
        errors = [
            [error(solve(s.evoked, head.forward, s.noise_cov), s, head.forward) for s in sims]
            for solve in SOLVERS.values()
            if solve is not mixed_norm or "n_artifacts" not in options  # it would take minutes
        ]
        print(f"{case:24}" + "".join(f"{np.median(each):12.1f}" for each in errors), flush=True)


def extent(seeds):
    """The Dice overlap with a patch of 15 cm², at 30% of the largest current."""
    solvers = {"MEM": partial(mbi.apply_mem, loose=0)}
    solvers["classic MEM"] = partial(mbi.apply_mem, loose=0, method="classic")
    solvers["eLORETA"] = eloreta
    print(f"\n{'mean Dice':24}" + "".join(f"{name:>12}" for name in solvers))
    for sensors in ("neuromag", "eeg"):
        head, overlaps = template_head(sensors), []
        for seed in seeds:
            sim = simulate_evoked(
                head.info, head.forward, n_sources=1, area=15, n_times=50, rng=seed
            )
            if sensors == "eeg":
                sim.evoked.set_eeg_reference(projection=True)
            true = sim.stc.data.any(axis=1)
            for solve in solvers.values():
                size = np.linalg.norm(solve(sim.evoked, head.forward, sim.noise_cov).data, axis=1)
                found = size > 0.3 * size.max()
                overlaps.append(2 * np.sum(found & true) / (found.sum() + true.sum()))
        means = np.reshape(overlaps, (len(seeds), -1)).mean(axis=0)
        print(f"{sensors:24}" + "".join(f"{each:12.2f}" for each in means), flush=True)


def priors(seeds):
    """Hierarchical Bayes' scores on three sources, by the map that it is given."""
    head, scores = template_head("neuromag"), []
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
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    arguments = parser.parse_args()
    print(f"MNE {mne.__version__}")
    for measure in (localisation, extent, priors, coverage):
        measure(range(arguments.first_seed, arguments.first_seed + arguments.runs))
