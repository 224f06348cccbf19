"""Python's signatures, the flags and the spec's keys are those of the table."""

import inspect
import re

import pytest
import typer

import mcbench
from mcbench.cli.app import app
from mcbench.config.arguments import CLASSIFY, COMPARE, SPEC_DEFAULTS, SPEC_KEYS, SWEEP, VERBS
from mcbench.config.parameters import OPTIONS
from mcbench.sweeps.spec_file import KEYS
from tests.experiments import SMALL_SPEC

COMMANDS = typer.main.get_command(app).commands


def test_every_public_verb_and_every_command_is_in_the_table():
    functions = {name for name in mcbench.__all__ if inspect.isfunction(getattr(mcbench, name))}
    assert functions - {"load"} == set(VERBS)
    assert set(COMMANDS) == {name for name, verb in VERBS.items() if verb.flags}


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_has_the_arguments_and_defaults_of_the_table(name):
    _subject, *parameters = inspect.signature(getattr(mcbench, name)).parameters.values()
    named = [each for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)]
    defaults = {each.name: None if each.default is each.empty else each.default for each in named}
    assert defaults == {key: argument.default for key, argument in VERBS[name].arguments.items()}
    assert any(each.kind is each.VAR_KEYWORD for each in parameters) == bool(VERBS[name].keywords)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_the_flags_of_the_table(name):
    flags = {each.opts[0] for each in COMMANDS[name].params if each.param_type_name == "option"}
    assert flags == {"--" + key.replace("_", "-") for key in (*VERBS[name].flags, "json")}


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_documents_each_argument_and_its_result(name):
    verb = getattr(mcbench, name)
    documented = re.findall(r"^    \**(\w+):", inspect.getdoc(verb).partition("Returns:")[0], re.MULTILINE)
    assert documented == list(inspect.signature(verb).parameters) and "Returns:" in verb.__doc__
    result = inspect.signature(verb).return_annotation
    if getattr(result, "__module__", "").startswith("mcbench"):
        assert getattr(mcbench, result.__name__) is result


def test_the_spec_has_the_keys_and_defaults_of_the_table():
    assert set(KEYS) - {"experiment", "sweep"} == set(SPEC_KEYS)
    assert set(SPEC_KEYS) - {"methods"} <= set(SWEEP.flags)
    spec = mcbench.Spec(methods="cve", experiment={"frames": 21}, target_mcse=0.1).to_dict()
    assert {key: spec[key] for key in SPEC_DEFAULTS} == SPEC_DEFAULTS


def test_a_sweep_flag_replaces_its_key_and_an_absent_one_does_not(tmp_path):
    (tmp_path / "spec.toml").write_text('methods = ["mle2"]\ncoverage = true\nseed = 5\n[experiment]\nframes = 21')
    line = ["sweep", str(tmp_path / "spec.toml"), "--out", str(tmp_path / "run"), "--tracks", "200", "--no-figures"]
    app(line, standalone_mode=False)
    spec = mcbench.load(tmp_path / "run").run["spec"]
    assert (spec["tracks"], spec["seed"], spec["coverage"]) == (200, 5, True)


def test_states_in_a_spec_may_be_a_bare_true():
    assert [SPEC_KEYS["states"].parse(value) for value in (True, "true", "Auto")] == ["true", "true", "auto"]
    with pytest.raises(mcbench.InputError, match="true, auto"):
        SPEC_KEYS["states"].parse(False)


def test_classify_and_compare_take_every_option_of_the_classifiers():
    assert set(OPTIONS) <= CLASSIFY.flags.keys() & COMPARE.flags.keys()


@pytest.mark.parametrize(
    ("verb", "subject", "arguments", "message"),
    [
        ("classify", "absent.csv", {"states": 6}, "states must be between 1 and 5"),
        ("classify", "absent.csv", {"histroy": 2}, "Did you mean 'history'"),
        ("classify", "absent.csv", {"segment": 5}, "option of switching"),
        ("classify", "absent.csv", {"movie": "no"}, "movie must be true or false"),
        ("estimate", "absent.csv", {"sigma": "20nm,30nm"}, "Cannot read sigma"),
        ("compare", "absent.csv", {"outliers": "no"}, "Give --states too"),
        ("compare", "absent.csv", {"states": 1}, "states must be between 2 and 5"),
        ("sweep", SMALL_SPEC, {"threads": 0}, "threads must be between"),
    ],
)
def test_a_bad_argument_is_refused_before_any_work(verb, subject, arguments, message):
    with pytest.raises(mcbench.InputError, match=message):
        getattr(mcbench, verb)(subject, **arguments)
