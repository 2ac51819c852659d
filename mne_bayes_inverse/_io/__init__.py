"""Fits in HDF5 files.

A dataclass is a group with one entry for each field. Only the classes that the fields' annotations
name are ever built, so reading a file runs none of its content.
"""

import dataclasses
import tempfile
import typing
from pathlib import Path
from typing import Any

import mne
import numpy as np
from scipy import sparse

from .._utils.files import PathLike, atomic
from .._utils.types import Array, Sparse
from ..inverse._champagne.fit import ChampagneFit
from ..inverse._hierarchical.fit import HierarchicalFit
from ..inverse._mem.fit import MEMFit
from ..spikes._result import Spikes

FORMAT = "mne-bayes-inverse"
VERSION = 1


KINDS = {
    "champagne": ChampagneFit,
    "mem": MEMFit,
    "hierarchical": HierarchicalFit,
    "spikes": Spikes,
}


def write_fit(content: Any, path: PathLike, overwrite: bool) -> None:
    """Write a file, atomically."""
    import h5py

    with atomic(path, overwrite) as scratch, h5py.File(scratch, "w", libver="v110") as file:
        file.attrs.update(
            format=FORMAT, version=VERSION, kind=next(k for k in KINDS if KINDS[k] is type(content))
        )
        _write(file, "fit", content)


def read(path: PathLike) -> Any:
    """Read a file back, or say what is wrong with it."""
    import h5py

    path = Path(path).expanduser()
    with path.open("rb"):  # a missing or forbidden file gets the system's own message
        pass
    try:
        with h5py.File(path) as file:
            header = {key: str(file.attrs.get(key)) for key in ("format", "version", "kind")}
            ours = header["format"] == FORMAT
            if ours and header["version"] == str(VERSION) and header["kind"] in KINDS:
                return _read(file["fit"], KINDS[header["kind"]])
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, cut short or not a saved fit ({error}).") from error
    if not ours:
        raise ValueError(f"{path} is an HDF5 file, but not a fit saved by mne_bayes_inverse.")
    raise ValueError(
        f"{path} holds a {header['kind']!r} fit in format version {header['version']}, which this "
        "release does not know. Upgrade mne_bayes_inverse."
    )


def read_fit(fname: PathLike) -> Any:
    """Open a saved fit.

    Parameters
    ----------
    fname : path-like
        A file that a fit's ``save`` wrote, in this release or an earlier one.

    Returns
    -------
    fit : ChampagneFit | MEMFit | HierarchicalFit | Spikes
        The fit, which gives the same results as the one that was saved.
    """
    return read(fname)


def _write(parent: Any, name: str, value: Any) -> None:
    if dataclasses.is_dataclass(value):
        group = parent.create_group(name)
        for field in dataclasses.fields(value):
            _write(group, field.name.lstrip("_"), getattr(value, field.name))
    elif isinstance(value, list):
        group = parent.create_group(name)
        for index, item in enumerate(value):
            _write(group, str(index), item)
    elif isinstance(value, mne.Info):
        with tempfile.TemporaryDirectory() as folder:
            mne.io.write_info(fif := Path(folder) / "info.fif", value)
            _write(parent, name, np.fromfile(fif, np.uint8))
    elif sparse.issparse(value):
        _write(parent, name, [value.data, value.indices, value.indptr, np.array(value.shape)])
    elif isinstance(value, np.ndarray):
        parent.create_dataset(name, data=value, fletcher32=bool(value.size))
    elif value is not None:
        parent.attrs[name] = value


def _read(node: Any, kind: Any) -> Any:
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        hints = typing.get_type_hints(kind)
        return kind(
            *(_field(node, f.name.lstrip("_"), hints[f.name]) for f in dataclasses.fields(kind))
        )
    if typing.get_origin(kind) is list:
        indices = range(len(node) + len(node.attrs))
        return [_field(node, str(index), *typing.get_args(kind)) for index in indices]
    if kind is Sparse:
        *arrays, shape = _read(node, list[Array])
        matrix = Sparse(tuple(arrays), tuple(shape))
        matrix.check_format()
        return matrix
    if kind is mne.Info:
        with tempfile.TemporaryDirectory() as folder:
            node[()].tofile(fif := Path(folder) / "info.fif")
            return mne.io.read_info(fif, verbose=False)
    return node[()]


def _field(group: Any, name: str, kind: Any) -> Any:
    if name in group.attrs:
        return np.asarray(group.attrs[name]).item()
    if type(None) in typing.get_args(kind):
        return _read(group[name], typing.get_args(kind)[0]) if name in group else None
    return _read(group[name], kind)
