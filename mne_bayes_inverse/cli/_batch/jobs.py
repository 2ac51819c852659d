"""One recording's results: written whole or not at all, and not made twice.

They are made in a hidden folder. A record then claims their names, they move into place, and the
record is marked complete. So a later run can tell its own unfinished files from anyone else's.
"""

import glob
import hashlib
import json
import shutil
import tempfile
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import mne

from ... import __version__
from .inputs import InputFile
from .privacy import shareable_settings, shareable_warnings
from .report import Report

_ONE_AT_A_TIME = threading.Lock()  # Matplotlib, warnings and the log level belong to the process


@dataclass(frozen=True)
class Task(ABC):
    """What a command does to each recording. Its fields are the settings."""

    @property
    @abstractmethod
    def description(self) -> str:
        """The ``desc`` in the names of the results."""

    @property
    def request(self) -> dict[str, Any]:
        """The settings, less those that have a default and keep it: new options undo no result."""
        defaults = {field.name: field.default for field in fields(self)}
        return {key: value for key, value in asdict(self).items() if value != defaults[key]}

    @abstractmethod
    def other_inputs(self, input_file: InputFile) -> list[Path]:
        """The files that the results depend on, beside the recording."""

    @abstractmethod
    def run(self, input_file: InputFile, name: Callable[..., Path], report: Report) -> str:
        """Write files to ``name(suffix, *entities)``, fill the report, and return a summary."""


@dataclass(frozen=True)
class Outcome:
    """How a job ended."""

    input_file: InputFile
    failed: bool
    message: str
    warnings: tuple[str, ...] = ()


def run_job(task: Task, input_file: InputFile, overwrite: bool, verbose: bool) -> Outcome:
    """Process one recording. No fault of it is raised."""
    import matplotlib.pyplot as plt

    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", RuntimeWarning)
        warnings.filterwarnings("always", category=UserWarning, module="mne_bids")

        def said() -> tuple[str, ...]:
            return tuple(dict.fromkeys(str(each.message) for each in caught))

        try:
            with mne.use_log_level("info" if verbose else "warning"), plt.ioff():
                return Outcome(input_file, False, _run(task, input_file, overwrite, said), said())
        except Exception as error:
            plain = isinstance(error, OSError | ValueError | MemoryError | ImportError)
            return Outcome(
                input_file, True, str(error) if plain else f"{type(error).__name__}: {error}"
            )


def _run(
    task: Task, input_file: InputFile, overwrite: bool, said: Callable[[], tuple[str, ...]]
) -> str:
    def filename(suffix: str, *entities: str) -> str:
        return "_".join([input_file.stem, *entities, f"desc-{task.description}", suffix])

    path = input_file.folder / filename("record.json")
    report_name = filename("report.html")
    see_report = f"; see {input_file.folder / report_name}"
    inputs = [*input_file.files, *task.other_inputs(input_file)]
    fingerprint = _fingerprint(task.request, [_stamp(each) for each in inputs])
    earlier = _read_record(path, overwrite)
    if earlier.get("complete") and not overwrite:
        if earlier["fingerprint"] != fingerprint:
            raise FileExistsError(
                f"{path} is of other settings or inputs. Pass --overwrite or another --output."
            )
        if all((input_file.folder / name).exists() for name in earlier["files"]):
            return f"already done: {earlier['summary']}{see_report}"
    input_file.folder.mkdir(parents=True, exist_ok=True)
    prefix = f".partial-{filename('')}"
    for stale in input_file.folder.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(stale, ignore_errors=True)
    # Windows cannot delete a file that is still mapped. The next run does, above.
    with tempfile.TemporaryDirectory("", prefix, input_file.folder, True) as folder:
        report = Report(f"{input_file.stem}: {task.description}")
        summary = task.run(input_file, lambda *parts: Path(folder, filename(*parts)), report)
        settings = shareable_settings(asdict(task))
        report.save(
            Path(folder, report_name),
            {"recording": input_file.path.name, "version": __version__} | settings,
            shareable_warnings(said(), [*inputs, path]),
        )
        record = {
            "version": __version__,
            "settings": settings,
            "inputs": [{"name": each.name, "bytes": each.stat().st_size} for each in inputs],
            "fingerprint": fingerprint,
            "summary": summary,
        }
        _publish(Path(folder), path, record, earlier.get("files", []), overwrite)
    return summary + see_report


def _publish(
    scratch: Path, path: Path, record: dict[str, Any], ours: list[str], overwrite: bool
) -> None:
    names = sorted(each.name for each in scratch.iterdir() if not each.name.endswith(".tmp"))
    for name in () if overwrite else set(names) - set(ours):
        if (path.parent / name).exists():
            raise FileExistsError(
                f"{path.parent / name} exists. Pass --overwrite or another --output."
            )

    def write_record(files: list[str], complete: bool) -> None:
        draft = scratch / "record.tmp"
        draft.write_text(json.dumps(record | {"files": files, "complete": complete}, indent=2))
        draft.replace(path)

    write_record(sorted({*names, *ours}), complete=False)
    for name in set(ours) - set(names):
        (path.parent / name).unlink(missing_ok=True)
    for name in names:
        (scratch / name).replace(path.parent / name)
    write_record(names, complete=True)


def _read_record(path: Path, overwrite: bool) -> dict[str, Any]:
    """The earlier run's record. It can only claim files of this recording, in its own folder."""
    try:
        record = dict(json.loads(path.read_text()))
        if "fingerprint" not in record:  # release 0.1 wrote out what it stands for
            record["fingerprint"] = _fingerprint(record.get("settings"), record.get("inputs"))
            record["summary"] = str(record.get("summary")).partition("; see ")[0]
        stem = path.name.rpartition("desc-")[0]
        return record | {
            "files": [n for n in record["files"] if Path(n).name == n and n.startswith(stem)]
        }
    except FileNotFoundError:
        return {}
    except ValueError, TypeError, KeyError:
        if overwrite:
            return {}
        raise FileExistsError(f"{path} is no record of this command. Pass --overwrite.") from None


def _fingerprint(settings: object, stamps: object) -> str:
    """Tell one request from another, without showing its paths and dates."""
    return hashlib.sha256(json.dumps([settings, stamps], sort_keys=True).encode()).hexdigest()


def _stamp(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    return {"name": path.name, "bytes": path.stat().st_size, "modified": int(path.stat().st_mtime)}
