"""Keeps compiled programs between commands."""

import hashlib
import os
import platform
from pathlib import Path

import numpy as np


def keep_compiled_programs() -> None:
    """Point JAX at a per-user cache, unless the environment already decides. Call it before JAX is imported.

    The cache holds machine code, so each host and processor has its own folder. JAX adds its version to each key.
    """
    processor = platform.node(), platform.machine(), np.show_config(mode="dicts").get("SIMD Extensions")
    root = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    folder = root / "mcbench" / hashlib.sha256(repr(processor).encode()).hexdigest()[:16]
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
