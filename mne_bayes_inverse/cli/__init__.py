"""The ``mne-bayes-inverse`` command."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from .. import __version__
from . import _demo, _localize, _spikes
from ._batch.workers import one_line


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {one_line(message)} (see --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    parser = _Parser(prog="mne-bayes-inverse", description="Bayesian MEG and EEG source imaging.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for command in (_localize, _spikes, _demo):
        command.add_parser(commands)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (OSError, ValueError, MemoryError, ImportError) as error:
        print(f"{parser.prog}: error: {one_line(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print(f"{parser.prog}: stopped. The same command resumes.", file=sys.stderr)
        return 130
    return 0
