"""One recording's results: written whole or not at all, and not made twice.

They are made in a hidden folder. A record then claims their names, they move into place, and the
record is marked complete. So a later run can tell its own unfinished files from anyone else's.
"""

import glob
import json
import shutil
import tempfile
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import mne

from ... import __version__
from .inputs import Source
from .report import Report

_ONE_AT_A_TIME = threading.Lock()  # Matplotlib, warnings and the log level belong to the process


@dataclass(frozen=True)
class Task(ABC):
    """What a command does to each recording. Its fields are the settings."""

    @property
    @abstractmethod
    def description(self) -> str:
        """The ``desc`` in the names of the results."""

    @abstractmethod
    def other_inputs(self, source: Source) -> list[Path]:
        """The files that the results depend on, beside the recording."""

    @abstractmethod
    def run(self, source: Source, name: Callable[..., Path], report: Report) -> str:
        """Write files to ``name(suffix, *entities)``, fill the report, and return a summary."""


@dataclass(frozen=True)
class Outcome:
    """How a job ended."""

    source: Source
    failed: bool
    message: str
    warnings: tuple[str, ...] = ()


def run_job(task: Task, source: Source, overwrite: bool, verbose: bool) -> Outcome:
    """Process one recording. No fault of it is raised."""
    import matplotlib.pyplot as plt

    with _ONE_AT_A_TIME, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", RuntimeWarning)

        def said() -> tuple[str, ...]:
            return tuple(dict.fromkeys(str(each.message) for each in caught))

        try:
            with mne.use_log_level("info" if verbose else "warning"), plt.ioff():
                return Outcome(source, False, _run(task, source, overwrite, said), said())
        except Exception as error:
            plain = isinstance(error, OSError | ValueError | MemoryError | ImportError)
            return Outcome(
                source, True, str(error) if plain else f"{type(error).__name__}: {error}"
            )


def _run(task: Task, source: Source, overwrite: bool, said: Callable[[], tuple[str, ...]]) -> str:
    def filename(suffix: str, *entities: str) -> str:
        return "_".join([source.stem, *entities, f"desc-{task.description}", suffix])

    path = source.folder / filename("record.json")
    inputs = [_stamp(each) for each in (source.path, *task.other_inputs(source))]
    request = json.loads(json.dumps({"settings": asdict(task), "inputs": inputs}))
    earlier = _read_record(path, overwrite)
    if earlier.get("complete") and not overwrite:
        if any(earlier.get(key) != value for key, value in request.items()):
            raise FileExistsError(
                f"{path} is of other settings or inputs. Pass --overwrite or another --output."
            )
        if all((source.folder / name).exists() for name in earlier["files"]):
            return f"already done: {earlier['summary']}"
    source.folder.mkdir(parents=True, exist_ok=True)
    prefix = f".partial-{filename('')}"
    for stale in source.folder.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(stale, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=source.folder, prefix=prefix) as folder:
        report = Report(f"{source.stem}: {task.description}")
        summary = task.run(source, lambda *parts: Path(folder, filename(*parts)), report)
        shown = {"recording": source.path.name, "version": __version__} | asdict(task)
        report.save(Path(folder, filename("report.html")), shown, said())
        summary += f"; see {source.folder / filename('report.html')}"
        record = {"version": __version__, **request, "summary": summary}
        _publish(Path(folder), path, record, earlier.get("files", []), overwrite)
    return summary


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
        stem = path.name.rpartition("desc-")[0]
        return record | {
            "files": [n for n in record["files"] if Path(n).name == n and n.startswith(stem)]
        }
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, KeyError):
        if overwrite:
            return {}
        raise FileExistsError(f"{path} is no record of this command. Pass --overwrite.") from None


def _stamp(path: Path) -> dict[str, Any]:
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    return {"name": path.name, "bytes": path.stat().st_size, "modified": int(path.stat().st_mtime)}
