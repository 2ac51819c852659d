"""What is localised in a file: its averages, or its trials or samples as they are."""

import re
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from .._data.recording import Continuous, Recording, time_axis
from .._utils.log import listing


@dataclass(frozen=True, eq=False)
class Condition:
    """Some data. The label tells their files from the others', if there may be others."""

    inst: Recording
    label: str | None = None

    @property
    def entities(self) -> list[str]:
        """The parts that it adds to a file's name."""
        return [] if self.label is None else [f"cond-{self.label}"]

    @property
    def title(self) -> str | None:
        """Its section of the report."""
        return None if self.label is None else self.inst.comment


def conditions(
    content: list[mne.Evoked] | Continuous,
    wanted: list[str] | None,
    epoch: list[float],
    baseline: bool,
) -> list[Condition]:
    """The conditions of a file's content."""
    corrected = _baseline_corrected if baseline else lambda inst: inst
    if not isinstance(content, list) and not wanted:
        return [Condition(corrected(content))]
    if not isinstance(content, list):
        content = [_average(content, name, epoch) for name in dict.fromkeys(wanted or ())]
    _require(wanted or [], [each.comment for each in content])
    chosen = [each for each in content if not wanted or each.comment in wanted]
    if not chosen:
        raise ValueError("It holds no average.")
    if len(chosen) == 1 and not wanted:
        return [Condition(corrected(chosen[0]))]
    labels = [re.sub(r"[^a-zA-Z0-9]", "", each.comment or "")[:40] for each in chosen]
    if len({label.lower() for label in labels if label}) < len(labels):
        labels = [f"{number}{label}" for number, label in enumerate(labels, 1)]
    return [Condition(corrected(each), label) for each, label in zip(chosen, labels, strict=True)]


def fitted_together(found: list[Condition]) -> list[list[Condition]]:
    """Conditions share a fit if they share their times."""
    groups: dict[object, list[Condition]] = {}
    for condition in found:
        groups.setdefault(time_axis(condition.inst), []).append(condition)
    return list(groups.values())


def contrasts(found: list[Condition], pairs: list[list[str]]) -> list[tuple[Condition, Condition]]:
    """The conditions that pairs of names stand for."""
    titles = [each.title for each in found if each.title]
    names = [name for pair in pairs for name in pair]
    _require(names, titles)
    if twice := [name for name in names if titles.count(name) > 1]:
        raise ValueError(f"It has several conditions called {listing(twice)}.")
    by_title = {each.title: each for each in found}
    chosen = [(by_title[first], by_title[second]) for first, second in pairs]
    if any(len(fitted_together(list(pair))) > 1 for pair in chosen):
        raise ValueError("The conditions of a contrast differ in their times.")
    return chosen


def high_passed(raw: mne.io.BaseRaw, frequency: float, scratch: Path) -> mne.io.BaseRaw:
    """Remove offsets and drifts, which would pass into the estimate. The copy lies on disk."""
    if raw.info["highpass"] >= frequency:
        return raw
    raw.load_data(memmap=scratch)
    return raw.filter(frequency, None, method="iir", skip_by_annotation=("edge", "bad"))


def _baseline_corrected(inst: Recording) -> Recording:
    """Subtract the mean before time 0, if there is such a time and no baseline yet."""
    if (
        isinstance(inst, mne.io.BaseRaw)
        or inst.baseline is not None
        or not inst.tmin < 0 < inst.tmax
    ):
        return inst
    return inst.apply_baseline((None, 0))


def _average(inst: Continuous, name: str, epoch: list[float]) -> mne.Evoked:
    if isinstance(inst, mne.BaseEpochs):
        _require([name], [tag for each in inst.event_id for tag in (each, *each.split("/"))])
        epochs = inst[name]
    else:
        _require([name], list(inst.annotations.description))
        events = mne.events_from_annotations(inst, {name: 1}, regexp=None)[0]
        epochs = mne.Epochs(inst, np.unique(events, axis=0), None, *epoch, baseline=None)
    if not len(epochs.drop_bad()):
        raise ValueError(f"Every trial of {name!r} meets an edge or a BAD span.")
    evoked = epochs.average()
    evoked.comment = name
    return evoked


def _require(wanted: list[str], present: list[str]) -> None:
    if missing := [name for name in wanted if name not in present]:
        raise ValueError(
            f"It has no condition {listing(missing)}, only {listing(dict.fromkeys(present), 12)}."
        )
