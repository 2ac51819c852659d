"""What is localised in a file: its averages, or its trials or samples as they are."""

import re
from collections.abc import Iterator
from pathlib import Path

import mne
import numpy as np

from .._data.recording import Continuous, Recording
from .._utils.log import listing


def conditions(
    content: list[mne.Evoked] | Continuous, wanted: list[str] | None, epoch: list[float]
) -> Iterator[tuple[list[str], Recording]]:
    """Yield each condition's data, with the part of a file's name that tells it from the others."""
    if not isinstance(content, list) and not wanted:
        yield [], content
        return
    if not isinstance(content, list):
        content = [_average(content, name, epoch) for name in dict.fromkeys(wanted or ())]
    _require(wanted or [], [each.comment for each in content])
    chosen = [each for each in content if not wanted or each.comment in wanted]
    if not chosen:
        raise ValueError("It holds no average.")
    labels = [re.sub(r"[^a-zA-Z0-9]", "", each.comment or "")[:40] for each in chosen]
    unique = len({label.lower() for label in labels if label}) == len(labels)
    for number, (label, evoked) in enumerate(zip(labels, chosen, strict=True), 1):
        entity = f"cond-{label if unique else f'{number}{label}'}"
        yield ([entity] if len(chosen) > 1 or wanted else []), evoked


def high_passed(raw: mne.io.BaseRaw, frequency: float, scratch: Path) -> mne.io.BaseRaw:
    """Remove offsets and drifts, which would pass into the estimate. The copy lies on disk."""
    if raw.info["highpass"] >= frequency:
        return raw
    raw.load_data(memmap=scratch)
    return raw.filter(frequency, None, method="iir", skip_by_annotation=("edge", "bad"))


def baseline_corrected(inst: Recording) -> Recording:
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
