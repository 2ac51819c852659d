"""One page that shows what a Champagne fit has learned."""

from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.reading import trials
from .._utils.checks import check_type
from .._utils.types import Array
from ..inverse import ChampagneFit
from ._layout import check_evoked, currents_of, page, planes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_SOURCES = 10  # that get a colour and a time course
MOST_FACTORS = 4
SUSPECT = 4.0  # times the noise of its type's median channel


def plot_champagne_fit(
    fit: ChampagneFit, evoked: mne.Evoked | None = None, *, show: bool = True
) -> "Figure":
    """Show a fit's sources, noise factors and sensor noise. Also ``fit.plot``.

    Parameters
    ----------
    fit : ChampagneFit
        The fit.
    evoked : Evoked | None
        If given, its source and factor time courses and its residual are shown too.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    check_type("fit", fit, ChampagneFit, "a ChampagneFit")
    if evoked is not None:
        check_evoked(fit, evoked)
    sizes = fit.solution.variances if evoked is None else fit.rms(evoked).data[fit.active, 0]
    strongest = np.argsort(-sizes)
    panels = [_draw_locations, _draw_sensor_noise]
    if fit.n_factors:
        panels.insert(1, _draw_factors)
    if evoked is not None:
        panels.insert(1, _draw_courses)
    with page(fit.summary, len(panels), show) as (fig, rows):
        for panel, row in zip(panels, rows, strict=True):
            panel(row, fit, evoked, strongest)
    return fig


def _draw_locations(row: Any, fit: ChampagneFit, evoked: mne.Evoked | None, order: Array) -> None:
    found = 1e3 * fit.positions[order]
    for axes, (x, y) in planes(row, fit.sources):
        axes.plot(found[MOST_SOURCES:, x], found[MOST_SOURCES:, y], "k.", markersize=3)
        for i, position in reversed(list(enumerate(found[:MOST_SOURCES]))):
            circle = {"boxstyle": "circle,pad=0.15", "color": f"C{i}"}
            axes.text(*position[[x, y]], i + 1, color="w", ha="center", va="center", bbox=circle)


def _draw_courses(row: Any, fit: ChampagneFit, evoked: mne.Evoked | None, order: Array) -> None:
    assert evoked is not None
    left, right = row.subplots(1, 2)
    ((data,),) = trials(evoked, fit.ch_names, slice(0, len(evoked.times)))
    readout = fit.sources.readout(fit.active, "vector")
    moments = currents_of(fit, evoked, "vector")[fit.active].real
    covs = readout @ fit.solution.interval_cov @ readout.mT
    for i, source in enumerate(order[:MOST_SOURCES]):
        direction = np.linalg.eigh(moments[source] @ moments[source].T)[1][:, -1]
        if float(direction @ fit.sources.normals[fit.active[source]]) < 0:
            direction *= -1
        course = 1e9 * direction @ moments[source]
        margin = 1.96e9 * np.sqrt(max(direction @ covs[source] @ direction, 0))
        left.plot(evoked.times, course, f"C{i}", linewidth=1)
        left.fill_between(evoked.times, course - margin, course + margin, fc=f"C{i}", alpha=0.2)
    left.set(title="Sources, with 95% intervals", xlabel="Time (s)", ylabel="Current (nAm)")

    solution = fit.solution
    seen = fit.sensors.operator @ data.real
    residual = seen - solution.projection @ seen
    curves = {"data": (seen, "k"), "less sources": (residual, "0.6")}
    if fit.n_factors:
        rest = residual - solution.factors @ (solution.factor_filters @ seen)
        curves["less sources and factors"] = (rest, "C3")
    for name, (values, colour) in curves.items():
        size = np.linalg.norm(values, axis=0) / np.linalg.norm(seen, axis=0).max()
        right.plot(evoked.times, size, color=colour, linewidth=1, label=name)
    right.set(title="Field size", xlabel="Time (s)", ylabel="Share of the peak", ylim=(0, 1.3))
    right.legend(fontsize="small", ncols=3, loc="upper center", frameon=False)


def _draw_factors(row: Any, fit: ChampagneFit, evoked: mne.Evoked | None, order: Array) -> None:
    patterns = fit.factor_patterns
    count = min(fit.n_factors, MOST_FACTORS)
    types = patterns.get_channel_types()
    kind = next(kind for kind in ("mag", "eeg", "grad") if kind in types)
    patterns.pick(kind)
    grid = row.add_gridspec(1, 2 * MOST_FACTORS)
    width = 2 if evoked is None else 1
    placed = np.isfinite([channel["loc"][:3] for channel in patterns.info["chs"]]).all()
    for i in range(count):
        axes = row.add_subplot(grid[width * i : width * (i + 1)])
        if placed:
            mne.viz.plot_topomap(patterns.data[:, i], patterns.info, axes=axes, show=False)
        else:
            axes.plot(patterns.data[:, i], "k")
        axes.set_title(f"Factor {i + 1} of {fit.n_factors}\n({kind})", fontsize="medium")
    if evoked is not None:
        axes = row.add_subplot(grid[MOST_FACTORS:])
        courses = fit.factor_time_courses(evoked)[:count].real
        offsets = -6 * np.arange(count)
        axes.plot(evoked.times, courses.T + offsets, "k", linewidth=0.7)
        axes.set_yticks(offsets, range(1, count + 1))
        axes.set(title="Noise factors", xlabel="Time (s)")


def _draw_sensor_noise(
    row: Any, fit: ChampagneFit, evoked: mne.Evoked | None, order: Array
) -> None:
    axes = row.subplots()
    types = np.array(fit.info.get_channel_types())
    noise = np.array(list(fit.sensor_noise.values()))
    for kind in np.unique(types):
        noise[types == kind] /= np.median(noise[types == kind])
        axes.semilogy(np.flatnonzero(types == kind), noise[types == kind], ".", label=kind)
    for rank, i in enumerate(np.argsort(-noise)[: min(np.sum(noise > SUSPECT), 5)]):
        place = {"xytext": (1.01, 0.92 - 0.14 * rank), "textcoords": "axes fraction"}
        line = {"arrowstyle": "-", "color": "0.7", "relpos": (0, 0.5)}
        axes.annotate(fit.ch_names[i], (i, noise[i]), arrowprops=line, parse_math=False, **place)
    axes.axhline(SUSPECT, color="0.6", linestyle=":")
    axes.set(title="Each sensor's own noise", xlabel="Channel", ylabel="Over its type's median")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(lambda x, _: f"{x:g}" if f"{x:e}"[0] in "25" else "")
    axes.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
