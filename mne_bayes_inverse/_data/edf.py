"""What EDF and BDF files say, and MNE's Raw does not show: rates, units, filters and pauses.

This is the one module that relies on the inside of MNE's readers.
"""

import copy
import re
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import mne
import numpy as np
from mne.io import BaseRaw
from mne.io.edf.edf import RawEDF

from .._utils.types import Array

VOLTS = {"v": 1.0, "mv": 1e-3, "uv": 1e-6, "µv": 1e-6, "nv": 1e-9}
MICRO = re.compile(
    "âµ|î¼|\x83ê|micro|\\?"
)  # in UTF-8 and Shift JIS read as Latin-1, spelt, or lost
MARGIN = 4.0  # s read on either side, in which the ringing of MNE's resampling dies down


class _WholeRecords(RawEDF):
    """MNE reads the slower channels of a file at the right times only in whole records."""

    def _read_segment_file(
        self, data: Array, idx: Any, fi: int, start: int, stop: int, *rest: Any
    ) -> None:
        header = self._raw_extras[fi]
        size = int(header["max_samp"])
        margin = int(np.ceil(MARGIN / header["record_length"][0]))
        low = max(start // size - margin, 0) * size
        high = min((-(-stop // size) + margin) * size, header["nsamples"])
        whole = {
            "_raw_extras": {fi: header | {"nsamples": high - low}},
            "filenames": self.filenames,
        }
        block = np.empty((len(data), high - low))
        RawEDF._read_segment_file(SimpleNamespace(**whole), block, idx, fi, low, high, *rest)
        data[:] = block[:, start - low : stop - low]


@dataclass(frozen=True, eq=False)
class Header:
    """The file behind a Raw, or one of several. Its samples span `first` to `last` seconds."""

    path: Path
    mne: dict[str, Any]
    first: float
    last: float

    @property
    def has_two_rates(self) -> bool:
        """Whether MNE resamples some channel."""
        return bool(np.any(self.mne["n_samps"][self.mne["sel"]] != self.mne["max_samp"]))

    def units(self) -> list[str]:
        """The unit that the file states for each channel that MNE read."""
        count = self.mne["nchan"]
        fields = np.fromfile(self.path, "S8", count, offset=256 + 96 * count)[self.mne["sel"]]
        return [field.decode("latin-1").strip() for field in fields]

    def pauses(self) -> Array:
        """Rows of the second of data at which the recording paused, and for how long."""
        header = self.mne
        if np.fromfile(self.path, "S5", 1, offset=192)[0][3:] != b"+D" or not len(
            header["tal_idx"]
        ):
            return np.empty((0, 2))
        edges = header["dtype_byte"] * np.cumsum([0, *header["n_samps"]])
        shape = (header["n_records"], edges[-1])
        records = np.memmap(self.path, np.uint8, "r", header["data_offset"], shape)
        start, stop = edges[header["tal_idx"][0] :][:2]
        stamps = [bytes(row).partition(b"\x14")[0] for row in records[:, start:stop]]
        try:
            gaps = np.diff([float(stamp) for stamp in stamps]) - (
                duration := header["record_length"][0]
            )
        except ValueError:
            raise ValueError(f"{self.path.name} is EDF+D, but a record lacks its time.") from None
        paused = np.flatnonzero(np.abs(gaps) > duration / header["max_samp"])
        return np.c_[(paused + 1) * duration, gaps[paused]]


def headers(raw: BaseRaw) -> list[Header]:
    """Those of the files behind a Raw, if all are EDF or BDF and are still there."""
    inside = vars(raw)
    parts = zip(
        raw.filenames,
        inside["_raw_extras"],
        inside["_first_samps"],
        inside["_last_samps"],
        strict=False,
    )
    sfreq = raw.info["sfreq"]
    found = [
        Header(path, extras, first / sfreq, (last + 1) / sfreq)
        for path, extras, first, last in parts
        if path and (extras or {}).get("subtype") in ("edf", "bdf") and Path(path).is_file()
    ]
    return found if len(found) == len(raw.filenames) else []


def volts_of(unit: str) -> float:
    """The size of a unit as files spell it. It is 1 for none, and NaN for no voltage."""
    key = (
        MICRO.sub("u", unit.lower()).replace("milli", "m").removesuffix("olts").removesuffix("olt")
    )
    return VOLTS.get(key or "v", np.nan)


def stated_units(raw: BaseRaw) -> dict[str, tuple[str, float]]:
    """Each channel's unit in its file, and the factor that MNE owes it: NaN for no voltage."""
    if not (found := headers(raw)):
        return {}
    texts, applied = found[0].units(), found[0].mne["units"]
    units = {}
    for name, row in zip(raw.ch_names, vars(raw)["_read_picks"][0], strict=True):
        if row < len(texts):  # and not a channel that was added
            owed = volts_of(texts[row]) if applied[row] == 1 else 1
            units[name] = (texts[row], owed)
    return units


def pauses(raw: BaseRaw) -> Array:
    """Rows of the time from a Raw's first sample at which its file paused, and for how long."""
    rows, before = [np.empty((0, 2))], 0.0
    for header in headers(raw):
        found = header.pauses()
        inside = (found[:, 0] > header.first) & (found[:, 0] < header.last)
        rows.append(found[inside] + [before - header.first, 0])
        before += header.last - header.first
    return np.vstack(rows)


def on_the_samples(raw: BaseRaw) -> mne.Annotations:
    """A Raw's annotations, with its files' own moved from the clock to the samples.

    MNE leaves them on the clock, and drops those that then lie past the end.
    """
    marks, before = raw.annotations.copy(), raw.first_time
    for header in headers(raw):
        if len(found := header.pauses()):
            own = mne.read_annotations(header.path, encoding="latin1")
            shift = before - header.first
            same = np.abs(marks.onset[:, None] - shift - own.onset) < 1e-5
            same &= marks.duration[:, None] <= own.duration + 1e-5
            kept = same.any(axis=0) | (own.onset >= header.last) | (own.onset < header.first)
            texts = [
                marks.description[column.argmax()] if column.any() else text
                for column, text in zip(same.T, own.description, strict=True)
            ]
            starts, stops = (_without(found, t) for t in (own.onset, own.onset + own.duration))
            kept &= (stops >= header.first) & (starts <= header.last)
            marks.delete(np.flatnonzero(same.any(axis=1)))
            marks.append(
                starts[kept] + shift, (stops - starts)[kept], np.array(texts, object)[kept].tolist()
            )
        before += header.last - header.first
    return marks


def _without(pauses: Array, clock: Array) -> Array:
    begun = pauses[:, 0] + np.cumsum(pauses[:, 1]) - pauses[:, 1]
    return clock - (clock[:, None] - begun).clip(0, pauses[:, 1].clip(0)).sum(axis=1)


def is_corrected(raw: BaseRaw) -> bool:
    """Whether this came from `corrected`."""
    return "_has_been_corrected" in vars(raw)


def corrected(raw: BaseRaw, annotations: mne.Annotations) -> BaseRaw:
    """A view of a Raw with its own info and these annotations, which reads mixed rates rightly."""
    view = copy.copy(raw)
    view.info = raw.info.copy()
    vars(view).update(_annotations=annotations, _has_been_corrected=True)
    found = [] if raw.preload else headers(raw)
    if any(header.has_two_rates for header in found):
        view.__class__ = _WholeRecords
    if found:  # MNE reports the narrowest band of any channel, such as an EMG's
        stated = [
            each.mne[key][each.mne["sel"]] for each in found[:1] for key in ("highpass", "lowpass")
        ]
        highpass = min(map(_hertz, stated[0]))
        lowpass = min(max(_hertz(text) or np.inf for text in stated[1]), raw.info["sfreq"] / 2)
        dict.update(view.info, highpass=highpass, lowpass=lowpass)
    return view


def _hertz(text: str) -> float:
    return float(text) if text.replace(".", "", 1).isdigit() else 0.0


def rescaled(raw: BaseRaw, factors: Array) -> BaseRaw:
    """A view of a Raw that is not loaded, whose channels are read times these factors."""
    view = copy.copy(raw)
    vars(view)["_cals"] = vars(raw)["_cals"] * factors
    return view


def raw_behind(epochs: mne.BaseEpochs) -> BaseRaw | None:
    """The Raw that Epochs will read their data from."""
    raw = None if epochs.preload else vars(epochs).get("_raw")
    return raw if isinstance(raw, BaseRaw) else None


def reading_from(epochs: mne.BaseEpochs, raw: BaseRaw) -> mne.BaseEpochs:
    """A view of Epochs that reads from this Raw instead."""
    view = copy.copy(epochs)
    vars(view)["_raw"] = raw
    return view
