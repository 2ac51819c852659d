"""Fits that share a forward model prepare it once, and that never changes an answer."""

import gc
import weakref

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_bayes_inverse as mbi
from mne_bayes_inverse._data import gain
from mne_bayes_inverse._data.mesh import make_mesh
from mne_bayes_inverse._data.prepare import DataOptions, prepare


def lead_field(evoked, forward, **options):
    return prepare(evoked, forward, None, DataOptions(**options)).gain


def test_other_data_from_the_same_sensors_share_the_gain(simulate, forward):
    first, second = (lead_field(simulate(rng=seed).evoked, forward) for seed in (0, 1))
    assert first is second


def test_an_answer_does_not_depend_on_the_fits_before_it(simulate, forward, make):
    one, other = (simulate(rng=seed, n_times=100) for seed in (0, 1))
    gain._LAST.forget()
    fits = [make(sim.evoked, forward, sim.noise_cov) for sim in (one, other, one)]
    assert_array_equal(fits[2].apply(one.evoked).data, fits[0].apply(one.evoked).data)


CHANGES = {
    "sign": lambda evoked, forward: np.negative(forward["sol"]["data"], out=forward["sol"]["data"]),
    "one column": lambda evoked, forward: forward["sol"]["data"][:, 1234].fill(0),
    "directions": lambda evoked, forward: np.negative(
        forward["source_nn"], out=forward["source_nn"]
    ),
    "bad channel": lambda evoked, forward: evoked.info["bads"].append(evoked.ch_names[5]),
    "projector": lambda evoked, forward: evoked.add_proj(
        mne.compute_proj_evoked(evoked, n_grad=0, n_mag=1, n_eeg=0)
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_in_place_is_seen(sim, forward, change):
    evoked, forward = sim.evoked.copy(), forward.copy()
    before = lead_field(evoked, forward)
    CHANGES[change](evoked, forward)
    after = lead_field(evoked, forward)
    gain._LAST.forget()
    assert after is not before
    assert_array_equal(after.matrix, lead_field(evoked, forward).matrix)


def test_a_surface_that_is_scaled_in_place_gets_a_new_mesh(forward):
    src = forward["src"].copy()
    before = make_mesh(src)
    assert make_mesh(src) is before
    for space in src:
        space["rr"] *= 2
    assert_allclose(make_mesh(src).sizes.sum(), 4 * before.sizes.sum(), rtol=1e-3)


def test_the_gain_is_freed_with_its_forward_model(sim, forward):
    forward = forward.copy()
    forward["sol"]["data"] *= 2
    fit = mbi.make_snc(sim.evoked, forward)
    kept = weakref.ref(lead_field(sim.evoked, forward))
    assert kept() is not None
    del forward
    gc.collect()
    assert kept() is None
    assert fit.n_sources
