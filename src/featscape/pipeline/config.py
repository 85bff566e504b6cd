"""Read a config, check it against the schema, and fill in the defaults."""

import copy
import difflib
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from featscape.core.epsilon import parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.data.catalog import DATASETS
from featscape.paper import POSTER_CASES, POSTER_EPSILONS
from featscape.pipeline.home import SCHEMA
from featscape.pipeline.paths import RESERVED
from featscape.scoring.settings import default_repeats

Config = dict[str, Any]

_SOURCES = ("path", "table", "scikit_learn")
_LONGEST_EPSILON = 120


class _Loader(yaml.SafeLoader):
    """YAML would keep the last of two studies of one name, and drop the first without a word."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        keys = [key.value for key, _ in node.value]
        for place, (key, _) in enumerate(node.value):
            if key.value in keys[:place]:
                raise yaml.YAMLError(
                    f"line {key.start_mark.line + 1} repeats the key {key.value!r}"
                )
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        node.value = list({key.value: (key, value) for key, value in node.value}.values())


def read_yaml(text: str | bytes, what: object) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise FeatscapeError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None


def read_config(path: Path) -> Config:
    config = read_yaml(path.read_bytes(), path)
    if not isinstance(config, dict):
        raise FeatscapeError(f"{path} must hold keys and values; `featscape init` writes a config")
    return config


def complete(given: Config, base: Path) -> Config:
    """The config with its defaults, exact epsilons, and its paths resolved against `base`."""
    schema = _schema()
    for error in sorted(Draft202012Validator(schema).iter_errors(given), key=lambda e: e.json_path):
        raise FeatscapeError(f"config: {_explain(error)}")
    config = _with_defaults(given, schema)
    config["epsilons"] = _exact(config["epsilons"], "epsilons")
    config["analysis"] = _with_defaults(config["analysis"], schema["properties"]["analysis"])
    for name, dataset in config["datasets"].items():
        _check_dataset(name, dataset)
        for key in {"path", "table"} & set(dataset):
            dataset[key] = str((base / Path(dataset[key]).expanduser()).resolve())
    studies: dict[str, Config] = {}
    for name, study in config["studies"].items():
        study = _complete_study(name, study, config["datasets"])
        seeds = study.pop("seeds", None)
        named = {f"{name}-seed{s}": study | {"seed": s} for s in seeds} if seeds else {name: study}
        for each in named:
            _claim(each, "study", [*studies, *RESERVED])
        studies |= named
    config["studies"] = studies
    # A config cut down from the paper's should still run, so it only loses the posters.
    config["posters"] = config["posters"] and _has_poster_cases(config)
    return config


@cache
def _schema() -> Config:
    return yaml.safe_load(SCHEMA.read_bytes())


def _with_defaults(given: Config, schema: Config) -> Config:
    defaults = {
        key: rule["default"] for key, rule in schema["properties"].items() if "default" in rule
    }
    return copy.deepcopy(defaults | given)


def _explain(error: ValidationError) -> str:
    where = ".".join(map(str, error.absolute_path))
    schema: Any = error.schema
    instance: Any = error.instance
    if error.validator == "additionalProperties":
        key = next(key for key in instance if key not in schema["properties"])
        place = f" in {where}" if where else ""
        return f"unknown key {key!r}{place}{_hint(key, schema['properties'])}"
    if error.validator == "pattern":
        return f"{where}: the name {instance!r} may hold only letters, digits, '.', '_' and '-'"
    return f"{where}: {error.message}"


def _hint(word: Any, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(str(word), list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else f"; known: {', '.join(known)}"


def _exact(epsilons: list, where: str) -> list[str]:
    try:
        exact = [str(epsilon) for epsilon in sorted(set(map(parse_epsilon, epsilons)))]
        if max(map(len, exact)) > _LONGEST_EPSILON:
            raise FeatscapeError(f"one has over {_LONGEST_EPSILON} digits, too many to name a file")
        return exact
    except FeatscapeError as error:
        raise FeatscapeError(f"config: {where}: {error}") from None


def _claim(name: str, kind: str, taken: Iterable[str]) -> None:
    """Names become folders, and some file systems ignore letter case."""
    if name.lower() in map(str.lower, taken):
        raise FeatscapeError(f"config: the name {name!r} is taken; give this {kind} another")


def _check_dataset(name: str, dataset: Config) -> None:
    sources = [key for key in _SOURCES if key in dataset]
    if len(sources) != 1:
        raise FeatscapeError(f"config: datasets.{name} needs one of {', '.join(_SOURCES)}")
    if "path" in dataset:
        if "target" not in dataset:
            raise FeatscapeError(f"config: datasets.{name} needs a target, the column of the class")
        return
    allowed = {"table"} if "table" in dataset else {"scikit_learn", "always", "feature_groups"}
    for key in sorted(set(dataset) - allowed):
        raise FeatscapeError(f"config: datasets.{name}: {key} does not go with {sources[0]}")


def _complete_study(name: str, given: Config, own: Config) -> Config:
    for one, other in [("seed", "seeds"), ("test_size", "folds")]:
        if one in given and other in given:
            raise FeatscapeError(f"config: studies.{name} has both {one} and {other}; keep one")
    study = _with_defaults(given, _schema()["$defs"]["study"])
    study["params"] = {key: _number(value) for key, value in study["params"].items()}
    if "costs" in study:
        study["costs"] = {str(name): _number(cost) for name, cost in study["costs"].items()}
    if {"costs", "max_size"} & set(study) and not study.setdefault("recommend", True):
        raise FeatscapeError(f"config: studies.{name}: costs and max_size need recommend: true")
    study.setdefault("repeats", default_repeats(study["split"], study.get("folds")))
    if not study.setdefault("datasets", list(own)):
        raise FeatscapeError(f"config: studies.{name} lists no datasets")
    for place, dataset in enumerate(study["datasets"]):
        if dataset not in own and dataset not in DATASETS:
            hint = _hint(dataset, [*own, *DATASETS])
            raise FeatscapeError(f"config: unknown dataset {dataset!r} in studies.{name}{hint}")
        _claim(dataset, "dataset", study["datasets"][:place])
    if "search_epsilons" in study:
        if "budget" not in study:
            raise FeatscapeError(f"config: studies.{name}: search_epsilons needs a budget")
        study["search_epsilons"] = _exact(
            study["search_epsilons"], f"studies.{name}.search_epsilons"
        )
    if study["noise"] and {"budget", "folds"} & set(study):
        raise FeatscapeError(f"config: studies.{name}: noise goes with neither budget nor folds")
    return study


def _number(value: Any) -> Any:
    """YAML takes 1e-3 for text, as it has no point."""
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value)
    return float(value) if is_number else value


def _has_poster_cases(config: Config) -> bool:
    return set(POSTER_EPSILONS) <= set(config["epsilons"]) and all(
        dataset in config["studies"].get(study, {}).get("datasets", ())
        and "budget" not in config["studies"][study]
        for study, dataset in (case.split("/") for case in POSTER_CASES)
    )
