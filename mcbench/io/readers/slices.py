"""A large text file, parsed a few megabytes to a thread and gathered straight into NumPy columns.

Arrow's whole-file reader builds a table that must then be copied, which doubles the memory and the time spent in
claiming it; its streaming reader uses one core.
"""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa

SLICE_BYTES = 2**22
_LONGEST_LINE = 2**16
Arrays = dict[str, np.ndarray]
Parser = Callable[[pa.Buffer, bool], Arrays]
"""From whole lines, and whether they are the file's first, to columns."""


def gather(stream: pa.NativeFile, parse: Parser, size: int) -> Arrays:
    """The columns of the whole stream, which is expected to hold about `size` bytes."""
    columns: Arrays = {}
    filled = 0
    for part in _parsed(stream, parse):
        rows = len(next(iter(part.values())))
        for role, values in part.items():
            if role not in columns:
                # Room that is never written to costs no memory.
                columns[role] = np.empty(rows * (1 + 3 * size // (2 * SLICE_BYTES)), values.dtype)
            columns[role] = _with_room(columns[role], filled, values)
            columns[role][filled : filled + rows] = values
        filled += rows
    return {role: column[:filled] for role, column in columns.items()}


def _with_room(column: np.ndarray, filled: int, values: np.ndarray) -> np.ndarray:
    dtype = np.result_type(column, values)  # whole numbers become floats at their first empty cell
    if filled + len(values) <= len(column) and dtype == column.dtype:
        return column
    larger = np.empty(max(len(column), 2 * (filled + len(values))), dtype)
    larger[:filled] = column[:filled]
    return larger


def _parsed(stream: pa.NativeFile, parse: Parser) -> Iterator[Arrays]:
    threads = min(pa.cpu_count(), 16)
    waiting: deque[Future[Arrays]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for index, lines in enumerate(_slices(stream)):
            waiting.append(pool.submit(parse, lines, index == 0))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _slices(stream: pa.NativeFile) -> Iterator[pa.Buffer]:
    rest = b""
    while True:
        buffer = pa.allocate_buffer(len(rest) + SLICE_BYTES)
        view = memoryview(buffer).cast("B")
        view[: len(rest)] = rest
        if (length := len(rest) + stream.readinto(view[len(rest) :])) < len(view):
            yield from [buffer.slice(0, length)] if length else []
            return
        tail = bytes(view[-_LONGEST_LINE:])
        if not (end := max(tail.rfind(b"\n"), tail.rfind(b"\r")) + 1):
            raise pa.ArrowInvalid("a line is too long to slice")
        rest = tail[end:]
        yield buffer.slice(0, length - len(rest))
