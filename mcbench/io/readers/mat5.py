"""The variables of a MATLAB file up to version 7, by MathWorks's "MAT-File Format".

SciPy's reader follows the file's type codes unchecked, so one damaged byte can crash the interpreter.
"""

import math
import struct
import zlib
from pathlib import Path

import numpy as np

from mcbench.core.errors import InputError

MAX_UNPACKED_BYTES = 8 * 10**9
MAX_DEPTH = 4  # of cells and structs; what lies deeper is passed over
TOO_LARGE = f"The file unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB. Save only the tracks, or split them."

_NUMBERS = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MATRIX, _COMPRESSED = 14, 15  # types of element
_CELL, _STRUCT, _NUMERIC, _OPAQUE, _COMPLEX = 1, 2, range(6, 16), 17, 0x800  # classes of array, and a flag
_HEAD = 56  # bytes before the numbers of a plain matrix in a cell
_NOTHING = np.zeros((0, 0))


def load_mat5(path: Path) -> dict[str, np.ndarray]:
    """Cells are arrays of objects, and structs have a field of objects each. Text and other classes become empty."""
    content, variables, at, room = path.read_bytes(), {}, 128, MAX_UNPACKED_BYTES
    file = _Elements(content, ">" if content[126:128] == b"MI" else "<")
    try:
        while at < len(content):
            kind, start, end, following = file.element(at)
            if kind == _COMPRESSED:
                unpacker = zlib.decompressobj()
                unpacked = unpacker.decompress(memoryview(content)[start:end], room + 1)
                if (room := room - len(unpacked)) < 0:
                    raise InputError(TOO_LARGE)
                if not unpacker.eof:
                    raise ValueError("a variable stops early")
                name, value = _Elements(unpacked, file.order).matrix(0, 0)
            else:
                name, value = file.matrix(at, 0)
            variables[name], at = value, end if kind == _COMPRESSED else following
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, OverflowError, struct.error, zlib.error) as error:
        raise InputError(f"The MATLAB file is cut short or damaged ({str(error)[:200]}). Save it again.") from None
    return {name: value for name, value in variables.items() if name}


class _Elements:
    def __init__(self, content: bytes, order: str) -> None:
        self.content, self.order, self._tag = content, order, struct.Struct(order + "II").unpack_from
        # A matrix's shape, type, offset and size, by its head. Tracks of one length share them.
        self._plain: dict[bytes, tuple[tuple[int, ...], np.dtype, int, int]] = {}

    def element(self, at: int) -> tuple[int, int, int, int]:
        """Its type, where its bytes start and end, and where the next element starts."""
        kind, size = self._tag(self.content, at)
        if kind >> 16:  # up to four bytes are kept within the tag
            return kind & 0xFFFF, at + 4, at + 4 + min(kind >> 16, 4), at + 8
        if at + 8 + size > len(self.content):
            raise ValueError("an element runs past its end")
        return kind, at + 8, at + 8 + size, at + 8 + size + -size % 8

    def _bytes(self, at: int) -> tuple[bytes, int]:
        _, start, end, following = self.element(at)
        return self.content[start:end], following

    def _whole_numbers(self, at: int) -> tuple[list[int], int]:
        content, following = self._bytes(at)
        return np.frombuffer(content, self.order + "u4").tolist(), following

    def matrix(self, first: int, depth: int) -> tuple[str, np.ndarray]:
        kind, at, end, following = self.element(first)
        if kind != _MATRIX:
            raise ValueError("an element is not a matrix")
        if at == end or depth > MAX_DEPTH:
            return "", _NOTHING
        (flags, *_), at = self._whole_numbers(at)
        if (category := flags & 0xFF) == _OPAQUE:
            return self._bytes(at)[0].decode("latin_1"), _NOTHING
        shape, at = self._whole_numbers(at)
        name, at = self._bytes(at)
        value = _NOTHING
        if category in _NUMERIC and not flags & _COMPLEX:
            kind, start, stop, _ = self.element(at)
            dtype = np.dtype(self.order + _NUMBERS[kind])
            value = np.frombuffer(memoryview(self.content)[start:stop], dtype).reshape(shape, order="F")
            if start - first <= _HEAD <= following - first:
                self._plain[self.content[first : first + _HEAD]] = value.shape, dtype, start - first, following - first
        elif category == _CELL:
            value = self._cells(at, end, math.prod(shape), depth).reshape(shape, order="F")
        elif category == _STRUCT:
            value = self._struct(at, end, shape, depth)
        return name.decode("latin_1"), value

    def _cells(self, at: int, end: int, count: int, depth: int) -> np.ndarray:
        if 8 * count > end - at:
            raise ValueError("an array has more cells than bytes")
        cells, content, plain = np.empty(count, object), self.content, self._plain.get
        for index in range(count):
            if known := plain(content[at : at + _HEAD]):
                shape, dtype, offset, size = known
                cells[index] = np.ndarray(shape, dtype, content, at + offset, None, "F")
                at += size
            else:
                cells[index], at = self.matrix(at, depth + 1)[1], self.element(at)[3]
        return cells

    def _struct(self, at: int, end: int, shape: list[int], depth: int) -> np.ndarray:
        (width,), at = self._whole_numbers(at)
        packed, at = self._bytes(at)
        names = [packed[i : i + width].partition(b"\0")[0].decode("latin_1") for i in range(0, len(packed), width or 1)]
        if not names:
            return _NOTHING
        cells = self._cells(at, end, math.prod(shape) * len(names), depth).reshape(-1, len(names))
        fields = dict(zip(names, cells.T, strict=True))
        records = np.empty(len(cells), [(name, object) for name in fields])
        for name, values in fields.items():
            records[name] = values
        return records.reshape(shape, order="F")
