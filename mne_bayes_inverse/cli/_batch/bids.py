"""BIDS data sets: finding every recording, reading it with all its sidecars, and derivatives."""

import json
import re
import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne
import numpy as np

from ... import __version__
from ..._data.names import find_rows
from ..._utils.files import atomic
from ..._utils.log import listing, warn
from .extras import PIPELINE, optional
from .formats import main_file, read_recording

if TYPE_CHECKING:
    import pandas as pd

NO_RECORDING = (".json", ".tsv", ".eeg", ".vmrk", ".fdt", ".dat")  # sidecars, and second files
SIDECARS = ("channels", "events", "electrodes", "coordsystem", "scans", "meg", "eeg", "ieeg")
UNSPECIFIED = (
    "*.h5",
    "*_report.html",
    "*_record.json",
    "*_sources.tsv",
    "*_rates.tsv",
    ".partial-*",
)


def entities_of(path: Path) -> dict[str, str]:
    """The keys and labels in a file's name."""
    return dict(re.findall(r"(?:^|_)([a-z]+)-([a-zA-Z0-9+]+)", path.name))


def find_recordings(
    root: Path, datatypes: list[str], subjects: list[str] | None, tasks: list[str] | None
) -> list[Path]:
    """The recordings of these subjects and tasks. Those that are passed over are named."""
    optional("mne_bids", "bids")
    found = []
    for path in sorted({*root.glob("sub-*/*/sub-*"), *root.glob("sub-*/ses-*/*/sub-*")}):
        entities = entities_of(path)
        kind = path.name.partition(".")[0].rpartition("_")[2]
        if (
            kind not in ("meg", "eeg", "ieeg")
            or path.suffix.lower() in NO_RECORDING
            or int(entities.get("split", 1)) > 1
            or entities.get("acq") in ("calibration", "crosstalk")
            or (subjects and entities["sub"] not in subjects)
            or (tasks and entities.get("task") not in tasks)
        ):
            continue
        is_empty_room = entities["sub"] == "emptyroom" or (
            kind == "meg" and entities.get("task") == "noise"
        )
        if kind not in datatypes or (is_empty_room and not tasks and not subjects):
            reason = "an empty room" if is_empty_room else f"this command takes no {kind}"
            print(f"Passing over {path.name!r}: {reason}.", file=sys.stderr)
        else:
            found.append(path)
    lacking = set(subjects or ()) - {entities_of(path)["sub"] for path in found}
    lacking |= set(tasks or ()) - {entities_of(path).get("task") for path in found}
    if lacking or not found:
        whose = f" of {listing(sorted(lacking))}" if lacking else ""
        raise ValueError(f"{root} holds no matching {' or '.join(datatypes)} recording{whose}.")
    return found


def sidecars(path: Path) -> list[Path]:
    """The tables and descriptions that apply to a recording, from its folder up to the root."""
    own = entities_of(path).items()
    return sorted(
        each
        for folder in path.parents[: 3 + ("ses" in entities_of(path))]
        for each in (*folder.glob("*.tsv"), *folder.glob("*.json"))
        if each.stem.rpartition("_")[2] in SIDECARS
        and {pair for pair in entities_of(each).items() if pair[0] != "space"} <= own
    )


def read_bids(path: Path) -> Any:
    """Read through mne-bids, and put back the bad channels and BAD spans that it may drop."""
    bids = optional("mne_bids", "bids")
    tables = {each: _read_sidecar(each) for each in sidecars(path)}
    with warnings.catch_warnings(action="ignore"):  # mne-bids will repeat them
        plain = read_recording(path)
    bids_path = bids.get_bids_path_from_fname(path, check=False)
    if main_file(path).parent == path:
        bids_path.update(extension=".pdf", check=False)  # mne-bids' word for a BTi folder
    read = bids.read_raw_bids if isinstance(plain, mne.io.BaseRaw) else bids.read_epochs_bids
    try:
        inst = read(bids_path, verbose="warning")
    except (ValueError, RuntimeError, LookupError) as error:
        names = listing((each.name for each in tables), 12)
        raise ValueError(f"mne-bids cannot read it with its sidecars {names}: {error}") from error
    bads = list(plain.info["bads"])
    for each, table in tables.items():
        if each.name.endswith("channels.tsv") and "status" in table:
            bads += table["name"][table["status"].str.lower() == "bad"].tolist()
    rows = find_rows(bads := list(dict.fromkeys(bads)), inst.ch_names)
    if (rows < 0).any():
        warn(f"It lacks channels that are marked bad: {listing(np.array(bads)[rows < 0])}.")
    inst.info["bads"] = list({*inst.info["bads"], *(inst.ch_names[row] for row in rows[rows >= 0])})
    if isinstance(plain, mne.io.BaseRaw):
        events = [table for each, table in tables.items() if each.name.endswith("events.tsv")]
        _keep_bad_spans(inst, plain, events)
    return inst


def describe_derivatives(folder: Path) -> None:
    """Make the folder a derivative data set. BIDS has no names for most of our files."""
    description = {
        "Name": PIPELINE,
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": PIPELINE, "Version": __version__}],
    }
    texts = {
        "dataset_description.json": json.dumps(description, indent=2),
        ".bidsignore": "\n".join(UNSPECIFIED),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        if not (folder / name).exists():
            with atomic(folder / name, overwrite=True) as scratch:
                scratch.write_text(text + "\n", encoding="utf-8")


def _read_sidecar(path: Path) -> Any:
    """A description, or a table of text under headers in lower case."""
    import pandas as pd

    try:
        if path.suffix == ".json":
            return json.loads(path.read_bytes())
        table = pd.read_csv(path, sep="\t", dtype=str, na_filter=False, encoding_errors="replace")
    except pd.errors.EmptyDataError:
        return pd.DataFrame()
    except ValueError as error:
        raise ValueError(f"{path.name} is unreadable: {error}") from error
    first = {"channels": "name", "events": "onset"}.get(path.stem.rpartition("_")[2])
    if first and first not in table:
        raise ValueError(
            f"{path.name} is unreadable: BIDS wants tabs, and a first line that starts with "
            f"{first!r}."
        )
    return table.rename(columns=lambda name: name.strip().lower()).map(str.strip)


def _keep_bad_spans(
    raw: mne.io.BaseRaw, plain: mne.io.BaseRaw, tables: "list[pd.DataFrame]"
) -> None:
    """mne-bids takes one events table, in place of the file's own annotations."""
    import pandas as pd

    own = plain.annotations
    spans = list(zip(own.onset - plain.first_time, own.duration, own.description, strict=True))
    for table in (table for table in tables if "onset" in table):
        times = table.reindex(columns=["onset", "duration"]).apply(pd.to_numeric, errors="coerce")
        for column in table.columns.intersection(["trial_type", "value"]):
            spans += zip(times["onset"], times["duration"].fillna(0), table[column], strict=True)
    marks = raw.annotations
    for onset, duration, text in spans:
        if re.match("bad|edge|boundary$|new segment", text, re.I) and np.isfinite(onset):
            onset += raw.first_time
            same = np.isclose(marks.onset, onset, 0, 1e-4) & (marks.description == text)
            if not np.any(same & (marks.duration > duration - 1e-4)):
                marks.append(onset, duration, text)
