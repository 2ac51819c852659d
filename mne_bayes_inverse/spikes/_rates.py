"""How often each channel spikes, in each stage of sleep."""

import re
from typing import TYPE_CHECKING

import mne
import numpy as np

from .._utils.types import Array
from ._events import Events
from ._timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd

STAGE = re.compile(r"(?:(?:sleep[ _-]*)?stage[ _:/-]*(.*)|(N[1-4]|W|R|REM|NREM|A?wake))", re.I)
STAGES = {"0": "W", "WAKE": "W", "AWAKE": "W", "REM": "R"} | {n: f"N{n}" for n in "1234"}
LEAD = 0.002  # s by which a channel must precede all others


def stages_of(raw: mne.io.BaseRaw, times: Array) -> Array:
    """The annotated stage at each time, or "". One without a duration lasts until the next."""
    stages = np.full(len(times), "", object)
    for mark in raw.annotations:
        if match := STAGE.fullmatch(mark["description"].strip()):
            name = (match[1] or match[2] or "?").upper()
            onset = mark["onset"] - raw.first_time
            start, stop = np.searchsorted(times, [onset, onset + (mark["duration"] or np.inf)])
            stages[start:] = ""
            stages[start:stop] = STAGES.get(name, name)
    return stages


def rate_table(
    events: Events, ch_names: list[str], timeline: Timeline, raw: mne.io.BaseRaw | None
) -> "pd.DataFrame":
    """A row for each channel, over all the time and then in each stage."""
    import pandas as pd

    bins = (np.flatnonzero(timeline.usable) + 0.5) * timeline.bin_duration
    of_bins, of_events = (
        np.full(len(each), "") if raw is None else stages_of(raw, each)
        for each in (bins, events.times)
    )
    tables = []
    for stage in ["all", *sorted(set(of_bins) - {""})]:
        minutes = np.sum((of_bins == stage) | (stage == "all")) * timeline.bin_duration / 60
        own = events.take(np.flatnonzero((of_events == stage) | (stage == "all")))
        spikes, largest, leads = (
            np.bincount(rows, minlength=len(ch_names))
            for rows in (own.channels, own.main_channels, _leaders(own))
        )
        columns = {"stage": stage, "minutes": minutes, "channel": ch_names, "spikes": spikes}
        columns |= {"per_minute": spikes / minutes, "largest": largest, "leads": leads}
        tables.append(pd.DataFrame(columns).sort_values("spikes", ascending=False, kind="stable"))
    return pd.concat(tables, ignore_index=True)


def _leaders(events: Events) -> Array:
    """Of each spike on several channels the one that peaks first, if one clearly does."""
    pairs = zip(events.split(events.channels), events.split(events.lags), strict=True)
    first = [rows[lags.argmin()] for rows, lags in pairs if np.ptp(np.sort(lags)[:2]) > LEAD]
    return np.array(first, int)
