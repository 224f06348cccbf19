import re
import shlex
from pathlib import Path

import pytest

from mcbench.cli.app import app
from mcbench.config.parameters import EXPERIMENT, OPTIONS

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve_and_examples_run(page, tmp_path, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            Path("spec.toml").write_text(code, encoding="utf-8")
        elif language == "python":
            exec(code, {})
        # These two take a while, and have tests of their own.
        for line in re.findall(r"^(?:\$ )?mcbench (?!reproduce|correctness)(.*)", code, re.MULTILINE):
            assert not app(shlex.split(line), standalone_mode=False)


def test_every_parameter_is_documented():
    text = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
    text += (ROOT / "docs/states.md").read_text(encoding="utf-8")
    assert [name for name in EXPERIMENT | OPTIONS if f"\n| `{name}` |" not in text] == []
