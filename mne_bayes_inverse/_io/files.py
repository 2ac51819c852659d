"""HDF5 files, to and from trees of dictionaries, arrays and scalars."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from .._utils.files import PathLike, atomic
from .codecs import Tree
from .migrations import MIGRATIONS
from .schema import KINDS, VERSION

FORMAT = "mne-bayes-inverse"


def write_fit(fit: object, fname: PathLike, overwrite: bool) -> None:
    """Write a file, atomically."""
    import h5py

    from .. import __version__

    kind = next(kind for kind, schema in KINDS.items() if isinstance(fit, schema.cls))
    header = {"format": FORMAT, "version": VERSION, "release": __version__, "kind": kind}
    with atomic(fname, overwrite) as scratch, io.BytesIO() as content:
        with h5py.File(content, "w", libver="v110") as file:  # HDF5 can crash on a full disk
            _write_tree(file, header | {"fit": KINDS[kind].encode(fit)})
        scratch.write_bytes(content.getbuffer())


def read_fit(fname: PathLike) -> Any:
    """Open a saved fit.

    Parameters
    ----------
    fname : path-like
        A file that a fit's ``save`` wrote, in this release or an earlier one.

    Returns
    -------
    fit : ChampagneFit | ScanFit | MEMFit | HierarchicalFit | Spikes
        The fit, which gives the same results as the one that was saved.
    """
    import h5py

    path = Path(fname).expanduser()
    # Files are replaced whole and never edited, so reading needs no lock.
    with path.open("rb") as stream:
        try:
            with h5py.File(stream, locking=False) as file:
                header = {key: str(value) for key, value in file.attrs.items()}
                if not (refusal := _refusal(header)):
                    return _decode(_read_tree(file["fit"]), header["kind"], int(header["version"]))
        except (OSError, KeyError, OverflowError, RuntimeError, TypeError, ValueError) as error:
            message = f"{path} is damaged, cut short or not a saved fit ({error})."
            raise ValueError(message) from error
    raise ValueError(f"{path} {refusal}")


def _refusal(header: dict[str, str]) -> str | None:
    """Why a sound HDF5 file cannot be opened, if it cannot."""
    if header.get("format") != FORMAT:
        return "is an HDF5 file, but not a fit saved by mne_bayes_inverse."
    if header["kind"] in KINDS and 1 <= int(header["version"]) <= VERSION:
        return None
    return (
        f"holds a {header['kind']!r} fit in format version {header['version']}, from release "
        f"{header.get('release', 'unknown')}, which this one cannot read. "
        "Upgrade mne_bayes_inverse."
    )


def _decode(tree: Tree, kind: str, version: int) -> Any:
    for earlier in range(version, VERSION):
        MIGRATIONS[earlier](tree, kind)
    return KINDS[kind].decode(tree)


def _write_tree(group: Any, tree: Tree) -> None:
    for name, value in tree.items():
        if isinstance(value, dict):
            _write_tree(group.create_group(name, track_order=True), value)
        elif isinstance(value, np.ndarray):
            group.create_dataset(name, data=value, fletcher32=bool(value.size))
        elif value is not None:
            group.attrs[name] = str(value) if isinstance(value, np.str_) else value


def _read_tree(group: Any) -> Tree:
    import h5py

    tree = {name: np.asarray(value).item() for name, value in group.attrs.items()}
    for name in group:
        node = group[name]
        tree[name] = _read_tree(node) if isinstance(node, h5py.Group) else node[()]
    return tree
