"""``mne-bayes-inverse spikes``: events, the detector and a report for each recording."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from .._data.recording import Continuous
from .._io import read_fit
from .._utils.log import counted
from ..spikes import ALLOWANCES, Spikes, detect_spikes
from ..viz import plot_spike_events, plot_spike_overlay
from ._batch.inputs import InputFile
from ._batch.jobs import Task
from ._batch.report import Report, write_table
from ._batch.workers import absolute, add_common_options, run_study
from ._head import add_head_options, head_files, head_settings, load_head
from ._localization_report import SourceReport

if TYPE_CHECKING:
    import pandas as pd

SHOWN = 4  # events of each kind in the report


def add_parser(commands: Any) -> None:
    """Declare the command."""
    summary = "detect interictal spikes in Raw or Epochs files"
    parser = commands.add_parser("spikes", help=summary, description=f"D{summary[1:]}.")
    add = parser.add_argument
    add("--sensitivity", type=float, default=0.5, help="from 0 to 1 (default: 0.5)")
    add("--reference", choices=["auto", "average", "bipolar", "none"], default="auto")
    add("--method", choices=["matched", "classic"], default="matched")
    add("--picks", nargs="+", metavar="NAME", help="channel names or types (default: all brain)")
    add("--allow", nargs="+", choices=list(ALLOWANCES), default=[], help="evidence to ignore")
    add("--detector", metavar="FILE", help="apply an earlier run's fit.h5, with its settings")
    add("--localize", action="store_true", help="take each component to its generator with MEM")
    add_head_options(parser)
    add_common_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    settings = (options.reference, options.method, options.picks, options.allow)
    if options.detector and (*settings, options.sensitivity) != ("auto", "matched", None, [], 0.5):
        raise ValueError(
            "--detector brings its own --reference, --method, --picks, --allow and --sensitivity."
        )
    if (options.forward or options.montage) and not options.localize:
        raise ValueError("--forward and --montage are for --localize.")
    task = Detection(
        *settings,
        absolute(options.detector),
        options.bads,
        options.unit,
        options.sensitivity,
        options.localize,
        **head_settings(options),
    )
    run_study(task, options, ["ieeg", "eeg", "meg"])


@dataclass(frozen=True)
class Detection(Task):
    """The settings of the command."""

    reference: Any
    method: Any
    picks: list[str] | None
    allow: list[str]
    detector: str | None
    bads: list[str]
    unit: str | None = None
    sensitivity: float = 0.5
    localize: bool = False
    forward: str | None = None
    montage: str | None = None
    subjects_dir: str | None = None

    @property
    def description(self) -> str:
        return "spikes"

    def other_inputs(self, input_file: InputFile) -> list[Path]:
        return ([input_file.fill(self.detector)] if self.detector else []) + head_files(
            self, input_file
        )

    def run(self, input_file: InputFile, name: Callable[..., Path], report: Report) -> str:
        inst = input_file.read(self.bads, self.unit)
        if isinstance(inst, list):
            raise ValueError("It holds averages, but spikes are found in Raw or Epochs.")
        if self.detector is None:
            reference = None if self.reference == "none" else self.reference
            spikes = detect_spikes(
                inst,
                sensitivity=self.sensitivity,
                picks=self.picks,
                reference=reference,
                method=self.method,
                allow=self.allow,
            )
        elif isinstance(earlier := read_fit(input_file.fill(self.detector)), Spikes):
            spikes = earlier.apply(inst)
        else:
            raise ValueError(f"{self.detector} holds a source fit, not a spike detection.")
        spikes.save(name("fit.h5"))
        spikes.save_events(name("events.tsv"))
        _add_detection(report, spikes, inst)
        rates = spikes.rates(inst if isinstance(inst, mne.io.BaseRaw) else None)
        write_table(rates, name("rates.tsv"))
        for stage, own in rates[rates["spikes"] > 0].groupby("stage", sort=False):
            report.table(own.round(2), f"Stage: {stage}", "Rates by channel")
        if self.localize and len(spikes):
            page = SourceReport(report, *load_head(self, input_file, inst.info))
            _localize(spikes, inst, name, page)
        return spikes.summary


def _localize(
    spikes: Spikes, inst: Continuous, name: Callable[..., Path], page: SourceReport
) -> None:
    import pandas as pd

    rows = []
    for source in spikes.localize(inst, page.forward):
        entity, stc = f"component-{max(source.component, 0)}", source.stc
        stc.save(name("stc.h5", entity), ftype="h5")
        source.consensus.save(name("consensus.h5", entity), ftype="h5")
        window = {"tmin": stc.times[0], "tmax": stc.times[-1], "subjects_dir": page.subjects_dir}
        measures = {
            "component": source.component,
            "spikes": source.evoked.nave,
            "area": source.area,
        }
        measures |= dict(zip(("area_low", "area_high"), source.area_interval, strict=True))
        measures |= {"gof": source.gof, "flank_area": source.flank_area, "spread_mm": source.spread}
        rows.append(
            measures
            | source.fit.to_data_frame(source.evoked, page.forward, **window).iloc[0].to_dict()
        )
        section = f"Source of component {source.component}"
        page.report.text(f"{source.summary}. {rows[-1]['region']}", "Generator", section)
        flank, peak = (stc.copy().crop(time, time) for time in stc.times[[0, -1]])
        page.report.figure(
            page.maps({"Rising flank": flank, "Peak": peak}, "Current (nAm)"), "Spread", section
        )
        figure = page.maps({"Consensus": source.consensus}, "Share of the spikes")
        page.report.figure(figure, "Consensus", section)
    if rows:
        write_table(pd.DataFrame(rows), name("sources.tsv"))
    else:
        page.report.text("No spikes recur in good data, so none is localised.", "Sources")


def _add_detection(report: Report, spikes: Spikes, inst: Continuous) -> None:
    lines = [spikes.summary]
    if spikes.loose_contacts:
        lines.append(f"Loose contacts: {', '.join(spikes.loose_contacts)}")
    report.text("\n".join(lines), "Summary")
    frame = spikes.to_data_frame()
    for label, own in sorted(frame.groupby("component"), key=lambda pair: (pair[0] < 0, pair[0])):
        count = counted(len(own), "spike")
        section = "In no component" if label < 0 else f"Component {label}: {count}"
        if label >= 0:
            report.figure(plot_spike_overlay(spikes, inst, label, show=False), "Overlay", section)
        spread = np.linspace(0, len(own) - 1, min(len(own), SHOWN)).round().astype(int)
        times = own.sort_values("score")["time"].to_numpy()[::-1][spread]
        report.figure(
            plot_spike_events(spikes, inst, times, show=False), "From best to worst", section
        )
    if len(doubtful := spikes.doubtful):
        figure = plot_spike_events(spikes, inst, doubtful["time"][:SHOWN], show=False)
        report.figure(figure, "The most doubtful", "Doubtful events")
        report.table(_readable(doubtful), "All of them", "Doubtful events")
    if len(frame):
        report.figure(spikes.plot("rate", show=False), "Rate")
        report.table(_readable(frame), "Spikes")
    if spikes.method == "classic":
        report.figure(spikes.plot("components", show=False), "Components")
        report.figure(spikes.plot("consensus", show=False), "Consensus")
    report.table(spikes.rejected["reason"].value_counts().reset_index(), "Rejected candidates")


def _readable(frame: "pd.DataFrame") -> "pd.DataFrame":
    shown = frame.drop(columns=["duration", "lags"]).assign(
        channels=frame["channels"].map(", ".join)
    )
    return shown.round({"time": 3, "score": 2, "epoch_time": 3})
