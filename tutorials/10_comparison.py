"""
Five methods compared
=====================

The comparison of Ghosh et al. (2025), in small: five sources correlated at 0.99, in noise from 40
random patterns, with no baseline. MNE's methods get the right noise level for each sensor, but not
the noise's structure. ``mixed_norm`` is the L1 estimate. Each runs at one setting, and simulation
and solvers share their forward model, so read the curves as a ranking.
"""

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_bayes_inverse as mbi
from mne_bayes_inverse.metrics import score_sources
from mne_bayes_inverse.simulation import simulate_evoked, template_head

mne.set_log_level("error")
head = template_head("ctf275", spacing="oct5")
forward = mne.convert_forward_solution(head.forward, force_fixed=True)


def sloreta(evoked, noise):
    inverse = mne.minimum_norm.make_inverse_operator(
        evoked.info, forward, noise, fixed=True, depth=None
    )
    return mne.minimum_norm.apply_inverse(evoked, inverse, method="sLORETA")


def lcmv(evoked, noise):
    data = mne.Covariance(np.cov(evoked.data), evoked.ch_names, [], [], len(evoked.times))
    filters = mne.beamformer.make_lcmv(evoked.info, forward, data, noise_cov=noise)
    return mne.beamformer.apply_lcmv(evoked, filters)


def l1(evoked, noise):
    return mne.inverse_sparse.mixed_norm(
        evoked, forward, noise, alpha=30, loose=0, depth=None, tol=1e-2, time_pca=10, debias=False
    )


METHODS = {
    "SNC": lambda evoked, _: mbi.apply_snc(evoked, forward),
    "NLC": lambda evoked, _: mbi.apply_nlc(evoked, forward),
    "sLORETA": sloreta,
    "LCMV": lcmv,
    "L1": l1,
}


def compare(label, values, snrs, **options):
    """Plot and print the mean scores over two seeds."""
    scores = np.zeros((2, len(snrs), len(METHODS)))
    for seed, (row, snr) in ((s, each) for s in range(2) for each in enumerate(snrs)):
        sim = simulate_evoked(head.info, forward, snr_db=snr, n_times=480, rng=seed, **options)
        for column, method in enumerate(METHODS.values()):
            score = score_sources(method(sim.evoked, sim.noise_cov.as_diag()), sim.stc, forward)
            scores[:, row, column] += np.array([score.aggregate, score.precision]) / 2
    _, panels = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
    for axes, title, curves in zip(
        panels, ("Aggregate performance", "Precision"), scores, strict=True
    ):
        axes.plot(values, curves, "o-", label=list(METHODS))
        axes.set(title=title, xlabel=label, ylim=(0, 1.05))
        means = zip(METHODS, curves.mean(axis=0), strict=True)
        print(f"{title:22}", *(f"{name} {mean:.2f} " for name, mean in means))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)


# %%
# Over the SNR
# ------------
# Aggregate performance rewards hits and right time courses, and hardly punishes smearing. Precision
# is the share of the estimated power that lies at a true source.

snrs = [-12, -6, 0, 6]
compare("SNR (dB)", snrs, snrs, n_sources=5, correlation=0.99, n_noise_factors=40)

# %%
# Over the number of trials
# -------------------------
# The paper averages more and more trials of a real auditory response. Here two correlated sources
# lie in brain-like noise at -24 dB a trial, whose power falls with the number of trials.

trials = np.array([5, 20, 60, 120])
compare("Trials", trials, -24 + 10 * np.log10(trials), n_sources=2, correlation=0.9)
