"""The recordings that a command was given, and where their results go."""

import os
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import mne

from ... import __version__
from ..._data.recording import Continuous
from ..._utils.files import atomic
from ..._utils.log import listing, warn

PIPELINE = "mne-bayes-inverse"
EXTENSIONS = [".fif", ".ds", ".con", ".sqd", ".pdf", ".edf", ".bdf", ".vhdr", ".set", ".mefd"]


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

    def read(self, bads: list[str]) -> list[mne.Evoked] | Continuous:
        """Open it without loading it, and add to its bad channels those of these that it has."""
        content = self._read()
        for inst in content if isinstance(content, list) else [content]:
            if unknown := [name for name in bads if name not in inst.ch_names]:
                warn(f"--bads names channels that it lacks: {listing(unknown)}.")
            marked = {*inst.info["bads"], *bads}
            inst.info["bads"] = [name for name in inst.ch_names if name in marked]
        return content

    def _read(self) -> Any:
        if self.in_bids:
            return _read_bids(self.path)
        if self.path.is_dir() and not self.path.suffix:
            raise ValueError(
                "It is a folder, but no BIDS data set: it lacks dataset_description.json."
            )
        if not self.path.name.lower().endswith((".fif", ".fif.gz")):
            try:
                return mne.io.read_raw(self.path)
            except TypeError:
                if self.path.suffix.lower() != ".set":
                    raise ValueError("MNE cannot read it from the file alone.") from None
                return mne.read_epochs_eeglab(self.path)  # the same suffix, with trials
        kind = mne.what(self.path)
        if kind == "evoked":
            return [
                each
                for each in mne.read_evokeds(self.path, verbose="error")
                if each.kind == "average"
            ]
        if kind == "epochs":
            return mne.read_epochs(self.path, preload=False, verbose="error")
        if kind != "raw":
            raise ValueError(f"It is no readable Raw, Epochs or Evoked file (MNE says: {kind}).")
        return mne.io.read_raw_fif(self.path, verbose="error")


def _read_bids(path: Path) -> Any:
    """Read with the sidecars, and never without the bad channels that one of them may hold."""
    bids = optional("mne_bids", "bids")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        warnings.filterwarnings("always", "No BIDS -> MNE mapping|Cannot set")
        warnings.filterwarnings("error", ".*skipping channel metadata")
        try:
            return bids.read_raw_bids(bids.get_bids_path_from_fname(path), verbose="warning")
        except RuntimeWarning:
            raise ValueError(
                "Its channels.tsv is unreadable: BIDS wants tabs, and a first line that starts "
                "with 'name'."
            ) from None


def optional(module: str, extra: str) -> Any:
    """Import what an extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise ImportError(f'This needs {module}: pip install "{PIPELINE}[{extra}]"') from None


def find_inputs(
    paths: list[Path], output: Path | None, datatypes: list[str], **entities: list[str] | None
) -> list[InputFile]:
    """Expand BIDS data sets, and give every recording its own place for results."""
    paths = list(dict.fromkeys(Path(os.path.abspath(path.expanduser())) for path in paths))  # noqa: PTH100
    output = output and output.expanduser().resolve()
    roots = [path for path in paths if (path / "dataset_description.json").is_file()]
    if any(entities.values()) and not roots:
        raise ValueError("--subjects and --tasks choose within a BIDS data set, but none is given.")
    files = [path for path in paths if path not in roots]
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
    bids = optional("mne_bids", "bids")
    found = bids.find_matching_paths(
        root,
        datatypes=datatypes,
        suffixes=datatypes,
        extensions=EXTENSIONS,
        ignore_nosub=True,
        **entities,
    )
    found = [
        each
        for each in found
        if int(each.split or 1) == 1
        and each.subject != "emptyroom"
        and each.task not in (None, "noise")
    ]
    lacking = set(entities["subjects"] or ()) - {each.subject for each in found}
    if lacking or not found:
        whose = f" of {listing(sorted(lacking))}" if lacking else ""
        raise ValueError(f"{root} holds no matching {' or '.join(datatypes)} recording{whose}.")
    if not (description := output / "dataset_description.json").exists():
        output.mkdir(parents=True, exist_ok=True)
        with atomic(description, overwrite=True) as scratch:
            bids.make_dataset_description(
                path=scratch.parent,
                name=PIPELINE,
                dataset_type="derivative",
                generated_by=[{"Name": PIPELINE, "Version": __version__}],
                verbose="error",
            )
    return [
        InputFile(
            each.fpath,
            output / each.fpath.parent.relative_to(root),
            re.sub(r"_split-\d+", "", each.fpath.name).rpartition("_")[0],
            in_bids=True,
        )
        for each in sorted(found, key=str)
    ]


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _key(path: Path | str) -> str:
    return str(path).casefold()  # some file systems ignore case
