"""The docs' examples run, and print what the pages say that they print.

A `python` block is run, and so is each `mcbench` line of an `sh` block; a `toml` block becomes spec.toml. An example
states its output in a `text output` block right after it, or under its `$ mcbench` line in a `console` block. There a
line of `...` stands for lines left out. Any other example must print something, with no NaN and no traceback.
"""

import re
import shlex
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import pytest

from mcbench.cli.app import app
from mcbench.config.parameters import EXPERIMENT, OPTIONS
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SLOW_PAGES = {"states.md", "sweeps.md"}

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\s*^```text output\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^mcbench (?!reproduce)(.*)", re.MULTILINE)  # reproduce takes minutes, and has its own tests
CONSOLE = re.compile(r"^\$ (mcbench .*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
WORD = re.compile(r"(?<![\w.])-?\d+\.\d+(?:e[-+]\d+)?|\w+|\S")
FRACTION = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")


class Example(NamedTuple):
    language: str
    code: str
    output: str | None = None


def examples(text):
    for language, code, output in BLOCK.findall(text):
        if language == "console":
            yield from (Example("sh", line, printed or None) for line, printed in CONSOLE.findall(code))
        elif language == "sh" and not output:
            yield from (Example("sh", f"mcbench {line}") for line in COMMAND.findall(code))
        elif language in ("sh", "python", "toml"):
            yield Example(language, code, output or None)


def same_word(stated, printed):
    """A decimal fraction may be off by one in its last stated digit, since processors round differently."""
    if not (FRACTION.fullmatch(stated) and FRACTION.fullmatch(printed)):
        return stated == printed
    return abs(Decimal(stated) - Decimal(printed)) <= Decimal(10) ** Decimal(stated).as_tuple().exponent


def agrees(stated, printed):
    """Whether the printed words are the stated ones, however they are spaced and wrapped."""
    words, places = WORD.findall(printed), [0]
    for number, part in enumerate(map(WORD.findall, re.split(r"^\.\.\.$", stated, flags=re.MULTILINE))):
        starts = range(min(places), len(words) + 1) if number and places else places
        places = [i + len(part) for i in starts if i + len(part) <= len(words) and all(map(same_word, part, words[i:]))]
    return len(words) in places


def run(example):
    if example.language == "python":
        exec(example.code, {})
        return
    for line in COMMAND.findall(example.code):
        assert not app(shlex.split(line), standalone_mode=False), line


def marked(page):
    return pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW_PAGES))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if any(examples(page.read_text(encoding="utf-8")))])
def test_examples_print_what_the_page_says(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "120")  # pandas fits its tables to the terminal
    for example in examples(page.read_text(encoding="utf-8")):
        if example.language == "toml":
            Path("spec.toml").write_text(example.code, encoding="utf-8")
            continue
        run(example)
        printed, notes = capsys.readouterr()
        message = f"{example.code}\nprinted:\n{printed}\nand on stderr:\n{notes}"
        assert printed.strip() and "Traceback" not in printed + notes, message
        if example.output:
            assert agrees(example.output, printed), message
        else:
            answered = [line for line in printed.splitlines() if "too_short" not in line]  # such a track has no value
            assert not re.search(r"\bnan\b", "\n".join(answered), re.IGNORECASE), message


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_stated_output_follows_an_example(page):
    text = page.read_text(encoding="utf-8")
    followed = [language for language, _, output in BLOCK.findall(text) if output and language in ("sh", "python")]
    assert len(followed) == len(re.findall(r"^```text output$", text, re.MULTILINE))


@pytest.mark.parametrize(
    ("stated", "printed", "expected"),
    [
        ("mle2  -0.0558 ± 0.0015", "mle2 -0.0559 ±\n0.0015\n", True),
        ("mle2  -0.0558", "mle2  -0.0560", False),
        ("mle2  -0.0558", "mle2  0.0558", False),
        ("mle2  0.5", "mle1  0.5", False),
        ("12 frames", "13 frames", False),
        ("0.5", "NaN", False),
        ("a", "a\nb", False),
        ("a\nb", "a", False),
        ("a\n...\nd\n", "a\nb\nc\nd\n", True),
        ("...\nc\n...\n", "a\nb\nc\nd\n", True),
        ("b\n...\nd\n", "a\nb\nc\nd\n", False),
    ],
)
def test_stated_output_may_differ_only_by_rounding_and_spacing(stated, printed, expected):
    assert agrees(stated, printed) == expected


def test_the_readme_states_what_its_first_command_prints():
    first = next(examples((ROOT / "README.md").read_text(encoding="utf-8")))
    assert first.code.startswith("mcbench precision") and "Recommended" in first.output


def test_every_parameter_is_documented():
    text = (ROOT / "docs/experiments.md").read_text(encoding="utf-8")
    text += (ROOT / "docs/states.md").read_text(encoding="utf-8")
    assert [name for name in EXPERIMENT | OPTIONS if f"\n| `{name}` |" not in text] == []
