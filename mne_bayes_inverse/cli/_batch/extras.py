"""The libraries that only some users install."""

from importlib import import_module
from typing import Any

PIPELINE = "mne-bayes-inverse"


def optional(module: str, extra: str) -> Any:
    """Import what an extra installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError:
        raise ImportError(f'This needs {module}: pip install "{PIPELINE}[{extra}]"') from None
