"""Fits in HDF5 files.

A dataclass is a group with one entry for each field. Only the classes that the fields' annotations
name are ever built, so reading a file runs none of its content.
"""

import dataclasses
import tempfile
import typing
from pathlib import Path
from typing import Any, ClassVar

import mne
import numpy as np
from scipy import sparse

from ._utils.files import PathLike, atomic
from ._utils.types import Array, Sparse

FORMAT = "mne-bayes-inverse"
VERSION = 1


class Storable:
    """A dataclass that can be the content of a file, where `tag` names its class."""

    _classes: ClassVar[dict[str, type]] = {}
    _tag: ClassVar[str]

    def __init_subclass__(cls, tag: str | None = None) -> None:
        if tag is not None:
            cls._tag, cls._classes[tag] = tag, cls

    def save(self, fname: PathLike, *, overwrite: bool = False) -> None:
        """Save it as HDF5, for :func:`read_fit`.

        Parameters
        ----------
        fname : path-like
            The file, such as ``"sub-01-snc.h5"``. It appears only once it is complete.
        overwrite : bool
            Whether an existing file may be replaced.
        """
        write(self, fname, overwrite)


def write(content: Storable, path: PathLike, overwrite: bool) -> None:
    """Write a file, atomically."""
    import h5py

    with atomic(path, overwrite) as scratch, h5py.File(scratch, "w", libver="v110") as file:
        file.attrs.update(format=FORMAT, version=VERSION, kind=content._tag)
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
            if ours and header["version"] == str(VERSION) and header["kind"] in Storable._classes:
                return _read(file["fit"], Storable._classes[header["kind"]])
    except (OSError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, cut short or not a saved fit ({error}).") from error
    if not ours:
        raise ValueError(f"{path} is an HDF5 file, but not a fit saved by mne_bayes_inverse.")
    raise ValueError(
        f"{path} holds a {header['kind']!r} fit in format version {header['version']}, which this "
        "release does not know. Upgrade mne_bayes_inverse."
    )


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
