"""Writing files so that none is lost or left half written."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

type PathLike = str | os.PathLike[str]


def check_target(path: PathLike, overwrite: bool) -> Path:
    """Refuse a path that cannot or may not be written."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"{path} is a folder; give the name of a file.")
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist.")
    return path.resolve()


@contextmanager
def atomic(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Yield a scratch path of the same name, and move it to `path` once it is complete."""
    target = check_target(path, overwrite)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as folder:
        scratch = Path(folder) / target.name
        yield scratch
        scratch.replace(check_target(target, overwrite))


def as_text(cell: str) -> str:
    """Keep a spreadsheet from taking a name for a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
