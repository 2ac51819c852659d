"""What the report of ``localize`` shows."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.reading import good_windows
from .._data.recording import Recording, time_window
from .._data.sources import make_sources
from ..inverse import Fit, compute_band_power
from ..viz import draw_map, page, plot_cortex
from ._batch.report import Report
from ._conditions import Condition

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHOWN = 1.0  # s of Raw in the report's time courses
BANDS = {"Delta": (1, 4), "Theta": (4, 8), "Alpha": (8, 13), "Beta": (13, 30), "Gamma": (30, 45)}
SHORTEST = 2.0  # s of unbroken Raw, that the bands need


@dataclass(frozen=True)
class LocalizationReport:
    """A report on sources in one head."""

    report: Report
    forward: mne.Forward
    subjects_dir: Path | None

    def add_fit(self, fit: Any, condition: Condition, window: slice, rms: Estimate) -> None:
        """Show a condition's sources."""
        section = condition.title
        self.report.text(fit.summary, "Summary", section)
        self.report.figure(self._maps({"": rms}, f"RMS ({fit.unit})"), "Sources", section)
        self.report.figure(fit.plot(_excerpt(condition.inst, window), show=False), "Fit", section)

    def add_contrast(self, fit: Fit, title: str, difference: Estimate) -> None:
        """Show where one condition is stronger than another."""
        figure = self._maps({title: difference}, f"RMS difference ({fit.unit})")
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
            figure = self._maps(dict(zip(bands, maps, strict=True)), "Power (noise = 1)")
            self.report.figure(figure, "Band power")

    def _maps(self, maps: dict[str, Estimate], label: str) -> "Figure":
        if self._has_cortex():
            return plot_cortex(maps, self.subjects_dir, label=label, show=False)
        sources = make_sources(self.forward, "auto")
        with page("", len(maps), show=False) as (figure, rows):
            for row, (title, stc) in zip(rows, maps.items(), strict=True):
                draw_map(row, sources, stc.data[:, 0], label)
                row.suptitle(title, parse_math=False)
        return figure

    def _has_cortex(self) -> bool:
        src = self.forward["src"]
        subject = src[0].get("subject_his_id")
        return (
            src.kind == "surface"
            and bool(self.subjects_dir and subject)
            and all(
                Path(self.subjects_dir or "", subject, "surf", f"{hemi}h.{kind}").exists()
                for hemi in "lr"
                for kind in ("inflated", "curv")
            )
        )


def _excerpt(inst: Recording, window: slice) -> mne.Evoked:
    """What the report shows time courses of: the average, or the start of a Raw's window."""
    if not isinstance(inst, mne.io.BaseRaw):
        return inst if isinstance(inst, mne.Evoked) else inst.average()
    stop = min(window.stop, window.start + round(SHOWN * inst.info["sfreq"]))
    data = np.nan_to_num(inst.get_data(None, window.start, stop))
    return mne.EvokedArray(data, inst.info, window.start / inst.info["sfreq"])
