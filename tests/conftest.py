import os
import subprocess
import sys

import pytest
from hypothesis import settings

# Set in the environment, so that it reaches worker threads and subprocesses too.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def command(tmp_path_factory):
    """Run `mcbench` in a new process, with a compilation cache of the tests' own."""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path_factory.mktemp("cache"))}

    def run(*arguments, cwd=None):
        line = [sys.executable, "-m", "mcbench", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, encoding="utf-8", env=environment, cwd=cwd)

    return run
