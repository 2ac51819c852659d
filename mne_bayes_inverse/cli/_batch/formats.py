"""Opening a recording in any format that MNE reads, and knowing the files that it is made of."""

import re
from pathlib import Path
from typing import Any

import mne

from ..._utils.log import warn

BTI_DATA = ("c,rf*", "e,rf*", "hc,rf*")
# The files of the same name that a reader opens too.
COMPANIONS = {
    ".set": [".fdt"],
    ".data": [".head"],
    ".lay": [".dat"],
    ".eeg": [".21e", ".pnt", ".log"],
    ".dat": [".dap", ".rs3", ".cef"],
    ".cdt": [".cdt.dpa", ".cdt.dpo", ".cdt.cef", ".cdt.ceo"],
}


def read_recording(path: Path) -> Any:
    """A list of Evoked, or Epochs or Raw that are not loaded."""
    path = main_file(path)
    suffix = path.suffix.lower()
    if is_fif(path):
        return _read_fif(path)
    if _is_bti(path):
        shape = path.parent / "hs_file"
        return mne.io.read_raw_bti(path, path.parent / "config", shape if shape.exists() else None)
    if path.is_dir() and not suffix:
        raise ValueError("It is a folder, but no BIDS data set: it lacks dataset_description.json.")
    if suffix in (".raw", ".egi"):
        return mne.io.read_raw_egi(path)
    if suffix == ".data":
        return mne.io.read_raw_nicolet(path, "eeg", eog="auto", ecg="auto", emg="auto")
    if suffix == ".cnt":  # two makers' suffix, and read_raw hides why it fails
        with path.open("rb") as file:
            is_ant = file.read(4) in (b"RIFF", b"RF64")
        return (mne.io.read_raw_ant if is_ant else mne.io.read_raw_cnt)(path)
    if suffix in (".edf", ".bdf"):
        return _read_edf(path)
    try:
        return mne.io.read_raw(path)
    except TypeError:
        if suffix != ".set":
            raise ValueError("MNE cannot read it from the file alone.") from None
        return mne.read_epochs_eeglab(path)  # the same suffix, with trials


def main_file(path: Path) -> Path:
    """The file to open, for one that stands for a recording."""
    if path.suffix in (".eeg", ".vmrk") and path.with_suffix(".vhdr").exists():
        return path.with_suffix(".vhdr")
    if path.is_dir() and (path / "config").exists():
        return min((each for pattern in BTI_DATA for each in path.glob(pattern)), default=path)
    return path


def further_files(path: Path) -> list[Path]:
    """The other files that are read with this one: data, markers and splits."""
    main = main_file(path)
    if main.is_dir():
        found = [each for each in main.rglob("*") if each.is_file()]
    elif _is_bti(main):
        found = [main, main.parent / "config", main.parent / "hs_file"]
    elif is_fif(main):
        found = _splits(main)
    elif main.suffix.lower() in (".vhdr", ".ahdr"):
        text = main.read_text("utf-8", "replace")
        named = re.findall(r"^(?:Data|Marker)File=(.*?)\s*$", text, re.MULTILINE)
        found = [
            main,
            *(main.parent / name for name in named),
            main.with_suffix(".eeg"),
            main.with_suffix(".vmrk"),
        ]
    else:
        suffixes = COMPANIONS.get(main.suffix.lower(), [])
        found = [
            main.with_suffix(case(each)) for each in suffixes for case in (str.lower, str.upper)
        ]
    return sorted({each for each in found if each.is_file()} - {path})


def is_fif(path: Path) -> bool:
    """Whether the name is that of a FIF file."""
    return path.name.lower().endswith((".fif", ".fif.gz"))


def _is_bti(path: Path) -> bool:
    return any(path.match(pattern) for pattern in BTI_DATA) and (path.parent / "config").exists()


def _splits(path: Path) -> list[Path]:
    """The later parts of a FIF file, under MNE's or BIDS' names."""
    found: list[Path] = []
    while True:
        number = len(found) + 1
        name, count = re.subn(r"split-0*1(?=_)", f"split-{number + 1:02d}", path.name)
        name = name if count else re.sub(r"(?i)(\.fif(\.gz)?)$", rf"-{number}\1", path.name)
        if not (part := path.with_name(name)).exists():
            return found
        found.append(part)


def later_parts(path: Path) -> list[Path]:
    """The files that opening this one reads too, and that are no recordings of their own."""
    found = further_files(path) if path.is_file() and main_file(path) == path else []
    if not (found and is_fif(path)):
        return found
    try:  # a name alone does not make a split
        content = _read_fif(path)
    except ValueError, OSError, RuntimeError:  # its own job will say why
        return []
    if isinstance(content, mne.io.BaseRaw):
        return [each for each in found if each.name in {Path(f).name for f in content.filenames}]
    return found if isinstance(content, mne.BaseEpochs) and path.stat().st_size > 1e9 else []


def _read_fif(path: Path) -> Any:
    kind = mne.what(path)
    if kind == "evoked" and (evokeds := mne.read_evokeds(path, verbose="error")):
        return [each for each in evokeds if each.kind == "average"]
    if kind == "epochs":
        return mne.read_epochs(path, preload=False, verbose="error")
    if kind not in ("raw", "evoked", "unknown"):  # with active shielding, MNE tells none rightly
        raise ValueError(f"It is no readable Raw, Epochs or Evoked file (MNE says: {kind}).")
    try:
        return mne.io.read_raw_fif(path, allow_maxshield="yes", verbose="error")
    except ValueError as error:
        if "No raw data" not in str(error):
            raise
        return mne.read_evokeds(path, allow_maxshield="yes", verbose="error")


def _read_edf(path: Path) -> mne.io.BaseRaw:
    """Older files write their annotations in Latin-1, which MNE reports with a bare Exception."""
    try:
        return mne.io.read_raw(path)
    except Exception as error:
        if not isinstance(error.__cause__, UnicodeDecodeError):
            raise
        warn("Its annotations are not in UTF-8, and are read as Latin-1.")
        return mne.io.read_raw(path, encoding="latin1")
