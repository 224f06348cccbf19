"""One sweep under way."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

from mcbench.config.experiment import Experiment
from mcbench.engine.devices import Progress
from mcbench.io.work import Work
from mcbench.sweeps.runners import Runner
from mcbench.sweeps.spec import Spec


@dataclass
class Run:
    """A spec, where its tasks run, and the work that is done. Progress counts only what is left to compute."""

    spec: Spec
    runner: Runner
    work: Work = field(default_factory=Work)
    progress: Progress | None = None
    done: int = 0
    total: int = 0

    def name_of(self, experiment: Experiment) -> str:
        """The start of the keys of an experiment's work."""
        text = repr(experiment) + self._inputs.get(experiment.mask or "", "")
        return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=12).hexdigest()

    def advance(self, tracks: int) -> None:
        self.done += tracks
        if self.progress:
            self.progress(self.done, self.total)

    @cached_property
    def _inputs(self) -> dict[str, str]:
        return self.spec.inputs()
