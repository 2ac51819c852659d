"""What is localised in a file: its averages, or its trials or samples as they are."""

import re
from dataclasses import dataclass

import mne
import numpy as np

from .._data.recording import Continuous, Recording, time_axis
from .._utils.log import listing
from .._utils.types import Array

LONGEST_LABEL = 40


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
    labels = [_label(each.comment or "") for each in chosen]
    if len({label.lower() for label in labels if label}) < len(labels):
        labels = [f"{number}{label}" for number, label in enumerate(labels, 1)]
    return [Condition(corrected(each), label) for each, label in zip(chosen, labels, strict=True)]


def _label(name: str) -> str:
    """A name in letters and digits. A long one keeps whole words from its end and its start."""
    words = re.findall(r"[a-zA-Z0-9]+", name)
    while len(words) > 2 and len("".join(words)) > LONGEST_LABEL:
        del words[(len(words) - 1) // 2]
    if len(label := re.sub(r"[^a-zA-Z0-9]", "", name)) > LONGEST_LABEL:
        label = "".join(word[0].upper() + word[1:] for word in words)
    return label if len(label) <= LONGEST_LABEL else label[:20] + label[-20:]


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
        events = _events(inst, name)
        epochs = mne.Epochs(inst, np.unique(events, axis=0), None, *epoch, baseline=None)
    if not len(epochs.drop_bad()):
        raise ValueError(f"Every trial of {name!r} meets an edge or a BAD span.")
    evoked = epochs.average()
    evoked.comment = name
    return evoked


def _events(raw: mne.io.BaseRaw, name: str) -> Array:
    """Those of an annotation, or else of a number on the stim channel."""
    if name in raw.annotations.description:
        return mne.events_from_annotations(raw, {name: 1}, regexp=None)[0]
    events = np.empty((0, 3), int)
    if "stim" in raw:
        options = {"consecutive": True, "shortest_event": 1, "min_duration": 0.002}
        # BioSemi's Status channel has the amplifier's state in its upper bits.
        mask = 0xFFFF if "Status" in raw.ch_names else None
        events = mne.find_events(raw, mask=mask, verbose="error", **options)
    _require([name], [*raw.annotations.description, *map(str, np.unique(events[:, 2]))])
    return events[events[:, 2] == int(name)] * [1, 0, 1]


def _require(wanted: list[str], present: list[str]) -> None:
    if missing := [name for name in wanted if name not in present]:
        raise ValueError(
            f"It has no condition {listing(missing)}, only {listing(dict.fromkeys(present), 12)}."
        )
