"""A template head with sensors and a forward model, built offline and cached."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import mne

from .._utils.checks import check_option
from .._utils.docstrings import documented
from .._utils.files import atomic
from .._utils.log import logger
from .anatomy import FSAVERAGE, write_subject

Spacing = Literal["oct4", "oct5", "oct6", "all"]

SUBJECT = "fsaverage5"
MONTAGE = "fsaverage_1010"
BETWEEN = [
    "AF1",
    "AF2",
    "AF5",
    "AF6",
    "PO1",
    "PO2",
    "PO5",
    "PO6",
    "TP9",
    "TP10",
    "PO9",
    "PO10",
    "I1",
    "I2",
]  # which few caps have
# The origins of the helmets in head coordinates, in m.
HELMETS = {"neuromag": (0, -0.005, 0.05), "ctf275": (0, 0.015, 0.06)}


@dataclass(frozen=True, eq=False)
class TemplateHead:
    """The result of :func:`template_head`.

    Attributes
    ----------
    info : Info
        The sensors, at 1000 Hz.
    forward : Forward
        Their free-orientation forward model on the cortex.
    bem : ConductorModel
        The three-layer head model, for forward models of your own.
    trans : Transform
        From head to MRI coordinates.
    subject : str
        The name of the FreeSurfer subject.
    subjects_dir : Path
        Its parent folder, for plots.
    """

    info: mne.Info
    forward: mne.Forward
    bem: mne.bem.ConductorModel
    trans: mne.Transform
    subject: str
    subjects_dir: Path


@documented
def template_head(
    sensors: Literal["neuromag", "ctf275", "eeg", "neuromag+eeg"] = "neuromag",
    *,
    spacing: Spacing = "oct6",
    verbose: bool | str | int | None = None,
) -> TemplateHead:
    """Build an average head with standard sensors, without any download.

    The cortex is FreeSurfer's fsaverage5 and the MRI is the MNI152 template, as nilearn ships
    them. The inner skull, scalp and sensors are MNE's; the outer skull lies halfway between the
    first two. The result is cached in the user's cache folder, or in ``MNE_BAYES_INVERSE_CACHE``
    if that environment variable is set.

    Parameters
    ----------
    sensors : "neuromag" | "ctf275" | "eeg" | "neuromag+eeg"
        306 Neuromag channels, 274 CTF gradiometers, 70 electrodes, or the first and the last.
    spacing : "oct4" | "oct5" | "oct6" | "all"
        About 500, 2,000, 8,000 or 20,000 sources.
    {verbose}

    Returns
    -------
    head : TemplateHead
        The sensors, the forward model and the anatomy.
    """
    check_option("sensors", sensors, ("neuromag", "ctf275", "eeg", "neuromag+eeg"))
    with mne.use_log_level(verbose):
        anatomy = template_anatomy(spacing)
    with mne.use_log_level("error"):
        info = _info(sensors)
    forward = anatomy.cached_forward(info, sensors)
    return TemplateHead(info, forward, anatomy.bem, anatomy.trans, SUBJECT, anatomy.subjects_dir)


@dataclass(frozen=True, eq=False)
class Anatomy:
    """The template without sensors."""

    bem: mne.bem.ConductorModel
    trans: mne.Transform
    subjects_dir: Path
    spacing: Spacing

    def cached_forward(self, info: mne.Info, key: str) -> mne.Forward:
        """The same as `make_forward`, for sensors that the key stands for."""
        path = self.subjects_dir / SUBJECT / "bem" / f"{key}-{self.spacing}-fwd.fif"
        if not path.exists():
            forward = self.make_forward(info)
            _drop_paths(forward["info"])
            _drop_paths(forward["src"].info)
            with atomic(path, overwrite=True) as scratch:
                mne.write_forward_solution(scratch, forward, verbose="error")
        return mne.read_forward_solution(path, verbose="error")

    def make_forward(self, info: mne.Info) -> mne.Forward:
        """The free-orientation forward model of these sensors."""
        path = self.subjects_dir / SUBJECT / "bem" / f"{self.spacing}-src.fif"
        with mne.use_log_level("error"):
            if not path.exists():
                src = mne.setup_source_space(
                    SUBJECT, self.spacing, subjects_dir=self.subjects_dir, add_dist=False
                )
                _drop_paths(src.info)
                with atomic(path, overwrite=True) as scratch:
                    src.save(scratch)
            src = mne.read_source_spaces(path)
            # Nearer the skull than mindist, a source gets a gain 1,000 times the median.
            return mne.make_forward_solution(info, self.trans, src, self.bem, mindist=5.0)


def template_anatomy(spacing: Spacing) -> Anatomy:
    """Read the head from the cache, after building it if need be."""
    check_option("spacing", spacing, ("oct4", "oct5", "oct6", "all"))
    subjects_dir = cache_folder()
    if not (subjects_dir / SUBJECT).exists():
        logger.info(f"Building the template head, once, in {subjects_dir}")
    with mne.use_log_level("error"):
        trans = mne.read_trans(FSAVERAGE / "fsaverage-trans.fif")
        return Anatomy(_bem(subjects_dir), trans, subjects_dir, spacing)


def cache_folder() -> Path:
    """The FreeSurfer folder that holds the template."""
    import pooch

    root = os.environ.get("MNE_BAYES_INVERSE_CACHE") or pooch.os_cache("mne-bayes-inverse")
    return Path(root).expanduser().resolve() / "template-1"


def _drop_paths(provenance: dict[str, str]) -> None:
    """Remove MNE's note of the call and the folder that made an object."""
    for key in ("working_dir", "command_line"):
        provenance.pop(key, None)


def _bem(subjects_dir: Path) -> mne.bem.ConductorModel:
    """Read the head model, after building it and the subject if need be."""
    folder = subjects_dir / SUBJECT
    solution = Path("bem", f"{SUBJECT}-bem-sol.fif")
    if not folder.exists():
        subjects_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=subjects_dir, prefix=".partial-") as parent:
            (scratch := Path(parent, SUBJECT)).mkdir()
            write_subject(scratch)
            model = mne.make_bem_model(SUBJECT, ico=3, subjects_dir=parent)
            mne.write_bem_solution(scratch / solution, mne.make_bem_solution(model))
            try:
                scratch.rename(folder)
            except OSError:
                if not folder.exists():  # otherwise another process was quicker
                    raise
    return mne.read_bem_solution(folder / solution)


def _info(sensors: str) -> mne.Info:
    helmet = sensors.removesuffix("eeg").removesuffix("+")
    meg = mne.channels.read_meg_canonical_info(helmet)["chs"] if helmet else []
    montage = mne.channels.make_standard_montage(MONTAGE)
    electrodes = [name for name in montage.ch_names if "eeg" in sensors and name not in BETWEEN]
    names = [channel["ch_name"] for channel in meg] + electrodes
    info = mne.create_info(names, 1000.0, ["mag"] * len(meg) + ["eeg"] * len(electrodes))
    for channel, canonical in zip(info["chs"], meg, strict=False):
        channel.update(canonical)
    if helmet:
        placement = mne.transforms.translation(*HELMETS[helmet])
        info["dev_head_t"] = mne.Transform("meg", "head", placement)
    return info.set_montage(montage) if electrodes else info
