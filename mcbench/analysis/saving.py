"""The output folder of a verb that read users' files."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from mcbench.analysis.study import Study
from mcbench.core.errors import InputError
from mcbench.engine.devices import describe_device
from mcbench.io import folder
from mcbench.io.files import replacing
from mcbench.io.tables import to_json, write_table

Out = str | PathLike[str] | None


class Saver:
    """Writes files that the run's record lists."""

    def __init__(self, path: Path, record: dict[str, Any], inputs: list[Path], overwrite: bool) -> None:
        self.path, self.record, self._overwrite = path, record, overwrite
        self._inputs = {source.resolve() for source in inputs}

    @property
    def reports(self) -> Any:
        """The module that draws them. It is slow to import, so a verb may ask for it early, on another thread."""
        from mcbench.analysis import reports

        return reports

    def check(self, *names: str) -> None:
        for name in names:
            if (self.path / name).resolve() in self._inputs:
                raise InputError(f"{self.path / name} is an input, and would be replaced. Choose another --out.")

    def save(self, tables: dict[str, dict[str, Any]], summary: dict[str, Any], files: dict[str, bytes]) -> None:
        """Everything is made before anything is replaced, so that a failure leaves an earlier run whole."""
        files = files | {"summary.json": to_json(summary).encode()}
        self.check(*tables, *files)
        if not self._overwrite:
            folder.check_own(self.path, [*tables, *files])
        folder.save(self.path, self.record, {})
        folder.add_files(self.path, [self.path / name for name in (*tables, *files)])
        for name, columns in tables.items():
            write_table(columns, self.path / name)
        for name, content in files.items():
            with replacing(self.path / name) as scratch:
                scratch.write_bytes(content)


@contextmanager
def saving(
    out: Out, study: Study, settings: dict[str, Any], device: Any, overwrite: bool, sheet: Any = None
) -> Iterator[Saver | None]:
    """Hold the folder, if there is one, while the run computes. `settings` are whatever changes its numbers."""
    if out is None:
        yield None
        return
    path, spec = Path(out), {"seed": None} | settings | {"precision": "float64"}
    inputs = study.paths + ([Path(sheet)] if isinstance(sheet, str | PathLike) else [])
    saver = Saver(path, folder.new_record(spec, describe_device(device), study.digests()), inputs, overwrite)
    held = folder.read_record(path)["files"] if (path / folder.RECORD).is_file() and overwrite else []
    saver.check(*held)
    with folder.claimed(path, saver.record, overwrite):
        yield saver
