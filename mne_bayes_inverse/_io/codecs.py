"""The parts of a schema. Each turns a value into a node of a file's tree, and back.

Only the classes that a schema names are ever built, so reading a file runs none of its content.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._utils.types import Sparse

Tree = dict[str, Any]

REQUIRED = object()  # in place of a default


@dataclass(frozen=True)
class Codec:
    """A pair of inverse functions."""

    encode: Callable[[Any], Any]
    decode: Callable[[Any], Any]


PLAIN = Codec(lambda value: value, lambda node: node)  # an array, a scalar or a dictionary of them
# As JSON, since HDF5's strings cannot hold the NUL with which some systems pad channel names.
STRINGS = Codec(lambda names: np.bytes_(json.dumps(list(names))), json.loads)


@dataclass(frozen=True)
class Field:
    """An attribute, and its value if the file lacks the entry. None is stored as no entry."""

    attribute: str
    codec: Codec | Group = PLAIN
    default: Any = REQUIRED


class Group:
    """A class as a group. Each keyword is a name in the file; a string is a plain `Field`."""

    def __init__(self, cls: type, /, **entries: str | Field) -> None:
        self.cls = cls
        self.fields = {
            name: Field(entry) if isinstance(entry, str) else entry
            for name, entry in entries.items()
        }

    def encode(self, instance: object) -> Tree:
        """The entries of an instance."""
        return {
            name: field.codec.encode(value)
            for name, field in self.fields.items()
            if (value := getattr(instance, field.attribute)) is not None
        }

    def decode(self, tree: Tree) -> Any:
        """The instance that has these entries."""
        values = {
            field.attribute: field.codec.decode(tree[name])
            if name in tree or field.default is REQUIRED
            else field.default
            for name, field in self.fields.items()
        }
        return self.cls(**values)


def list_of(codec: Codec | Group) -> Codec:
    """A list as a group with the entries 0, 1, and so on."""
    return Codec(
        lambda items: {str(index): codec.encode(item) for index, item in enumerate(items)},
        lambda tree: [codec.decode(tree[str(index)]) for index in range(len(tree))],
    )


def _encode_sparse(matrix: Sparse) -> Tree:
    shape = np.array(matrix.shape)
    return {"data": matrix.data, "indices": matrix.indices, "indptr": matrix.indptr, "shape": shape}


def _decode_sparse(tree: Tree) -> Sparse:
    matrix = Sparse((tree["data"], tree["indices"], tree["indptr"]), tuple(tree["shape"]))
    matrix.check_format()
    return matrix


SPARSE = Codec(_encode_sparse, _decode_sparse)
