"""Depth contacts and grids, for every solver."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_bayes_inverse as mbi


@pytest.fixture(scope="module")
def implant(head):
    """Six shafts of eight contacts, across the left hemisphere."""
    places = {
        f"{'ABCDEF'[3 * i + j]}{k + 1}": [-0.015 - 0.006 * k, y, z]
        for i, z in enumerate((0.045, 0.07))
        for j, y in enumerate((-0.01, 0.012, 0.035))
        for k in range(8)
    }
    info = mne.create_info(list(places), 500.0, "seeg")
    info.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"))
    return info, mbi.intracranial_forward(info, head.trans, head.forward["src"])


def test_the_gain_is_the_closed_form_and_survives_saving(implant, tmp_path):
    info, forward = implant
    mne.write_forward_solution(tmp_path / "a-fwd.fif", forward)
    gain = mne.read_forward_solution(tmp_path / "a-fwd.fif")["sol"]["data"]
    moment, contact = np.array([1, -2, 0.5]), info["chs"][5]["loc"][:3]
    for source in (0, 700, 1500):
        ends = forward["source_rr"][source] + np.outer([5e-7, -5e-7], moment)
        poles = 1 / (4 * np.pi * 0.33 * np.linalg.norm(ends - contact, axis=1))
        assert_allclose(
            gain[5, 3 * source : 3 * source + 3] @ moment, 1e6 * (poles[0] - poles[1]), 1e-3
        )


@pytest.mark.parametrize("bipolar", [False, True])
def test_every_solver_takes_contacts_and_their_pairs(make, implant, bipolar):
    (info, forward), rng = implant, np.random.default_rng(0)
    source = np.linalg.norm(forward["source_rr"] - [-0.04, 0.02, 0.055], axis=1).argmin()
    field = mne.convert_forward_solution(forward, force_fixed=True)["sol"]["data"][:, source]
    data = np.outer(field, 1e-7 * np.sin(np.arange(150) / 8))
    data += 0.2 * data.std() * (rng.normal(size=data.shape) + 10 * rng.normal(size=150))
    evoked = mne.EvokedArray(data, info)
    if bipolar:
        evoked = mne.set_bipolar_reference(
            evoked, *map(list, zip(*mbi.bipolar_pairs(info.ch_names), strict=True))
        )
    cov = mne.Covariance(1e-12 * np.eye(len(evoked.ch_names)), evoked.ch_names, [], [], 100)
    stc = make(evoked, forward, cov).apply(evoked)
    found = forward["source_rr"][np.sum(stc.data**2, axis=1).argmax()]
    assert np.linalg.norm(found - forward["source_rr"][source]) < 0.012


def test_contacts_far_from_the_brain_are_refused(implant, head):
    info = implant[0].copy()
    for channel in info["chs"]:
        channel["loc"] *= 1e3
    with pytest.raises(ValueError, match="mm from the nearest source"):
        mbi.intracranial_forward(info, head.trans, head.forward["src"])
