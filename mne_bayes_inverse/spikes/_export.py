"""Events as a data frame and as a BIDS table."""

import json
from typing import TYPE_CHECKING

import numpy as np

from .._utils.files import PathLike, as_text, atomic, check_target
from ._events import Events, Reason
from ._timeline import Timeline

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = {
    "sample": {"Description": "The sample of the peak, counted from 0."},
    "component": {"Description": "The component, or -1 for a spike in no component."},
    "score": {"Description": "The probability of being a spike, or the classic activation."},
    "channel": {"Description": "The channel on which the event is largest."},
    "channels": {"Description": "All channels involved, the largest first.", "Delimiter": ","},
    "lags": {"Description": "Their peaks in s after the onset.", "Delimiter": ","},
}


def event_frame(events: Events, ch_names: list[str], timeline: Timeline) -> "pd.DataFrame":
    """A row for each event."""
    import pandas as pd

    names = np.array(ch_names, object)
    reasons = np.array([reason.name.lower() if reason else "" for reason in Reason], object)
    frame = pd.DataFrame(
        {
            "time": events.times,
            "duration": events.durations,
            "component": events.labels.astype(int),
            "score": events.scores.astype(float),
            "channel": names[events.main_channels],
            "channels": [tuple(each) for each in events.split(names[events.channels])],
            "lags": [tuple(each.tolist()) for each in events.split(events.lags)],
            "reason": reasons[events.reasons],
        }
    )
    if timeline.epoch_tmin is not None:
        epochs, within = timeline.locate(events.times)
        frame = frame.assign(epoch=epochs, epoch_time=within + timeline.epoch_tmin)
    return frame


def write_events(
    frame: "pd.DataFrame", timeline: Timeline, fname: PathLike, overwrite: bool
) -> None:
    """Write the table, and beside it the JSON file that describes its columns."""
    path = check_target(fname, overwrite)
    if path.suffix != ".tsv":
        raise ValueError(f"The name of a BIDS events table ends in .tsv, unlike {path.name!r}.")
    table = frame.rename(columns={"time": "onset"})
    table["onset"] = onsets = timeline.on_the_clock(frame["time"].to_numpy())
    seconds = frame["time"] if timeline.epoch_tmin is None else onsets
    table.insert(2, "trial_type", "spike")
    table.insert(3, "sample", np.round(seconds * timeline.sfreq).astype(int))
    table["channel"] = [as_text(name) for name in frame["channel"]]
    table["channels"] = [as_text(",".join(names)) for names in frame["channels"]]
    table["lags"] = [",".join(f"{lag:.4f}" for lag in lags) for lags in frame["lags"]]
    with atomic(path, overwrite) as rows, atomic(path.with_suffix(".json"), overwrite) as sidecar:
        table.to_csv(rows, sep="\t", index=False, float_format="%.4f", lineterminator="\n")
        sidecar.write_text(json.dumps(COLUMNS, indent=2) + "\n", encoding="utf-8")
