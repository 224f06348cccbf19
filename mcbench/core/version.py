"""The release number."""

import hashlib
from functools import cache
from pathlib import Path

__version__ = "0.2.0"

_NO_NUMERICS = {"analysis", "api", "cli", "io", "papers", "plots"}


@cache
def source_digest() -> str:
    """Of the code that computes. Compiled programs and saved work are reused only while it holds."""
    root = Path(__file__).parent.parent
    paths = sorted(path for path in root.rglob("*.py") if path.relative_to(root).parts[0] not in _NO_NUMERICS)
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in paths).encode()).hexdigest()[:16]
