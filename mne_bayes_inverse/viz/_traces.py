"""Spikes as a reader of EEG sees them: traces in a clinical montage, with a scale."""

from statistics import mode
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
from numpy.typing import ArrayLike

from .._data.intake import as_continuous
from .._data.names import bare_name, find_rows
from .._data.recording import Continuous
from .._data.units import ELECTRIC, check_units
from .._template.electrodes import electrode_positions, is_scalp_eeg
from .._utils.checks import check_count, check_type
from .._utils.log import warn
from .._utils.types import Array
from ..spikes import Spikes, bipolar_pairs, end_to_end

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 1.0  # s on either side of an event
BAND = (1.0, 70.0)  # Hz
MOST_TRACES = 22
MOST_EVENTS = 12
MOST_OVERLAID = 40
UNITS = {"mag": ("fT", 1e15), "grad": ("fT/cm", 1e13)} | dict.fromkeys(ELECTRIC, ("µV", 1e6))


def plot_spike_events(
    spikes: Spikes, inst: Continuous, times: ArrayLike, *, show: bool = True
) -> "Figure":
    """Show single events side by side, from 1 to 70 Hz and with negative up.

    Scalp EEG is in the longitudinal montage and depth electrodes are bipolar. Of many channels,
    those around the events' largest are shown.

    Parameters
    ----------
    spikes : Spikes
        The detection.
    inst : Raw | Epochs
        The data in which it was made.
    times : array-like
        Up to 12 times in s, such as some of ``spikes.times`` or ``spikes.doubtful["time"]``.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    import matplotlib.pyplot as plt

    raw = _recording(spikes, inst)
    times = np.atleast_1d(np.asarray(times, float))
    if not 0 < len(times) <= MOST_EVENTS or np.any((times < 0) | (times > raw.duration)):
        raise ValueError(f"times must be 1 to {MOST_EVENTS} seconds within the recording.")
    picks, kind = _one_type(spikes, raw)
    names, matrix = _montage([raw.ch_names[pick] for pick in picks], kind)
    lags, data = _around(raw, picks, times)
    unit, factor = _unit(inst, [raw.ch_names[pick] for pick in picks], kind)
    traces = factor * matrix @ data
    heights = np.ptp(traces[..., np.abs(lags) < 0.1], axis=-1).max(axis=0)
    first = np.clip(heights.argmax() - MOST_TRACES // 2, 0, max(len(names) - MOST_TRACES, 0))
    rows = np.arange(first, min(first + MOST_TRACES, len(names)))
    step = _round(max(6 * np.median(traces[:, rows].std(axis=-1)), heights.max() / 3))
    size = (1.5 + 2.4 * len(times), 1.2 + 0.24 * len(rows))
    fig, panels = plt.subplots(
        1, len(times), figsize=size, sharey=True, squeeze=False, layout="constrained"
    )
    offsets = step * np.arange(len(rows))
    for axes, time, each in zip(panels[0], times, traces, strict=True):
        axes.axvspan(-0.1, 0.1, color="gold", alpha=0.2, linewidth=0)
        axes.plot(lags, each[rows].T + offsets, "k", linewidth=0.6)
        axes.set(xlabel="Time (s)", xmargin=0, ylim=(offsets[-1] + 2.5 * step, -1.5 * step))
        axes.set_title(_describe(spikes, time), fontsize="medium")
        axes.spines[["top", "right", "left"]].set_visible(False)
    panels[0, 0].set_yticks(offsets, [names[row] for row in rows], size="small", parse_math=False)
    axes.plot([0.95, 0.95], offsets[-1] + step * np.array([1.2, 2.2]), "C3", linewidth=2)
    axes.text(0.9, offsets[-1] + 1.7 * step, f"{step:g} {unit}", ha="right", va="center", c="C3")
    if show:
        plt.show()
    return fig


def plot_spike_overlay(
    spikes: Spikes, inst: Continuous, component: int, *, show: bool = True
) -> "Figure":
    """Show a component's spikes over one another, their average, and its map at the peak.

    Parameters
    ----------
    spikes : Spikes
        The detection.
    inst : Raw | Epochs
        The data in which it was made.
    component : int
        Its number.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure. Contacts that are not on the scalp get bars in place of a map.
    """
    import matplotlib.pyplot as plt

    raw = _recording(spikes, inst)
    check_count("component", component, 0)
    if not len(times := spikes.times[spikes.labels == component]):
        raise ValueError(f"There is no spike of component {component}.")
    picks, kind = _one_type(spikes, raw)
    lags, data = _around(raw, picks, times[:: -(-len(times) // MOST_OVERLAID)])
    info = mne.pick_info(raw.info, picks, verbose="error")
    on_scalp = kind == "eeg" and is_scalp_eeg(info, info.ch_names)
    unit, factor = _unit(inst, info.ch_names, kind)
    near = (lags > -0.3) & (lags < 0.5)
    data = factor * (data - on_scalp * data.mean(axis=1, keepdims=True))
    field = data[..., np.abs(lags).argmin()].mean(axis=0)
    main = np.abs(field).argmax()
    fig, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3), layout="constrained")
    left.plot(lags[near], data[:, main, near].T, color="0.6", linewidth=0.4)
    left.plot(lags[near], data[:, main, near].mean(axis=0), "C3")
    left.set_title(f"{len(data)} of {len(times)} spikes on {info.ch_names[main]}", parse_math=False)
    middle.plot(lags[near], data[..., near].mean(axis=0).T, "k", linewidth=0.5)
    middle.set_title("Average, all channels" + ", average reference" * on_scalp)
    for axes in (left, middle):
        axes.set(xlabel="Time (s)", ylabel=unit, xmargin=0)
        axes.yaxis.set_inverted(kind in ELECTRIC)
    _draw_field(right, field, info, on_scalp, unit)
    if show:
        plt.show()
    return fig


def _recording(spikes: Spikes, inst: Continuous) -> mne.io.BaseRaw:
    check_type("spikes", spikes, Spikes, "a Spikes")
    return end_to_end(as_continuous(inst))


def _unit(inst: Continuous, names: list[str], kind: str) -> tuple[str, float]:
    """Spikes are found at any scale, but an impossible one is not shown as if it were right."""
    try:
        check_units(as_continuous(inst), names)
    except ValueError as error:
        warn(f"The scale is in arbitrary units. {error}")
        return "a.u.", 1.0
    return UNITS[kind]


def _one_type(spikes: Spikes, raw: mne.io.BaseRaw) -> tuple[Array, str]:
    """The searched channels of the type on which most spikes are largest."""
    rows = find_rows(spikes.contacts, raw.ch_names)
    rows = rows[rows >= 0]
    types = np.array([kind if kind in UNITS else "eeg" for kind in raw.get_channel_types()])
    mains = find_rows([each[0] for each in spikes.channels[:200]], raw.ch_names)
    shown = mains[mains >= 0] if np.any(mains >= 0) else rows
    kind = str(mode(types[shown].tolist()))
    kind = kind.replace("grad", "mag" if "mag" in types[rows] else "grad")
    return rows[types[rows] == kind], kind


def _montage(names: list[str], kind: str) -> tuple[list[str], Array]:
    pairs = bipolar_pairs(names) if kind in ELECTRIC else []
    numbered_cap = len({name.rstrip("0123456789") for name in names}) == 1 and kind == "eeg"
    if len(pairs) < min(len(names) / 2, 16) or numbered_cap:
        return names, np.eye(len(names))
    row = dict(zip(names, np.eye(len(names)), strict=True))
    return [f"{bare_name(a)}-{bare_name(b)}" for a, b in pairs], np.array(
        [row[a] - row[b] for a, b in pairs]
    )


def _around(raw: mne.io.BaseRaw, picks: Array, times: Array) -> tuple[Array, Array]:
    """The lags, and the filtered data (events, channels, lags). They are flat beyond the edges."""
    from scipy import signal

    sfreq = raw.info["sfreq"]
    reach = round(2 * SHOWN * sfreq)
    windows = []
    for centre in np.round(times * sfreq).astype(int):
        start, stop = max(centre - reach, 0), min(centre + reach + 1, raw.n_times)
        padding = (start - centre + reach, centre + reach + 1 - stop)
        windows.append(np.pad(raw.get_data(picks, start, stop), ((0, 0), padding), "edge"))
    sections = signal.butter(2, np.minimum(BAND, 0.45 * sfreq), "band", fs=sfreq, output="sos")
    lags = np.arange(-reach, reach + 1) / sfreq
    shown = np.abs(lags) <= SHOWN
    return lags[shown], signal.sosfiltfilt(sections, np.nan_to_num(windows))[..., shown]


def _round(value: float) -> float:
    """The next of 1, 2, 5, 10 and so on."""
    decade = 10.0 ** np.floor(np.log10(max(value, 1e-9)))
    return float(next(each * decade for each in (1, 2, 5, 10) if each * decade >= value))


def _describe(spikes: Spikes, time: float) -> str:
    events = spikes.events
    near = np.flatnonzero(np.abs(events.times - time) < 0.05)
    score = f", score {events.scores[near[0]]:.2f}" if len(near) else ""
    verdict = "" if np.any(np.abs(spikes.times - time) < 0.05) else ", rejected"
    return f"{time:.2f} s{score}{verdict}"


def _draw_field(axes: Any, field: Array, info: mne.Info, on_scalp: bool, unit: str) -> None:
    if on_scalp and len(field) >= 12:
        places = electrode_positions(info)
        field = field[find_rows(list(places), info.ch_names)]
        montage = mne.channels.make_dig_montage(places, coord_frame="head")
        info = mne.create_info(list(places), 1.0, "eeg").set_montage(montage, verbose="error")
    elif not len(mne.pick_types(info, meg=True)):
        strongest = np.sort(np.argsort(-np.abs(field))[:16])
        axes.barh(range(len(strongest)), field[strongest], color="C3")
        names = [info.ch_names[row] for row in strongest]
        axes.set_yticks(range(len(names)), names, size="x-small", parse_math=False)
        axes.set(title="At the peak", xlabel=unit)
        axes.invert_yaxis()
        return
    with mne.use_log_level("error"):
        image = mne.viz.plot_topomap(field, info, axes=axes, show=False)[0]
    axes.set_title("At the peak")
    axes.figure.colorbar(image, ax=axes, label=unit, shrink=0.8)
