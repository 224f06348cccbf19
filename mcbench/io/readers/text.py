"""A text file, of which only the head has been read."""

from __future__ import annotations

import io
import os
import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from mcbench.core.errors import InputError

HEAD_BYTES = 2**18


@dataclass(frozen=True)
class Text:
    path: Path
    compression: str | None
    encoding: str
    head: str

    @classmethod
    def peek(cls, path: Path, gzipped: bool) -> Text:
        compression = "gzip" if gzipped else None
        with pa.input_stream(open_file(path), compression) as stream:
            head = stream.read(HEAD_BYTES)
        if len(head) == HEAD_BYTES and (end := max(head.rfind(b"\n"), head.rfind(b"\r"))) > 0:
            head = head[: end + end % 2]  # whole lines, and whole characters in UTF-16 too
        encoding = "utf_8" if head.isascii() and b"\0" not in head else _encoding(head)
        text = head.decode(encoding).removeprefix("\ufeff")
        if not text.strip():
            raise InputError("The file is empty. Export it again.")
        return cls(path, compression, encoding, text)

    def bytes(self) -> pa.NativeFile:
        return pa.input_stream(open_file(self.path), self.compression)

    def unended_line(self) -> str:
        """The end of the last line, if no line break follows it. It is not looked for in a compressed file."""
        if self.compression or self.encoding.startswith("utf_16"):
            return ""
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 100, 0))
            return re.split(rb"[\r\n]", file.read())[-1].decode(self.encoding, "replace")

    def characters(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(self.bytes(), "utf_8_sig" if self.encoding == "utf_8" else self.encoding, "replace")


def open_file(path: Path) -> pa.NativeFile:
    """Arrow takes a name as text only if it is valid UTF-8."""
    return pa.OSFile(os.fsencode(path))


def _encoding(head: bytes) -> str:
    from charset_normalizer import from_bytes

    encodings = ["utf_16", "utf_16_le"] if b"\0" in head else ["utf_8", "cp1252"]
    matches = from_bytes(head, cp_isolation=encodings, threshold=1, preemptive_behaviour=False)
    # Ranked here, since a table has too few words for the library's ranking by language.
    fitting = [name for name in encodings if any(name in match.could_be_from_charset for match in matches)]
    if not fitting or not re.search(r"[\t -~]{7}", head.decode(fitting[0])):
        raise InputError(
            "This is not a text table, XML, Parquet, HDF5, a workbook or a MATLAB file. Export the tracks as CSV."
        )
    return fitting[0]
