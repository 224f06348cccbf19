"""Compiles a program for an H100 that is not there, and models what the result would cost.

A kernel takes the longest of its launch, its bytes at the memory's rate and its operations at the cores' rate.
The model knows nothing of caches, occupancy, spilled registers or the host.
"""

import math
import re
import time
from typing import NamedTuple

import jax
import numpy as np
from jax.experimental import topologies

BYTES_PER_SECOND, OPERATIONS_PER_SECOND, LAUNCH_SECONDS = 2.8e12, 30e12, 3e-6

ROUNDS = {"forward_joins": 1, "backward_joins": 2}
"""That the joins of a track's pieces take on case A. States that last much longer take more."""

_H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100 80GB HBM3"
runtime_version { major: 13 minor: 0 patch: 0 }
dnn_version_info { major: 9 minor: 12 }
gpu_device_info {
  cuda_compute_capability { major: 9 }
  core_count: 132  fpus_per_core: 128  clock_rate_ghz: 1.98
  device_memory_size: 84929347584  memory_bandwidth: 3352320000000  l2_cache_size: 52428800
  threads_per_warp: 32  threads_per_block_limit: 1024  threads_per_core_limit: 2048
  registers_per_block_limit: 65536  registers_per_core_limit: 65536
  shared_memory_per_block: 49152  shared_memory_per_block_optin: 232448  shared_memory_per_core: 233472
  block_dim_limit_x: 2147483647  block_dim_limit_y: 65535  block_dim_limit_z: 65535
}
"""
_UNLAUNCHED = {"parameter", "constant", "tuple", "get-tuple-element", "bitcast", "opt-barrier", "after-all"}
_SLICES = {"slice", "dynamic-slice"}
_MOVES = {"broadcast", "dynamic-update-slice", "concatenate", "transpose", "pad", "copy", "reshape"}
_WEIGHTS = {"divide": 8, "log": 20, "exponential": 10, "sqrt": 8, "rsqrt": 4, "power": 30}
_HEAD = re.compile(r"(ENTRY )?%(\S+) \(.*\{$")
_LINE = re.compile(r"\s+(?:ROOT )?%(\S+) = (.*?) ([a-z][\w-]*)\(([^)]*)\)(.*)")


class Cost(NamedTuple):
    kernels: int
    bytes: int
    seconds: float
    peak_bytes: int
    compile_seconds: float


class _Operation(NamedTuple):
    name: str
    arrays: list[tuple[str, int]]  # each result's type and size
    operands: list[str]
    attributes: str

    @property
    def bytes(self):
        return sum(size * (1 if kind == "pred" else int(kind[1:]) // 8) for kind, size in self.arrays)


def cost(program, arguments, turns):
    """Of one call. `turns` stands for the length of a loop that is not fixed when it is compiled."""
    device = topologies.get_topology_desc(platform="cuda", target_config=_H100, topology="1x1x1").devices[0]
    there = jax.sharding.NamedSharding(jax.sharding.Mesh([device], ("card",)), jax.sharding.PartitionSpec())
    start = time.perf_counter()
    with jax.enable_x64(program.wide):
        placed = jax.tree.map(lambda each: jax.ShapeDtypeStruct(each.shape, each.dtype, sharding=there), arguments)
        compiled = program.jitted.lower(*placed).compile()
    taken, memory = time.perf_counter() - start, compiled.memory_analysis()
    kernels, moved, seconds = _total(_parse(compiled.as_text()), "ENTRY ", turns)
    peak = memory.argument_size_in_bytes + memory.output_size_in_bytes + memory.temp_size_in_bytes
    return Cost(int(kernels), int(moved), float(seconds), peak, taken)


def _parse(text):
    """XLA's listing as {computation: {value: operation}}."""
    computations = {}
    for line in text.splitlines():
        if head := _HEAD.match(line):
            body = computations[head[1] or head[2]] = {}
        elif parts := _LINE.match(line):
            shapes = re.findall(r"\b(pred|[fsu]\d+)\[([\d,]*)\]", parts[2])
            arrays = [(kind, math.prod(map(int, re.findall(r"\d+", sides)))) for kind, sides in shapes]
            body[parts[1]] = _Operation(parts[3], arrays, re.findall(r"%([\w.-]+)", parts[4]), parts[5])
    return computations


def _total(computations, name, turns):
    """Kernels, bytes and seconds."""
    total, body = np.zeros(3), computations[name]
    for operation in body.values():
        inner = re.search(r"(?:body|calls|to_apply)=%([\w.-]+)", operation.attributes)
        if operation.name in ("while", "call"):
            known = re.search(r'known_trip_count":\{"n":"(\d+)', operation.attributes)
            rounds = next((count for name, count in ROUNDS.items() if name in operation.attributes), turns)
            times = int(known[1]) if known else rounds if operation.name == "while" else 1
            total += times * _total(computations, inner[1], turns)
        elif operation.name not in _UNLAUNCHED and not operation.name.endswith("-done"):
            moved, work = operation.bytes + sum(body[operand].bytes for operand in operation.operands), 0
            if operation.name.startswith("fusion"):
                moved, work = _fused_bytes(computations[inner[1]]), _fused_work(computations[inner[1]])
            total += 1, moved, max(LAUNCH_SECONDS, moved / BYTES_PER_SECOND, work / OPERATIONS_PER_SECOND)
    return total


def _fused_bytes(body):
    """A sliced input and an update in place count only their part."""
    users = {value: [] for value in body}
    for value, operation in body.items():
        for operand in set(operation.operands):
            users[operand].append(value)

    def read_by(user, value):
        operation = body[user]
        if operation.name == "bitcast":
            return read(user)
        if operation.name == "dynamic-update-slice" and operation.operands[0] == value:
            return 0
        return operation.bytes if operation.name in _SLICES else body[value].bytes

    def read(value):
        parts = [read_by(user, value) for user in users[value]]
        return min(sum(parts), body[value].bytes) if parts else body[value].bytes

    def written(operation):
        if operation.name in ("tuple", "bitcast"):
            return sum(written(body[operand]) for operand in operation.operands)
        return (body[operation.operands[1]] if operation.name == "dynamic-update-slice" else operation).bytes

    inputs = (value for value, operation in body.items() if operation.name == "parameter")
    return sum(map(read, inputs)) + written([*body.values()][-1])


def _fused_work(body):
    """Operations, with those in float64 counted twice."""
    work = 0
    for operation in body.values():
        if operation.name not in _UNLAUNCHED | _SLICES | _MOVES:
            kind, size = (body[operation.operands[0]] if operation.name == "reduce" else operation).arrays[0]
            work += size * _WEIGHTS.get(operation.name, 1) * (2 if kind == "f64" else 1)
    return work
