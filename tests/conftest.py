import os
import subprocess
import sys
import tempfile

import pytest
from hypothesis import settings

# Set in the environment, so that it reaches worker threads and subprocesses too.
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # the tests fill the cores themselves

pytest.register_assert_rewrite("tests.helpers", "tests.internals")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """One new cache of compiled programs serves every worker and command of a run."""
    if "MCBENCH_CACHE" not in os.environ:
        folder = tempfile.TemporaryDirectory()
        config.add_cleanup(folder.cleanup)
        os.environ["MCBENCH_CACHE"] = folder.name


@pytest.fixture(scope="session")
def command():
    """Run `mcbench` in a new process."""

    def run(*arguments, cwd=None):
        line = [sys.executable, "-m", "mcbench", *map(str, arguments)]
        return subprocess.run(line, capture_output=True, encoding="utf-8", cwd=cwd)

    return run


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    """A folder with a run each of `estimate`, `classify` and `compare`, and what `compare` returned."""
    from tests.helpers import write_reports  # NumPy must not load before the environment is set

    folder = tmp_path_factory.mktemp("pages")
    return folder, write_reports(folder)
