"""Whole calls, as ratios to MNE's solvers in the same run. Its argument limits the threads."""

import sys
from functools import partial

import mne
import numpy as np
from _common import dics, dspm, eloreta, first_fit, gamma_map, mixed_norm, plain_mixed_norm, seconds
from threadpoolctl import threadpool_limits

import mne_bayes_inverse as mbi
from mne_bayes_inverse.simulation import simulate_evoked, template_head

N_EPOCHS = 200


def row(name, call, peers):
    """Time the first fit with a forward model, and a later one."""
    first, later = seconds(first_fit(call), 5), seconds(call, 5)
    ratios = (f"{peer} {time / first:.1f}x, {time / later:.1f}x" for peer, time in peers.items())
    print(f"  {name:34}{first:6.2f}, {later:5.2f} s  {'  '.join(ratios)}", flush=True)


def evoked_calls(sensors, spacing, slow_peers):
    head = template_head(sensors, spacing=spacing)
    sim = simulate_evoked(head.info, head.forward, rng=100)
    if sensors == "eeg":
        sim.evoked.set_eeg_reference(projection=True)
    inputs = (sim.evoked, head.forward, sim.noise_cov)
    peers = {peer.__name__: seconds(lambda p=peer: p(*inputs), 1) for peer in (*slow_peers, dspm)}
    size = f"{head.info['nchan']} x {head.forward['nsource']}"
    row(f"apply_snc, {size}", lambda: mbi.apply_snc(*inputs[:2]), peers)
    row(f"apply_nlc, {size}", lambda: mbi.apply_nlc(*inputs[:2]), peers)
    row(f"apply_champagne, {size}", lambda: mbi.apply_champagne(*inputs), peers)


def distributed_calls():
    head = template_head("neuromag")
    sim = simulate_evoked(head.info, head.forward, n_sources=1, area=10, n_times=100, rng=100)
    inputs = (sim.evoked, head.forward, sim.noise_cov)
    peers = {peer.__name__: seconds(lambda p=peer: p(*inputs), 1) for peer in (eloreta, dspm)}
    for call in (mbi.apply_mem, mbi.apply_hierarchical_bayes):
        row(call.__name__, lambda c=call: c(*inputs), peers)


def whole_brain_calls():
    head = template_head("neuromag")
    sim = simulate_evoked(head.info, head.forward, n_times=40 * 500, rng=100)
    epochs = mne.EpochsArray(np.array(np.split(sim.evoked.data, 40, axis=1)), head.info, tmin=-0.1)
    inputs = (epochs[0].average(), head.forward)
    peers = {"dspm": seconds(lambda: dspm(*inputs, sim.noise_cov), 1)}
    for call in (mbi.apply_snc, mbi.apply_snc_scan):
        row(f"{call.__name__}, whole epoch", lambda c=call: c(*inputs), peers)
    inputs = (epochs.pick("grad"), head.forward, 15, 28)
    peers = {"dics": seconds(lambda: dics(*inputs), 1)}
    row("compute_band_power, 40 epochs", lambda: mbi.compute_band_power(*inputs), peers)


def long_calls():
    head = template_head("neuromag")
    sim = simulate_evoked(head.info, head.forward, n_artifacts=3, n_times=N_EPOCHS * 400, rng=100)
    raw = mne.io.RawArray(sim.evoked.data, sim.evoked.info)
    epochs = mne.EpochsArray(np.array(np.split(sim.evoked.data, N_EPOCHS, axis=1)), raw.info)
    single, forward = epochs[0].average(), head.forward

    one_fit = {"one Evoked": seconds(lambda: mbi.make_snc(single, forward))}
    row(f"make_snc, {N_EPOCHS} epochs", lambda: mbi.make_snc(epochs, forward), one_fit)
    peer = seconds(lambda: mne.compute_covariance(epochs[:20], method="shrunk"), 1)
    ours = partial(mbi.compute_vbfa_covariance, epochs[:20])
    row("compute_vbfa_covariance, 20 epochs", ours, {"shrunk": peer})


if __name__ == "__main__":
    with threadpool_limits(int(sys.argv[1]) if sys.argv[1:] else None):
        evoked_calls("eeg", "oct5", [gamma_map, mixed_norm, plain_mixed_norm])
        evoked_calls("neuromag", "oct6", [gamma_map, mixed_norm])
        evoked_calls("neuromag", "all", [mixed_norm])
        distributed_calls()
        whole_brain_calls()
        long_calls()
