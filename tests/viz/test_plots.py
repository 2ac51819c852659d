"""Figures, and the demo that draws one."""

import functools
import os
import re

import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest

import mne_bayes_inverse as mbi
from mne_bayes_inverse.cli import main


@pytest.fixture
def plot_options(monkeypatch):
    """What a plot method hands to MNE's plotting functions."""
    for name in ("plot_source_estimates", "plot_vector_source_estimates"):
        spy = functools.wraps(getattr(mne.viz, name))(lambda *args, **options: options)
        monkeypatch.setattr(mne.viz, name, spy)
    return lambda stc, *args, **options: stc.plot(*args, **options)


def test_default_plots_are_scaled_to_the_peak_and_show_both_sides(sim, forward, plot_options):
    vector = mbi.apply_snc(sim.evoked, forward, pick_ori="vector")
    signed = vector.project("normal", forward["src"])[0]
    norms = [vector.magnitude(), (2 * vector.magnitude()).copy().crop(0.1).mean()]
    for stc, key in [(signed, "pos_lims"), (vector, "lims"), *((each, "lims") for each in norms)]:
        options = plot_options(stc)
        sizes = np.abs(stc.magnitude().data if stc is vector else stc.data).max(axis=0)
        assert options["clim"][key] == pytest.approx(sizes.max() * np.array([0.1, 0.3, 1.5]), abs=0)
        assert options["initial_time"] == stc.times[sizes.argmax()]
        assert options["hemi"] == "split"


def test_the_users_plot_options_win(sim, plot_options):
    clim = {"kind": "percent", "lims": [1, 2, 3]}
    options = plot_options(sim.stc, None, "white", "rh", clim=clim, initial_time=None)
    assert (options["hemi"], options["views"], options["surface"]) == ("rh", "auto", "white")
    assert (options["clim"], options["initial_time"]) == (clim, None)


@pytest.mark.skipif(not os.environ.get("MNE_BAYES_INVERSE_TEST_3D"), reason="needs a display")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("pick_ori", [None, "vector"])
def test_sources_show_in_mnes_viewer_and_report(sim, head, pick_ori):
    stc = mbi.apply_snc(sim.evoked, head.forward, pick_ori=pick_ori)
    brain = stc.plot(subjects_dir=head.subjects_dir, colorbar=False, time_viewer=False)
    image = brain.screenshot().astype(int)
    brain.close()
    assert np.sum(image[..., 0] - image[..., 2] > 80) > 20  # red or yellow, on grey
    report = mne.Report(subject=head.subject, subjects_dir=head.subjects_dir)
    report.add_stc(stc.magnitude() if pick_ori else stc, "SNC", n_time_points=2)
    assert len(report) == 1


def test_fit_plot_names_a_bad_channel_as_plain_text(simulate, forward):
    sim, forward, name = simulate(n_artifacts=2), forward.copy(), r"$\bad{<b>$"
    rows = forward["sol"]["row_names"]
    rows[rows.index(sim.evoked.ch_names[3])] = name
    sim.evoked.rename_channels({sim.evoked.ch_names[3]: name})
    sim.evoked.data[3] += 1e-11 * np.random.default_rng(0).standard_normal(400)
    fit = mbi.make_snc(sim.evoked, forward)
    for evoked in (None, sim.evoked):
        fig = fit.plot(evoked, show=False)
        fig.canvas.draw()
        assert [text.get_text() for text in fig.axes[-1].texts] == [name]
        assert any(axes.get_title().startswith("Factor 2") for axes in fig.axes)


def test_demo_localises_and_draws_without_overwriting(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (taken := tmp_path / "mne-bayes-inverse-demo.png").write_text("precious")
    assert main(["demo"]) == 0
    errors = re.findall(r"localisation error ([\d.]+) mm", capsys.readouterr().out)
    assert len(errors) == 3 and max(map(float, errors)) < 10
    image = plt.imread(tmp_path / "mne-bayes-inverse-demo-2.png")[:, :1300]
    for row in np.array_split(image, 2):  # truth and estimate, without their colour bars
        assert np.sum(row[..., 0] - row[..., 2] > 0.3) > 100
    assert main(["demo", "--output", str(taken)]) == 1
    assert re.fullmatch(r"mne-bayes-inverse: error: .* exists\..*\n", capsys.readouterr().err)
    assert taken.read_text() == "precious"


@pytest.mark.parametrize("arguments", [[], ["localise"]])
def test_an_unknown_command_fails(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
