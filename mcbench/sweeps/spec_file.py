"""A spec's keys and axes, as a file or a mapping gives them."""

import itertools
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mcbench.config.arguments import SPEC_KEYS
from mcbench.config.experiment import Experiment
from mcbench.config.parameters import AXES, EXPERIMENT, OPTIONS
from mcbench.core.errors import InputError, require_known
from mcbench.core.parameter import Parameter, Value

MAX_CELLS = 250_000
MAX_SPEC_BYTES = 10_000_000

KEYS = (*SPEC_KEYS, "experiment", "sweep")
_POINTS = Parameter("points", "Values on an axis", 1, MAX_CELLS, whole=True)


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_SPEC_BYTES:
            raise InputError(f"{path} is past the limit of {MAX_SPEC_BYTES:,} bytes for a spec.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read the spec {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the spec as UTF-8.") from None
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = 'Text and values with a unit go in quotes, as in sigma = "40nm".'
        raise InputError(f"{path} is not valid TOML: {error}. {hint}") from None


def read_keys(path: Path) -> dict[str, Any]:
    """A spec file's keys. The paths of masks and of users' methods start from the file's folder."""

    def locate(value: Any, is_path: Callable[[str], bool] = bool) -> Any:
        if isinstance(value, Mapping):
            return {name: locate(each, is_path) for name, each in value.items()}
        if isinstance(value, list):
            return [locate(each, is_path) for each in value]
        return str(path.parent / value.strip()) if isinstance(value, str) and is_path(value) else value

    keys = known_keys(_read_toml(path), KEYS, "the spec")
    if isinstance(keys.get("methods"), str):
        keys["methods"] = [name for name in keys["methods"].split(",") if name.strip()]
    for key, value in keys.items():
        if key == "methods":
            keys[key] = locate(value, lambda name: ".py" in name and not name.startswith("~"))
        elif isinstance(value, Mapping):
            keys[key] = {name: locate(each) if name.lower() == "mask" else each for name, each in value.items()}
    return keys


def known_keys(table: object, names: Collection[str], where: str) -> dict[str, Any]:
    """A table's entries under their lower-case names."""
    if table is None:
        return {}
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table of names and values.")
    for key in table:
        homes = {"above the first table": KEYS, "under [experiment] or [sweep]": EXPERIMENT}
        home = next((place for place, keys in homes.items() if key in keys and key not in names), None)
        if home:
            raise InputError(f"The key {key!r} does not belong in {where}. Put it {home}.")
    entries = {require_known(key, names, f"key in {where}:"): value for key, value in table.items()}
    if len(entries) < len(table):
        raise InputError(f"A key appears twice in {where}, in different letter case. Remove one.")
    return entries


def fixed_values(
    experiment: Experiment | Mapping[str, Any] | None, options: dict[str, Any], axes: Collection[str]
) -> dict[str, Value]:
    """The values given for every cell. An `Experiment` is a starting point, so axes replace its values."""
    if isinstance(experiment, Experiment):
        experiment = {name: getattr(experiment, name) for name in EXPERIMENT if name not in axes}
    fixed = known_keys(experiment, EXPERIMENT | OPTIONS, "[experiment]") | options
    fixed = {name: value for name, value in fixed.items() if value is not None}
    for name in fixed:
        if name in axes:
            raise InputError(f"{name} is both fixed and an axis in [sweep]. Remove one of the two.")
    return {name: AXES[name].parse(fixed[name]) for name in AXES if name in fixed}


def parse_axis(parameter: Parameter, values: object) -> list[Value]:
    if isinstance(values, Mapping) and type(parameter) is Parameter:
        return list(_range(parameter, values))
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise InputError(f"The axis {parameter.name} must be a list, or a range {{ from = …, to = …, points = … }}.")
    parsed = [parameter.parse(value) for value in itertools.islice(values, MAX_CELLS + 1)]
    if not parsed:
        raise InputError(f"The axis {parameter.name} is empty. Give it at least one value.")
    if len(set(parsed)) < len(parsed):
        raise InputError(f"The axis {parameter.name} repeats a value. List each once.")
    return parsed


def _range(parameter: Parameter, table: Mapping[str, Any]) -> Iterable[float]:
    where = f"the range of {parameter.name}"
    keys = known_keys(table, ("from", "to", "points", "scale"), where)
    if missing := [key for key in ("from", "to", "points") if key not in keys]:
        raise InputError(f"Give {' and '.join(missing)} in {where}.")
    if keys["points"] == 0:
        raise InputError(f"The axis {parameter.name} is empty. Give it at least one point.")
    ends = parameter.parse_one(keys["from"]), parameter.parse_one(keys["to"])
    logarithmic = require_known(keys.get("scale", "linear"), ("linear", "log"), "scale") == "log"
    if logarithmic and min(ends) <= 0:
        raise InputError(f"A log scale cannot reach 0: change {where}.")
    count = int(_POINTS.parse_one(keys["points"]))
    values = np.geomspace(*ends, count) if logarithmic else np.linspace(*ends, count)
    # Twelve digits turn 0.30000000000000004 into the 0.3 that a user looks up.
    return dict.fromkeys(round(value) if parameter.whole else float(f"{value:.12g}") for value in values.tolist())
