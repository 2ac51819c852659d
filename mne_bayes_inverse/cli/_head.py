"""The head model of a command: a forward model from a file, or the template."""

import argparse
from pathlib import Path
from typing import Any, TypeGuard

import mne

from .._template.electrodes import template_forward
from .._template.head import SUBJECT, cache_folder
from .._utils.log import warn
from ._batch.inputs import InputFile
from ._batch.workers import absolute


def add_head_options(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add = parser.add_argument_group("head model").add_argument
    add("-f", "--forward", metavar="FILE", help="default: a template head, for EEG only")
    add("--montage", metavar="NAME|FILE", help="electrode positions for the template head")
    add(
        "--subjects-dir", metavar="FOLDER", help="FreeSurfer's, for positions, regions and pictures"
    )


def head_settings(options: argparse.Namespace) -> dict[str, Any]:
    """Those options, with paths that workers understand."""
    if options.montage and options.forward:
        raise ValueError("--montage is for the template head; --forward has its own positions.")
    return {
        "forward": absolute(options.forward),
        "montage": absolute(options.montage) if _is_path(options.montage) else options.montage,
        "subjects_dir": absolute(options.subjects_dir),
    }


def head_files(task: Any, input_file: InputFile) -> list[Path]:
    """The files that a task's head is read from."""
    return [input_file.fill(each) for each in (task.forward, task.montage) if _is_path(each)]


def load_head(task: Any, input_file: InputFile, info: mne.Info) -> tuple[mne.Forward, Path | None]:
    """A task's forward model, and the folder of its subject if that is known."""
    if task.forward:
        forward = mne.read_forward_solution(input_file.fill(task.forward), verbose="error")
        is_ours = forward["src"][0].get("subject_his_id") == SUBJECT and not task.subjects_dir
        return forward, cache_folder() if is_ours else mne.utils.get_subjects_dir(task.subjects_dir)
    kinds = set(info.get_channel_types())
    if "eeg" not in kinds:
        raise ValueError("Pass --forward: the template head is for scalp EEG, which it lacks.")
    if kinds & {"mag", "grad"}:
        warn("Without --forward only the EEG is used, on a template head.")
    montage = input_file.fill(task.montage) if _is_path(task.montage) else task.montage
    return template_forward(info, montage=montage), cache_folder()


def _is_path(name: str | None) -> TypeGuard[str]:
    return name is not None and name not in mne.channels.get_builtin_montages()
