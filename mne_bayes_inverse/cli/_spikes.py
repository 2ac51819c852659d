"""``mne-bayes-inverse spikes``: events, the detector and a report for each recording."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .._io import read_fit
from ..spikes import ALLOWANCES, Spikes, detect_spikes
from ._batch.inputs import InputFile
from ._batch.jobs import Task
from ._batch.report import Report
from ._batch.workers import absolute, add_common_options, run_study


def add_parser(commands: Any) -> None:
    """Declare the command."""
    summary = "detect interictal spikes in Raw or Epochs files"
    parser = commands.add_parser("spikes", help=summary, description=f"D{summary[1:]}.")
    add = parser.add_argument
    add("--reference", choices=["auto", "average", "bipolar", "none"], default="auto")
    add("--method", choices=["matched", "classic"], default="matched")
    add("--picks", nargs="+", metavar="NAME", help="channel names or types (default: all brain)")
    add("--allow", nargs="+", choices=list(ALLOWANCES), default=[], help="gates to switch off")
    add("--detector", metavar="FILE", help="apply an earlier run's fit.h5, with its settings")
    add_common_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    settings = (options.reference, options.method, options.picks, options.allow)
    if options.detector and settings != ("auto", "matched", None, []):
        raise ValueError("--detector brings its own --reference, --method, --picks and --allow.")
    task = Detection(*settings, absolute(options.detector), options.bads, options.unit)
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

    @property
    def description(self) -> str:
        return "spikes"

    def other_inputs(self, input_file: InputFile) -> list[Path]:
        return [input_file.fill(self.detector)] if self.detector else []

    def run(self, input_file: InputFile, name: Callable[..., Path], report: Report) -> str:
        inst = input_file.read(self.bads, self.unit)
        if isinstance(inst, list):
            raise ValueError("It holds averages, but spikes are found in Raw or Epochs.")
        if self.detector is None:
            reference = None if self.reference == "none" else self.reference
            spikes = detect_spikes(
                inst, picks=self.picks, reference=reference, method=self.method, allow=self.allow
            )
        elif isinstance(earlier := read_fit(input_file.fill(self.detector)), Spikes):
            spikes = earlier.apply(inst)
        else:
            raise ValueError(f"{self.detector} holds a source fit, not a spike detection.")
        spikes.save(name("fit.h5"))
        spikes.save_events(name("events.tsv"))
        _fill_report(report, spikes)
        return spikes.summary


def _fill_report(report: Report, spikes: Spikes) -> None:
    import pandas as pd

    lines = [spikes.summary]
    if spikes.loose_contacts:
        lines.append(f"Loose contacts: {', '.join(spikes.loose_contacts)}")
    report.text("\n".join(lines), "Summary")
    if spikes.components:
        rows = [
            {"component": label, "classification": ", ".join(each.reasons) or "spike"}
            | {"channel": spikes.ch_names[np.argmax(each.basis)], "per minute": each.rate}
            for label, each in enumerate(spikes.components)
        ]
        report.table(pd.DataFrame(rows).round(2), "Classification")
        measures = pd.DataFrame([each.measures for each in spikes.components]).round(2)
        report.table(measures.dropna(axis=1, how="all").reset_index(names="component"), "Measures")
        report.figure(spikes.plot("components", show=False), "Components")
        report.figure(spikes.plot("activations", show=False), "Activations")
    if len(spikes):
        report.figure(spikes.plot("rate", show=False), "Rate")
        frame = spikes.to_data_frame().drop(columns=["duration", "lags"])
        frame["channels"] = frame["channels"].map(", ".join)
        report.table(frame.round({"time": 3, "score": 1, "epoch_time": 3}), "Spikes")
    if spikes.method == "classic":
        report.figure(spikes.plot("consensus", show=False), "Consensus")
    report.table(spikes.rejected["reason"].value_counts().reset_index(), "Rejected candidates")
