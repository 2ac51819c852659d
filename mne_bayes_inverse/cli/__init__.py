"""The ``mne-bayes-inverse`` command."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from . import _demo


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = argparse.ArgumentParser(
        prog="mne-bayes-inverse", description="Bayesian MEG and EEG source imaging."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    _demo.add_parser(parser.add_subparsers(title="commands", dest="command", required=True))
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (OSError, ValueError, MemoryError) as error:
        print(f"{parser.prog}: error: {error}", file=sys.stderr)
        return 1
    return 0
