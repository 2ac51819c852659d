"""``mne-bayes-inverse localize``: estimates, fits and a report for each recording."""

import argparse
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import mne
import numpy as np

from .._data.estimate import Estimate
from .._data.reading import good_windows
from .._data.recording import Recording, picked_names, time_window
from .._data.units import check_units
from .._utils.log import warn
from .._utils.types import Array
from ..inverse import MAKERS, Fit, fmri_prior, n_values
from ._batch.inputs import InputFile
from ._batch.jobs import Task
from ._batch.report import Report, write_table
from ._batch.workers import absolute, add_common_options, run_study
from ._conditions import Condition, conditions, contrasts, fitted_together
from ._head import add_head_options, head_files, head_settings, load_head
from ._high_pass import high_passed
from ._localization_report import SourceReport
from ._methods_text import head_in_words, methods_text


def add_parser(commands: Any) -> None:
    """Declare the command."""
    summary = "localise the sources of Evoked, Epochs or Raw files"
    parser = commands.add_parser(
        "localize",
        help=summary,
        description=f"L{summary[1:]}.",
        epilog="In a FILE, {subject}, {session}, {task}, {run}, {stem} and {folder} stand for "
        "those of each recording.",
    )
    add = parser.add_argument
    add("-m", "--method", choices=list(MAKERS), default="snc", help="default: snc")
    add("--noise-cov", metavar="FILE", help="a baseline's covariance; champagne needs one")
    add("--prior", metavar="FILE", help="an fMRI volume, for hierarchical_bayes")
    add("--prior-space", choices=["mni", "subject"], help="the frame of --prior")
    add("--conditions", nargs="+", metavar="NAME", help="averages to take, or events to average")
    add(
        "--contrast",
        nargs=2,
        action="append",
        metavar="NAME",
        help="write first less second",
    )
    add("--epoch", nargs=2, type=float, default=[-0.2, 0.5], metavar="S", help="around Raw events")
    add("--tmin", type=float, metavar="S", help="the start of the window to fit")
    add("--tmax", type=float, metavar="S", help="its end; Raw is also written only in it")
    add("--highpass", type=float, default=0.5, metavar="HZ", help="for Raw (default: 0.5; 0: none)")
    add("--no-baseline", dest="baseline", action="store_false", help="keep the mean before time 0")
    add("--loose", type=float, help="from 0 (fixed orientation) to 1 (free)")
    add("--pick-ori", choices=["normal", "max-power", "vector"], help="default: the currents' size")
    add("--max-gb", type=float, default=2.0, help="of a recording's time courses (default: 2)")
    add_head_options(parser)
    add_common_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Run the command."""
    if options.method == "champagne" and not options.noise_cov:
        raise ValueError("champagne needs --noise-cov. The other methods learn the noise.")
    if options.prior and (options.method != "hierarchical_bayes" or not options.prior_space):
        raise ValueError("--prior needs --method hierarchical_bayes and --prior-space.")
    settings = {field.name: getattr(options, field.name) for field in fields(Localization)}
    paths: dict[str, Any] = head_settings(options) | {
        key: absolute(settings[key]) for key in ("noise_cov", "prior")
    }
    run_study(Localization(**settings | paths), options, ["meg", "eeg"])


@dataclass(frozen=True)
class Localization(Task):
    """The settings of the command."""

    method: str
    forward: str | None
    noise_cov: str | None
    prior: str | None
    prior_space: Any
    subjects_dir: str | None
    conditions: list[str] | None
    epoch: list[float]
    tmin: float | None
    tmax: float | None
    highpass: float
    baseline: bool
    loose: float | None
    pick_ori: Any
    max_gb: float
    bads: list[str]
    contrast: list[list[str]] | None = None
    montage: str | None = None
    unit: str | None = None

    @property
    def description(self) -> str:
        return "scan" if self.method == "snc_scan" else self.method.partition("_")[0]

    def other_inputs(self, input_file: InputFile) -> list[Path]:
        others = [input_file.fill(each) for each in (self.noise_cov, self.prior) if each]
        return [*head_files(self, input_file), *others]

    def run(self, input_file: InputFile, name: Callable[..., Path], report: Report) -> str:
        content = input_file.read(self.bads, self.unit)
        if isinstance(content, mne.io.BaseRaw):
            check_units(content, picked_names(content.info, "data"))  # an average could hide it
            content = high_passed(content, self.highpass, name("data.tmp"))
        found = conditions(content, self.conditions, self.epoch, self.baseline)
        pairs = contrasts(found, self.contrast or [])
        forward, subjects_dir = load_head(self, input_file, found[0].inst.info)
        options = self._options(input_file, forward, subjects_dir)
        page = SourceReport(report, forward, subjects_dir)
        for group in fitted_together(found):
            insts = [each.inst for each in group]
            fit = MAKERS[self.method](insts if len(insts) > 1 else insts[0], forward, **options)
            for condition in group:
                self._write(fit, condition, name, page)
            for first, second in (pair for pair in pairs if pair[0] in group):
                self._write_contrast(fit, first, second, name, page)
        if isinstance(found[0].inst, mne.io.BaseRaw):
            page.add_bands(found[0].inst, self.tmin, self.tmax)
        data = " and ".join(_in_words(each.inst) for each in found)
        head = head_in_words(fit, not self.forward)
        report.text(methods_text(self.method, fit, head, data, bool(self.noise_cov)), "Methods")
        return fit.summary if len(found) == 1 else f"{len(found)} conditions"

    def _write(
        self, fit: Fit, condition: Condition, name: Callable[..., Path], page: SourceReport
    ) -> None:
        inst, entities = condition.inst, condition.entities
        fit.save(name("fit.h5", *entities))
        rms = self._write_estimates(fit, inst, lambda *more: name("stc.h5", *entities, *more))
        rms.save(name("rms.h5", *entities), ftype="h5")
        where: dict[str, Any] = {
            "tmin": self.tmin,
            "tmax": self.tmax,
            "subjects_dir": page.subjects_dir,
        }
        table = fit.to_data_frame(inst, page.forward, **where)
        write_table(table, name("sources.tsv", *entities))
        text = f"From {_in_words(inst)}, on {head_in_words(fit, not self.forward)}."
        if table["x"].isna().any():
            text += " MNI positions and regions need --subjects-dir."
        page.add_answer(fit, table, rms, text, condition.title)
        page.add_fit(fit, inst, time_window(inst, self.tmin, self.tmax), condition.title)

    def _write_contrast(
        self,
        fit: Fit,
        first: Condition,
        second: Condition,
        name: Callable[..., Path],
        page: SourceReport,
    ) -> None:
        pair = [first.inst, second.inst]
        one, other = fit.apply(pair, pick_ori=self.pick_ori)
        entity = f"contrast-{first.label}Minus{second.label}"
        (one - other).save(name("stc.h5", entity), ftype="h5")
        window = time_window(first.inst, self.tmin, self.tmax)
        one, other = (fit.rms(each, start=window.start, stop=window.stop) for each in pair)
        page.add_contrast(fit, f"{first.title} minus {second.title}", one - other)

    def _options(
        self, input_file: InputFile, forward: mne.Forward, subjects_dir: Path | None
    ) -> dict[str, Any]:
        options: dict[str, Any] = {"tmin": self.tmin, "tmax": self.tmax}
        if self.loose is not None or not self.forward:  # a template's normals are not the person's
            options["loose"] = 0.2 if self.loose is None else self.loose
        if self.noise_cov:
            options["noise_cov"] = mne.read_cov(input_file.fill(self.noise_cov), verbose="error")
        if self.prior:
            where = {"space": self.prior_space, "subjects_dir": subjects_dir}
            options["prior"] = fmri_prior(input_file.fill(self.prior), forward, **where)
        return options

    def _write_estimates(self, fit: Fit, inst: Recording, name: Callable[..., Path]) -> Estimate:
        """Write the time courses, and return their root mean square in the fitted window."""
        fitted = time_window(inst, self.tmin, self.tmax)
        window = fitted if isinstance(inst, mne.io.BaseRaw) else time_window(inst, None, None)
        wanted = _locations_to_write(fit, inst)
        size = 8e-9 * n_values(inst, int(wanted.sum()), window, self.pick_ori)
        if size > self.max_gb:
            warn(
                f"The time courses would take {size:.1f} GB, so only the fit and the root mean "
                "square are written. Raise --max-gb, or use read_fit(...).apply on a part."
            )
            return fit.rms(inst, start=fitted.start, stop=fitted.stop)
        fit.sources.check_pick_ori(self.pick_ori)
        masks = np.split(wanted, np.cumsum([len(each) for each in fit.sources.vertices])[:-1])
        stcs = _saved(fit.estimates(inst, masks, window, self.pick_ori, None), inst, name)
        rms = np.zeros(len(wanted))
        rms[wanted] = _rms(stcs, good_windows(inst, fitted), window.start)
        if self.pick_ori in ("normal", "max-power") and fit.sources.n_orient > 1:  # only a part
            return fit.rms(inst, start=fitted.start, stop=fitted.stop)
        return fit.sources.to_map(rms)


def _in_words(inst: Recording) -> str:
    if isinstance(inst, mne.io.BaseRaw):
        return f"{inst.duration:.0f} s of continuous data"
    if isinstance(inst, mne.Evoked):
        return f"an average of {inst.nave:g} trials" if inst.nave > 1 else "an evoked response"
    return f"{len(inst.copy().drop_bad())} trials"


def _locations_to_write(fit: Fit, inst: Recording) -> Array:
    """An average gets all locations. Trials and Raw get those that can have a current."""
    everywhere = isinstance(inst, mne.Evoked) or not len(fit.active)
    wanted = np.full(len(fit.sources.positions), everywhere)
    wanted[fit.active] = True
    return wanted


def _saved(
    stcs: Iterable[Estimate], inst: Recording, name: Callable[..., Path]
) -> Iterator[Estimate]:
    """Write each estimate as it passes."""
    for number, stc in enumerate(stcs, 1):
        path = name(f"epoch-{number:04d}") if isinstance(inst, mne.BaseEpochs) else name()
        stc.save(path, ftype="h5")
        yield stc


def _rms(stcs: Iterable[Estimate], windows: list[slice], first_sample: int) -> Array:
    """The root mean square of each location in these windows of the recording."""
    power = np.zeros(1)
    count = 0
    for stc in stcs:
        for window in windows:
            values = stc.data[..., window.start - first_sample : window.stop - first_sample]
            power = power + np.vecdot(values, values).reshape(len(values), -1).sum(axis=1)
            count += values.shape[-1]
    return np.sqrt(power / count)
