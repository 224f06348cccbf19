"""Trackers' files. The content chooses the reader, and a reader's library is imported only when it is chosen."""

import os
import sys
from pathlib import Path

from mcbench.core.errors import InputError
from mcbench.io.readers.movies import without_idle_movies
from mcbench.io.readers.spots import Columns, Spots

MAX_BYTES = 50 * 10**9
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_spots(source: object, columns: Columns) -> Spots:
    """The rows of a file or a DataFrame, as they stand."""
    return without_idle_movies(_read_source(source, columns))


def _read_source(source: object, columns: Columns) -> Spots:
    if isinstance(source, str | os.PathLike):
        try:
            return _read_file(Path(os.path.expanduser(source)), columns)  # noqa: PTH111  (Path raises on ~$a.xlsx)
        except OSError as error:
            cause = error.strerror or f"{error}; it may be cut short or damaged"
            raise InputError(f"Cannot read the file ({cause}).") from None
    if "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        from mcbench.io.readers.typed import read_data_frame

        return read_data_frame(source, columns)
    raise InputError(f"Expected the path of a track file or a pandas DataFrame, not {type(source).__name__}.")


def _read_file(path: Path, columns: Columns) -> Spots:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"The file is past the limit of {MAX_BYTES // 10**9} GB. Split it by track.")
    if not path.is_file():
        raise InputError("This is a folder or a pipe, not a file. Name the track files themselves.")
    with path.open("rb") as file:
        magic = file.read(20)
    if magic.startswith(b"MATLAB") and b"MAT-file" in magic:
        from mcbench.io.readers.matlab import read_matlab

        return read_matlab(path, columns)
    if magic.startswith(b"\x89HDF"):
        from mcbench.io.readers.hdf5 import read_pandas_store

        return read_pandas_store(path, columns)
    if magic.startswith((b"PAR1", *WORKBOOKS)):
        from mcbench.io.readers.typed import read_parquet, read_workbook

        return (read_workbook if magic.startswith(WORKBOOKS) else read_parquet)(path, columns)
    return _read_text(path, magic.startswith(b"\x1f\x8b"), columns)


def _read_text(path: Path, gzipped: bool, columns: Columns) -> Spots:
    from mcbench.io.readers.text import Text

    text = Text.peek(path, gzipped)
    if text.head.lstrip().startswith("<"):
        from mcbench.io.readers.markup import read_xml

        return read_xml(text, columns)
    from mcbench.io.readers.blocks import block_reader
    from mcbench.io.readers.delimited import read_delimited

    return (block_reader(text.head) or read_delimited)(text, columns)
