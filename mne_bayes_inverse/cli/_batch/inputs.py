"""The recordings that a command was given, and where their results go."""

import glob
import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import mne
import numpy as np

from ..._data.intake import as_recording, rescaled
from ..._data.names import find_rows
from ..._data.recording import Continuous, Recording
from ..._data.units import ELECTRIC, VOLTS, file_unit, stated_volts
from ..._utils.log import listing, warn
from .bids import describe_derivatives, find_recordings, read_bids, sidecars
from .extras import PIPELINE
from .formats import further_files, later_parts, read_recording


@dataclass(frozen=True)
class InputFile:
    """A recording. Its results are named `folder / stem_...`."""

    path: Path
    folder: Path
    stem: str
    in_bids: bool = False

    def fill(self, pattern: str) -> Path:
        """The path that a pattern such as ``sub-{subject}-fwd.fif`` stands for."""
        entities = dict(
            re.findall(r"(?:^|[_/\\])(sub|ses|task|run)-([a-zA-Z0-9]+)", str(self.path))
        )
        fields = {"stem": _stem(self.path), "folder": str(self.path.parent)}
        fields |= {"subject": entities.get("sub", ""), "session": entities.get("ses", "")}
        fields |= {"task": entities.get("task", ""), "run": entities.get("run", "")}

        def field(match: re.Match[str]) -> str:
            if fields.get(match[1]) == "":
                raise ValueError(f"{pattern} needs a {match[1]}, but the file's path names none.")
            return fields.get(match[1], match[0])

        return Path(re.sub(r"\{(\w+)\}", field, pattern))

    @property
    def files(self) -> list[Path]:
        """All that is read for it."""
        if not self.path.exists():
            return [self.path]
        return [
            self.path,
            *further_files(self.path),
            *(sidecars(self.path) if self.in_bids else []),
        ]

    def read(self, bads: list[str], unit: str | None) -> list[mne.Evoked] | Continuous:
        """Open it without loading it, with these further bad channels, and in volts."""
        content = read_bids(self.path) if self.in_bids else read_recording(self.path)
        if isinstance(content, list):
            return [_as_stated(each, bads, unit) for each in content]
        return _as_stated(content, bads, unit)


def _as_stated(inst: Recording, bads: list[str], unit: str | None) -> Recording:
    if inst.info.get("maxshield"):
        raise ValueError(
            "It was recorded with internal active shielding, which distorts the fields. Pass it "
            "through MaxFilter or mne.preprocessing.maxwell_filter first."
        )
    rows = find_rows(bads, inst.ch_names)
    if (rows < 0).any():
        warn(f"--bads names channels that it lacks: {listing(np.array(bads)[rows < 0])}.")
    marked = {*inst.info["bads"], *(inst.ch_names[row] for row in rows[rows >= 0])}
    inst.info["bads"] = [name for name in inst.ch_names if name in marked]
    inst = as_recording(inst)
    if unit is None:
        return inst
    # A channel that the file gives another unit than most, such as an ECG in mV, keeps it.
    stated = file_unit(inst)
    meant = np.isin(inst.get_channel_types(), (*ELECTRIC, "ecg", "eog")) & (
        stated_volts(inst) == stated
    )
    return rescaled(inst, np.where(meant, VOLTS[unit] / stated, 1.0))


def find_inputs(
    paths: list[Path], output: Path | None, datatypes: list[str], **entities: list[str] | None
) -> list[InputFile]:
    """Expand BIDS data sets, and give every recording its own place for results."""
    paths = list(dict.fromkeys(each for path in paths for each in _expanded(path)))
    output = output and output.expanduser().resolve()
    roots = [path for path in paths if (path / "dataset_description.json").is_file()]
    if any(entities.values()) and not roots:
        raise ValueError("--subjects and --tasks choose within a BIDS data set, but none is given.")
    parts = {part for path in paths for part in later_parts(path)} if len(paths) > 1 else set()
    files = [path for path in paths if path not in roots and path not in parts]
    input_files = _plain_inputs(files, output or Path.cwd())
    for root in roots:
        input_files += _bids_inputs(
            root, output or root / "derivatives" / PIPELINE, datatypes, entities
        )
    places = Counter(_key(each.folder / each.stem) for each in input_files)
    if clashes := [
        str(each.path) for each in input_files if places[_key(each.folder / each.stem)] > 1
    ]:
        raise ValueError(f"These would get results of the same name: {listing(clashes)}.")
    return input_files


def _expanded(path: Path) -> list[Path]:
    """What a pattern matches, since Windows' shells leave that to the program."""
    path = path.expanduser()
    names = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(os.path.abspath(name)) for name in names or [str(path)]]  # noqa: PTH100


def _plain_inputs(files: list[Path], output: Path) -> list[InputFile]:
    """Files of the same name keep the folders that tell them apart."""
    if len({_key(_stem(path)) for path in files}) == len(files):
        return [InputFile(path, output, _stem(path)) for path in files]
    common = os.path.commonpath([path.parent for path in files])
    return [
        InputFile(path, output / path.parent.relative_to(common), _stem(path)) for path in files
    ]


def _bids_inputs(
    root: Path, output: Path, datatypes: list[str], entities: dict[str, list[str] | None]
) -> list[InputFile]:
    found = find_recordings(root, datatypes, **entities)
    describe_derivatives(output)
    return [
        InputFile(
            path,
            output / path.parent.relative_to(root),
            re.sub(r"_split-\d+", "", path.name).rpartition("_")[0],
            in_bids=True,
        )
        for path in found
    ]


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _key(path: Path | str) -> str:
    return str(path).casefold()  # some file systems ignore case
