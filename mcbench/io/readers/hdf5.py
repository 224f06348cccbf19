"""HDF5 files: MATLAB's version 7.3, and the tables that pandas stores, as trackpy does. Nothing is unpickled."""

import pickletools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mcbench.core.errors import InputError
from mcbench.io.readers.mat5 import MAX_DEPTH, MAX_UNPACKED_BYTES, TOO_LARGE
from mcbench.io.readers.spots import Columns, Spots
from mcbench.io.readers.typed import read_arrays, with_unread_note

_SAVE_AS_CSV = "Open it with the program that wrote it, and save the tracks as CSV: in pandas, read_hdf and to_csv."
_PLAIN_TYPES = {"f": np.float64, "i": np.int64, "u": np.int64, "b": np.int64}
_NUMERIC = re.compile(rb"double|single|logical|u?int\d+")


class _File:
    """Reads within the limit of size, and from no other file."""

    def __init__(self, root: h5py.File) -> None:
        self.root, self.room = root, MAX_UNPACKED_BYTES

    def array(self, dataset: h5py.Dataset) -> np.ndarray:
        self.room -= dataset.nbytes
        if self.room < 0:
            raise InputError(TOO_LARGE)
        if dataset.external or dataset.is_virtual:
            raise InputError("The file keeps its numbers in other files, which are not read. Save it as one file.")
        return dataset[()]


def _members(group: h5py.Group) -> dict[str, Any]:
    return {name: group[name] for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)}


@contextmanager
def _opened(path: Path, advice: str) -> Iterator[_File]:
    try:
        with path.open("rb") as stream, h5py.File(stream, "r") as root:
            yield _File(root)
    except InputError:
        raise
    except Exception as error:  # h5py has no one class for a damaged file
        raise InputError(
            f"The file is cut short or damaged, or compressed in a way that HDF5 lacks ({str(error)[:200]}). {advice}"
        ) from None


def load_mat73(path: Path) -> dict[str, np.ndarray]:
    """The variables, in the same forms as `load_mat5` gives."""
    with _opened(path, "Save it again.") as file:
        members, known = _members(file.root), dict[Any, np.ndarray]()
        return {name: _variable(file, node, known, 0) for name, node in members.items() if name[0] != "#"}


def _variable(file: _File, node: Any, known: dict[Any, np.ndarray], depth: int) -> np.ndarray:
    """Text, objects and sparse matrices become empty. MATLAB stores the axes of every array in reverse."""
    kind, nothing = np.bytes_(node.attrs.get("MATLAB_class", b"")), np.zeros((0, 0))
    if depth > MAX_DEPTH or "MATLAB_empty" in node.attrs:
        return nothing
    if isinstance(node, h5py.Dataset) and node.dtype != object:
        return file.array(node).T if _NUMERIC.fullmatch(kind) else nothing
    # Many cells may refer to one container, or to their own.
    if node.id in known:
        return known[node.id]
    known[node.id] = nothing
    if isinstance(node, h5py.Dataset):
        references = file.array(node).T
        cells = np.empty(references.shape, object)
        for index, reference in np.ndenumerate(references):
            cells[index] = _variable(file, file.root[reference], known, depth + 1)
        known[node.id] = cells
    elif kind == b"struct" and (fields := _members(node)):
        # The fields of a struct array are references with no class of their own.
        several = not any("MATLAB_class" in field.attrs for field in fields.values())
        contents = {name: _variable(file, field, known, depth + (not several)) for name, field in fields.items()}
        struct = np.empty(
            next(iter(contents.values())).shape if several else (1, 1), [(name, object) for name in fields]
        )
        for name, content in contents.items():
            struct[name][... if several else (0, 0)] = content
        known[node.id] = struct
    return known[node.id]


def read_pandas_store(path: Path, columns: Columns) -> Spots:
    with _opened(path, _SAVE_AS_CSV) as file:
        groups: dict[str, h5py.Group] = {}
        file.root.visititems(lambda name, node: groups.update({name: node} if "pandas_type" in node.attrs else {}))
        tables = {name: table for name, group in groups.items() if (table := _table(file, group))}
        # trackpy's PandasHDFStore has a table for each frame.
        if frames := [tables.pop(name) for name in list(tables) if re.fullmatch(r"Frame_\d+", name)]:
            tables["frames"] = {name: np.concatenate([table[name] for table in frames]) for name in frames[0]}
    if not tables:
        raise InputError(f"This HDF5 file holds no table from pandas or trackpy. {_SAVE_AS_CSV}")
    usable, refusals = {}, []
    for name, table in tables.items():
        try:
            usable[name] = read_arrays(table, columns)
        except InputError as error:
            refusals.append(f"Table {name!r}: {error}")
    if not usable:
        raise InputError(refusals[0])
    return with_unread_note(next(iter(usable.values())), "table", list(usable))


def _table(file: _File, group: h5py.Group) -> dict[str, np.ndarray]:
    """The columns of numbers or plain text, from either of pandas's two formats."""
    members, table = _members(group), dict[str, np.ndarray]()
    if "table" in members:
        records = file.array(members["table"])
        for field in (records.dtype.names or ())[1:]:  # the first is the index
            pickled = bytes(members["table"].attrs[f"{field}_kind"])
            names = [str(argument) for code, argument, _ in pickletools.genops(pickled) if "UNICODE" in code.name]
            table |= dict(zip(names, records[field].reshape(len(records), -1).T, strict=False))
    elif "axis0" in members:
        for block in range(int(group.attrs["nblocks"])):
            names, values = _names(file, members[f"block{block}_items"]), members[f"block{block}_values"]
            if "shape" in values.attrs:  # a table without rows
                return {}
            if values.ndim == 2:  # columns of Python objects are one pickle
                table |= dict(zip(names, file.array(values).T, strict=True))
            elif {"movie", "file"} & set(names):
                raise InputError(f"The table's movie column is pickled, which is unsafe to read. {_SAVE_AS_CSV}")
        table = {name: table[name] for name in _names(file, members["axis0"]) if name in table}
    return {
        name: np.char.decode(values, "utf-8", "replace") if kind == "S" else values.astype(_PLAIN_TYPES[kind])
        for name, values in table.items()
        if (kind := values.dtype.kind) in "fiubS"
    }


def _names(file: _File, dataset: h5py.Dataset) -> list[str]:
    return [name.decode() if isinstance(name, bytes) else str(name) for name in file.array(dataset).tolist()]
