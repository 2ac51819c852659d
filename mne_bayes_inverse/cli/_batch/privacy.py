"""What records and reports may say: no absolute path, and nothing about the person."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

FOLDERS = re.compile(r"""(?<![^\s'"(=])(?:[A-Za-z]:)?[/\\]+(?:[^\s'"/\\]+[/\\]+)+""")
# MNE's readers quote the fields of a header that they cannot parse.
PERSONAL = re.compile(r"patient|participant|subject.info|birth|(?<![a-z])date\b", re.I)


def shareable_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings, with only the last name of each absolute path."""
    return {
        key: Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value
        for key, value in settings.items()
    }


def shareable_warnings(warnings: Iterable[str], files: list[Path]) -> list[str]:
    """The warnings without folders, less those that may quote a person's details."""
    # A pattern cannot tell where a name with spaces ends, so the known folders go first.
    folders = {folder for file in files for folder in file.parents[:-1]}
    texts = list(warnings)
    for folder in sorted(folders, reverse=True):
        texts = [text.replace(f"{folder}{os.sep}", "") for text in texts]
    texts = [FOLDERS.sub("", text) for text in texts]
    return [text for text in texts if not PERSONAL.search(text)]
