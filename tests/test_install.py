"""scripts/install, in a copy of the project, with scripts that stand in for Pythons."""

import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the scripts are for bash")

PYTHON = f"""#!/bin/sh
case "$1 $2" in
"-m venv") rm -rf .venv && mkdir -p .venv/bin && cp "$0" .venv/bin/python ;;
"-m pip") echo installed with MINOR ;;
*) exec "{sys.executable}" -c "import sys; sys.version_info = (3, MINOR); sys.modules['pip'] = sys; $2" ;;
esac
"""


def test_install_says_which_python_it_needs_and_finds_it_after_a_failed_attempt(tmp_path):
    def add_python(path, minor):
        (tmp_path / path).write_text(PYTHON.replace("MINOR", str(minor)))
        (tmp_path / path).chmod(0o755)

    def install():
        environment = {"PATH": str(tmp_path / "bin")}
        return subprocess.run([tmp_path / "scripts/install"], capture_output=True, text=True, env=environment)

    for folder in ("bin", ".venv/bin"):
        (tmp_path / folder).mkdir(parents=True)
    for tool in ("bash", "cmp", "cp", "dirname", "mkdir", "rm", "sed", "seq"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    add_python("bin/python3", 9)
    add_python(".venv/bin/python", 9)

    refused = install()
    assert refused.returncode == 1 and "needs Python 3.11 or later" in refused.stderr
    add_python("bin/python3.12", 12)
    assert [install().stdout for _ in range(2)] == ["installed with 12\n", ""]
