"""All that differs between a CPU and a GPU. The mathematics is the same on both."""

from dataclasses import dataclass
from typing import Any

import jax

from mcbench.numerics.schedule import Schedule

_CPU_OPTIONS = {
    "xla_cpu_prefer_vector_width": 512,
    # JAX 0.10 would drop the kernels' optimisation barriers before it fuses.
    # The rest keeps each block on one core and in its cache: the engine's threads fill the other cores.
    "xla_disable_hlo_passes": "cse_barrier_expander,cpu-parallel-task-assigner",
    "xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED",
}
# JAX 0.10 has a second emitter, which compiles in half the time, and is slower only in very long loop bodies.
_QUICK_OPTIONS = {"xla_cpu_use_fusion_emitters": False} if jax.__version_info__ < (0, 11) else {}


@dataclass(frozen=True)
class Backend:
    platform: str  # whose compiler it sets options for
    schedule: Schedule
    batch_elements: int  # rows × tracks in one call
    loops_over_blocks: bool  # one block after another, each within the cache; otherwise all at once

    def compiler_options(self, unrolled: bool) -> dict[str, Any] | None:
        """`unrolled` marks a program of a few very long loop bodies."""
        return _CPU_OPTIONS | ({} if unrolled else _QUICK_OPTIONS) if self.platform == "cpu" else None


# Each fused loop is a launch on a GPU, and costs 3 µs however little it does.
_FEW_LAUNCHES = Schedule(barriers=False, unroll=5, sequential=False, piece=50, lead=40)

BACKENDS = {
    # A batch is about a millisecond of work.
    "cpu": Backend("cpu", Schedule(), 350_000, loops_over_blocks=True),
    "gpu": Backend("gpu", _FEW_LAUNCHES, 22_000_000, loops_over_blocks=False),
}
