"""Figures of a spike detection."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from .._utils.checks import check_option, check_type
from ..spikes import Component, Spikes
from ._layout import page

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_TRACES = 6
MOST_POINTS = 4000  # of an activation


def plot_spikes(
    spikes: Spikes,
    kind: Literal["components", "activations", "rate", "consensus"] = "components",
    *,
    show: bool = True,
) -> "Figure":
    """Show a spike detection. Also ``spikes.plot``.

    Parameters
    ----------
    spikes : Spikes
        The detection.
    kind : "components" | "activations" | "rate" | "consensus"
        The components' channels and waveforms; their activations with thresholds; the spikes per
        minute over time; or NMF's consensus matrices.
    show : bool
        Whether to open the figure.

    Returns
    -------
    fig : matplotlib.figure.Figure
        The figure.
    """
    check_type("spikes", spikes, Spikes, "a Spikes")
    check_option("kind", kind, ("components", "activations", "rate", "consensus"))
    each = {"components": _draw_component, "activations": _draw_activation}.get(kind)
    n_rows = max(len(spikes.components), 1) if each else 1
    with page(spikes.summary, n_rows, show, 2.0 if each else 3.2) as (fig, rows):
        if kind == "rate":
            _draw_rate(rows[0].subplots(), spikes)
        elif not (spikes.components if each else spikes.consensus):
            rows[0].text(0.5, 0.5, "No event recurs on the same channels.", ha="center")
        elif each is None:
            _draw_consensus(rows[0], spikes)
        else:
            for label, (row, component) in enumerate(zip(rows, spikes.components, strict=True)):
                title = f"Component {label}: {component.summary}"
                row.suptitle(title, fontsize="medium", x=0.01, ha="left")
                each(row, spikes, label)
    return fig


def _colour(label: int, component: Component) -> str:
    return f"C{label}" if component.is_spike else "0.55"


def _draw_component(row: Any, spikes: Spikes, label: int) -> None:
    component = spikes.components[label]
    names = spikes.ch_names
    left, right = row.subplots(1, 2, width_ratios=[3, 2])
    left.bar(range(len(names)), component.basis, color=_colour(label, component))
    ticks = range(0, len(names), -(-len(names) // 32))
    left.set_xticks(ticks, [names[i] for i in ticks], rotation=90, size="x-small", parse_math=False)
    left.set(ylabel="Basis function", xlim=(-1, len(names)))
    largest = np.argsort(-component.basis)[:MOST_TRACES]
    # MEG's two types differ in size by orders, so each trace has the height of its weight.
    waves = component.waveform[largest]
    waves = waves * (component.basis[largest] / np.abs(waves).max(axis=1).clip(1e-300))[:, None]
    offsets = -component.basis.max() * np.arange(len(largest))
    right.plot(1e3 * component.waveform_times, waves.T + offsets, color=_colour(label, component))
    right.set_yticks(offsets, [names[i] for i in largest], size="x-small", parse_math=False)
    right.set(xlabel="Time from the peak (ms)")


def _draw_activation(row: Any, spikes: Spikes, label: int) -> None:
    component = spikes.components[label]
    axes = row.subplots()
    starts = np.arange(0, len(component.activation), -(-len(component.activation) // MOST_POINTS))
    unit, name = _time_unit(spikes)
    values = np.maximum.reduceat(component.activation, starts)
    axes.plot(starts * spikes.timeline.bin_duration / unit, values, color="0.6", linewidth=0.5)
    events = spikes.events
    own = (events.labels == label) & (events.reasons == 0)
    bins = (events.times[own] / spikes.timeline.bin_duration).astype(int)
    heights = component.activation.take(bins[:, None] + [-1, 0, 1], mode="clip").max(axis=1)
    axes.plot(events.times[own] / unit, heights, ".", color=_colour(label, component))
    axes.axhline(component.threshold, color="k", linestyle="--", linewidth=0.8)
    axes.set(xlabel=f"Time ({name})", ylabel="Activation", xmargin=0)


def _draw_rate(axes: Any, spikes: Spikes) -> None:
    usable = spikes.timeline.usable
    width = spikes.timeline.bin_duration
    count = int(np.clip(len(usable) * width // 30, 1, 96))
    edges = np.linspace(0, len(usable), count + 1).astype(int)
    minutes = np.add.reduceat(usable, edges[:-1], dtype=int) * width / 60
    unit, name = _time_unit(spikes)
    labels = spikes.labels
    for label in np.unique(labels):
        counts = np.histogram(spikes.times[labels == label], edges * width)[0]
        text, colour = (
            (f"Component {label}", f"C{label}") if label >= 0 else ("In no component", "k")
        )
        rates = counts / np.where(minutes > 0, minutes, np.nan)
        axes.stairs(rates, edges * width / unit, label=text, color=colour, baseline=None)
    axes.set(xlabel=f"Time ({name})", ylabel="Spikes per minute", ylim=(0, None))
    axes.set_xlim(0, len(usable) * width / unit)
    if len(labels):
        axes.legend(fontsize="small", frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))


def _draw_consensus(row: Any, spikes: Spikes) -> None:
    panels = row.subplots(1, len(spikes.consensus), squeeze=False)[0]
    for axes, each in zip(panels, spikes.consensus, strict=True):
        image = axes.imshow(each.matrix, vmin=0, vmax=1)
        axes.set_title(f"Rank {each.rank}: cophenetic {each.cophenetic:.2f}", size="medium")
        axes.set(xlabel="Channel")
    row.colorbar(image, ax=panels, label="Share of restarts together", shrink=0.7)


def _time_unit(spikes: Spikes) -> tuple[int, str]:
    seconds = len(spikes.timeline.usable) * spikes.timeline.bin_duration
    return (3600, "h") if seconds > 10_000 else (60, "min") if seconds > 300 else (1, "s")
