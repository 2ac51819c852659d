"""What the reports show of sources."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.reading import good_windows
from .._data.recording import Recording, time_window
from .._data.sources import make_sources
from ..inverse import Fit, compute_band_power
from ..viz import draw_map, page, plot_cortex, plot_explained
from ._batch.report import Report

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

SHOWN = 1.0  # s of Raw in the report's time courses
BANDS = {"Delta": (1, 4), "Theta": (4, 8), "Alpha": (8, 13), "Beta": (13, 30), "Gamma": (30, 45)}
SHORTEST = 2.0  # s of unbroken Raw, that the bands need
COLUMNS = {
    "region": ("Region", "{}"),
    "x": ("x (MNI mm)", "{:.0f}"),
    "y": ("y", "{:.0f}"),
    "z": ("z", "{:.0f}"),
    "radius_mm": ("95% radius (mm)", "{:.0f}"),
    "peak_time": ("Peak (s)", "{:.3f}"),
    "peak_nam": ("Peak (nAm)", "{:.3g}"),
    "p_value": ("p (no response)", "{:.2g}"),
}


@dataclass(frozen=True)
class SourceReport:
    """A report on sources in one head."""

    report: Report
    forward: mne.Forward
    subjects_dir: Path | None

    def add_answer(
        self, fit: Fit, table: "pd.DataFrame", rms: Estimate, text: str, section: str | None
    ) -> None:
        """Show a condition's sources."""
        shown = {title: table[key].map(form.format) for key, (title, form) in COLUMNS.items()}
        self.report.table(table[[]].assign(Source=table.index + 1, **shown), "Sources", section)
        self.report.text(f"{text}\n{fit.summary}", "Summary", section)
        self.report.figure(self.maps({"": rms}, f"RMS ({fit.unit})"), "Brain", section)

    def add_fit(self, fit: Any, inst: Recording, window: slice, section: str | None) -> None:
        """Show how well a fit explains the data."""
        evoked = _excerpt(inst, window)
        self.report.figure(
            plot_explained(fit, evoked, self.forward, show=False), "Explained", section
        )
        self.report.figure(fit.plot(evoked, show=False), "Fit", section)

    def add_contrast(self, fit: Fit, title: str, difference: Estimate) -> None:
        """Show where one condition is stronger than another."""
        figure = self.maps({title: difference}, f"RMS difference ({fit.unit})")
        self.report.figure(figure, "Contrast", title)

    def add_bands(self, raw: mne.io.BaseRaw, tmin: float | None, tmax: float | None) -> None:
        """Show the power of the classical bands, as far as the recording holds them."""
        parts = good_windows(raw, time_window(raw, tmin, tmax))
        if max(part.stop - part.start for part in parts) < SHORTEST * raw.info["sfreq"]:
            return
        bands = {
            f"{name}, {low} to {high} Hz": (low, high)
            for name, (low, high) in BANDS.items()
            if raw.info["highpass"] < (low + high) / 2 < raw.info["lowpass"]
            and high <= raw.info["sfreq"] / 2
        }
        if bands:
            lows, highs = zip(*bands.values(), strict=True)
            maps = compute_band_power(raw, self.forward, lows, highs, tmin=tmin, tmax=tmax)
            figure = self.maps(dict(zip(bands, maps, strict=True)), "Power (noise = 1)")
            self.report.figure(figure, "Band power")

    def maps(self, maps: dict[str, Estimate], label: str) -> "Figure":
        """Draw estimates of one sample: on the cortex if it is at hand, else from three sides."""
        if self.subjects_dir and self._has_cortex:
            return plot_cortex(maps, self.subjects_dir, label=label, show=False)
        sources = make_sources(self.forward, "auto")
        with page("", len(maps), show=False) as (figure, rows):
            for row, (title, stc) in zip(rows, maps.items(), strict=True):
                draw_map(row, sources, stc.data[:, 0], label)
                row.suptitle(title, parse_math=False)
        return figure

    @cached_property
    def _has_cortex(self) -> bool:
        src = self.forward["src"]
        folder = Path(self.subjects_dir or "", src[0].get("subject_his_id") or "", "surf")
        names = (f"{hemi}h.{kind}" for hemi in "lr" for kind in ("inflated", "curv"))
        return src.kind == "surface" and all((folder / name).exists() for name in names)


def _excerpt(inst: Recording, window: slice) -> mne.Evoked:
    """What the report shows time courses of: the average, or a Raw's first good second."""
    if not isinstance(inst, mne.io.BaseRaw):
        return inst if isinstance(inst, mne.Evoked) else inst.average("all")
    part = max(good_windows(inst, window), key=lambda each: each.stop - each.start)
    data = inst.get_data(
        None, part.start, min(part.stop, part.start + round(SHOWN * inst.info["sfreq"]))
    )
    centred = np.nan_to_num(data - data.mean(axis=1, keepdims=True))
    return mne.EvokedArray(centred, inst.info, part.start / inst.info["sfreq"])
