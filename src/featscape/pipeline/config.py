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

from featscape.core.declaring import Option, check_options
from featscape.core.epsilon import parse_epsilon
from featscape.core.errors import FeatscapeError
from featscape.data.catalog import BUNDLED
from featscape.data.dataset_options import DATASET_OPTIONS, FEATURE_OPTIONS, FILE_KEYS
from featscape.paper import POSTER_CASES, POSTER_EPSILONS
from featscape.parallel.keeping_repeats import KEEP_REPEATS
from featscape.pipeline.home import SCHEMA
from featscape.pipeline.paths import RESERVED
from featscape.scoring.study_options import STUDY_OPTIONS, chooses_model, is_auto, with_one_model

Config = dict[str, Any]

# These are all the options that a study may have.
STUDY_KEYS = (*STUDY_OPTIONS, KEEP_REPEATS)

_SOURCES = ("path", "table", "scikit_learn")
# An epsilon becomes part of file names, which have a limit.
_LONGEST_EPSILON = 120


class _Loader(yaml.SafeLoader):
    """This loader refuses a repeated key, where YAML would silently keep only the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """Build a mapping, unless one of its keys is repeated or is a list or a mapping."""
        seen = set()
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.YAMLError(f"line {line} has a list or a mapping as a key")
            if key.value in seen:
                raise yaml.YAMLError(f"line {line} repeats the key {key.value!r}")
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        """Merge in the keys under `<<`, and drop those that the mapping overrides."""
        super().flatten_mapping(node)
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


def read_yaml(text: str | bytes, what: object) -> Any:
    """Parse YAML. `what` names the file or the flag that it came from, for an error."""
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:
        raise FeatscapeError(f"{what} is not valid YAML: {' '.join(str(error).split())}") from None


def read_config(path: Path) -> Config:
    """Read a config file as it is written, with no checks of its keys and no defaults."""
    config = read_yaml(path.read_bytes(), path)
    if not isinstance(config, dict):
        raise FeatscapeError(f"{path} must hold keys and values; `featscape init` writes a config")
    return config


def complete(given: Config, base: Path) -> Config:
    """Check a config, and return it with defaults, exact epsilons and paths resolved at `base`."""
    schema = config_schema()
    if errors := list(Draft202012Validator(schema).iter_errors(given)):
        raise FeatscapeError(f"config: {_explain(min(errors, key=_location))}")
    config = _with_defaults(given, schema)
    config["epsilons"] = _exact_epsilons(config["epsilons"], "epsilons")
    config["analysis"] = _with_defaults(config["analysis"], schema["properties"]["analysis"])
    for name, dataset in config["datasets"].items():
        _check_dataset(name, dataset)
        for key in set(FILE_KEYS) & set(dataset):
            dataset[key] = str((base / Path(dataset[key]).expanduser()).resolve())
    config["studies"] = _complete_studies(config["studies"], config["datasets"])
    for name, dataset in config["datasets"].items():
        _check_test_file(name, dataset, config["studies"])
    # A config cut down from the paper's should still run, so it only loses the posters.
    config["posters"] = config["posters"] and _has_poster_cases(config)
    return config


@cache
def config_schema() -> Config:
    """Return the JSON Schema of a config: the schema file, with the declared options added."""
    schema = yaml.safe_load(SCHEMA.read_bytes())
    dataset, study = schema["$defs"]["dataset"], schema["$defs"]["study"]
    dataset["properties"] |= {option.name: _rule(option) for option in DATASET_OPTIONS}
    for option in STUDY_KEYS:
        study["properties"][option.name] = _rule(option)
        if option.default is not None and not option.study_default:
            study["properties"][option.name]["default"] = option.default
    dataset["additionalProperties"] = study["additionalProperties"] = False
    return schema


def _rule(option: Option) -> Config:
    """Return the part of the schema that describes one option."""
    return option.values.schema | {"description": option.help}


def _with_defaults(given: Config, schema: Config) -> Config:
    defaults = {
        key: rule["default"] for key, rule in schema["properties"].items() if "default" in rule
    }
    return copy.deepcopy(defaults | given)


def _location(error: ValidationError) -> str:
    """Say where in the config an error is, as in `studies.main.seed`."""
    return ".".join(map(str, error.absolute_path))


def _explain(error: ValidationError) -> str:
    """Put an error of the schema into one plain line."""
    where = _location(error)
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
    """Suggest the known word that is closest to a misspelt one, or else list them all."""
    close = difflib.get_close_matches(str(word), list(known), n=1)
    return f"; did you mean {close[0]!r}?" if close else f"; known: {', '.join(known)}"


def _exact_epsilons(epsilons: list, where: str) -> list[str]:
    """Write epsilons as exact fractions, in order and each once."""
    try:
        exact = [str(epsilon) for epsilon in sorted(set(map(parse_epsilon, epsilons)))]
        if max(map(len, exact)) > _LONGEST_EPSILON:
            raise FeatscapeError(f"one has over {_LONGEST_EPSILON} digits, too many to name a file")
        return exact
    except FeatscapeError as error:
        raise FeatscapeError(f"config: {where}: {error}") from None


def _refuse_if_taken(name: str, kind: str, taken: Iterable[str]) -> None:
    """Refuse a name that is taken in any letter case, since names become folders."""
    if name.lower() in map(str.lower, taken):
        raise FeatscapeError(f"config: the name {name!r} is taken; give this {kind} another")


def _check_dataset(name: str, dataset: Config) -> None:
    """Require a dataset to have one source, and only the options that go with it."""
    sources = [key for key in _SOURCES if key in dataset]
    if len(sources) != 1:
        raise FeatscapeError(f"config: datasets.{name} needs one of {', '.join(_SOURCES)}")
    if "path" in dataset:
        if "target" not in dataset:
            raise FeatscapeError(f"config: datasets.{name} needs a target, the column to predict")
        return
    allowed = set(sources)
    if "scikit_learn" in dataset:
        allowed |= {option.name for option in FEATURE_OPTIONS}
    if others := set(dataset) - allowed:
        raise FeatscapeError(
            f"config: datasets.{name}: {min(others)} does not go with {sources[0]}"
        )


def _check_test_file(name: str, dataset: Config, studies: Config) -> None:
    """Refuse a dataset's test file if it is the table itself, or if it would test nothing."""
    if "test" not in dataset:
        return
    if dataset["test"] == dataset["path"]:
        raise FeatscapeError(f"config: datasets.{name}: test is the table itself; name other rows")
    scoring = [study for study in studies.values() if name in study["datasets"]]
    if scoring and not any(recommends(study, dataset) for study in scoring):
        raise FeatscapeError(
            f"config: datasets.{name}: test is for a recommendation, and no study makes one"
        )


def _complete_studies(given: Config, own_datasets: Config) -> Config:
    """Complete each study, and turn one that has `seeds` into a study for each seed."""
    studies: Config = {}
    for name, study in given.items():
        study = _complete_study(name, study, own_datasets)
        if seeds := study.pop("seeds", None):
            variants = {f"{name}-seed{seed}": study | {"seed": seed} for seed in seeds}
        else:
            variants = {name: study}
        for variant in variants:
            _refuse_if_taken(variant, "study", [*studies, *RESERVED])
        studies |= variants
    return studies


def _complete_study(name: str, given: Config, own_datasets: Config) -> Config:
    """Fill in a study's defaults, and refuse keys that do not go together."""
    try:
        check_options(STUDY_KEYS, given)  # a schema lets NaN through, and 2.0 for an integer
    except FeatscapeError as error:
        raise FeatscapeError(f"config: studies.{name}: {error}") from None
    for one, other in [("seed", "seeds"), ("test_size", "folds")]:
        if one in given and other in given:
            raise FeatscapeError(f"config: studies.{name} has both {one} and {other}; keep one")
    study = _with_defaults(given, config_schema()["$defs"]["study"])
    study["params"] = {key: _number(value) for key, value in study["params"].items()}
    if "costs" in study:
        study["costs"] = {str(feature): _number(cost) for feature, cost in study["costs"].items()}
    if "costs" in study or ("max_size" in study and not study.get("control")):
        study.setdefault("recommend", True)
    if "costs" in study and not study["recommend"]:
        raise FeatscapeError(f"config: studies.{name}: costs need recommend: true")
    if {"budget", "max_size"} <= set(study) and not study.get("recommend"):
        raise FeatscapeError(
            f"config: studies.{name}: with a budget, max_size only limits the recommendation, so "
            "it needs recommend: true"
        )
    if not study.setdefault("datasets", list(own_datasets)):
        raise FeatscapeError(f"config: studies.{name} lists no datasets")
    for place, dataset in enumerate(study["datasets"]):
        if dataset not in own_datasets and dataset not in BUNDLED:
            hint = _hint(dataset, [*own_datasets, *BUNDLED])
            raise FeatscapeError(f"config: unknown dataset {dataset!r} in studies.{name}{hint}")
        _refuse_if_taken(dataset, "dataset", study["datasets"][:place])
    if "search_epsilons" in study:
        if "budget" not in study:
            raise FeatscapeError(f"config: studies.{name}: search_epsilons needs a budget")
        study["search_epsilons"] = _exact_epsilons(
            study["search_epsilons"], f"studies.{name}.search_epsilons"
        )
    if study["noise"] and {"budget", "folds"} & set(study):
        raise FeatscapeError(f"config: studies.{name}: noise goes with neither budget nor folds")
    if study["noise"] and not study.setdefault("keep_repeats", True):
        raise FeatscapeError(f"config: studies.{name}: noise needs keep_repeats: true")
    return _with_model(name, study, own_datasets)


def recommends(study: Config, source: Config) -> bool:
    """Tell whether a study recommends a subset of a dataset. By default it does for a file."""
    return study.get("recommend", "path" in source and not study["control"])


def _with_model(name: str, study: Config, own_datasets: Config) -> Config:
    """Fill in a study's model and repeats, unless they follow from each dataset's table."""
    sources = {dataset: own_datasets.get(dataset, {}) for dataset in study["datasets"]}
    unadvised = [dataset for dataset, source in sources.items() if not recommends(study, source)]
    if is_auto(study.get("model")):
        if unadvised:
            raise FeatscapeError(
                f"config: studies.{name}: the model auto is chosen by a recommendation, and "
                f"{unadvised[0]} gets none. Name a model, or set recommend: true (--recommend)"
            )
        if not chooses_model(study):
            raise FeatscapeError(
                f"config: studies.{name}: params, split: per-subset and noise are for one model, "
                "so name it in place of auto"
            )
    if chooses_model(study) and len(unadvised) < len(sources):
        return study
    return with_one_model(study)


def _number(value: Any) -> Any:
    """Turn text such as 1e-3 into a number, which YAML does not do unless it has a point."""
    is_number = isinstance(value, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", value)
    return float(value) if is_number else value


def _has_poster_cases(config: Config) -> bool:
    """Tell whether a config scores in full every case and epsilon that the posters show."""
    for case in POSTER_CASES:
        study_name, dataset = case.split("/")
        study = config["studies"].get(study_name, {})
        if dataset not in study.get("datasets", ()) or {"budget", "max_size"} & set(study):
            return False
    return set(POSTER_EPSILONS) <= set(config["epsilons"])
