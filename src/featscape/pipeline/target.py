"""Turn a command's TARGET and options into a config."""

import hashlib
import os
import re
import unicodedata
from pathlib import Path
from typing import Any

from featscape.core.errors import FeatscapeError
from featscape.pipeline.config import Config, read_config, read_yaml
from featscape.pipeline.home import SHIPPED_CONFIGS

Options = dict[str, Any]


def config_for(target: str, reading: Options, study: Options) -> tuple[Config, Path]:
    """The config, and the folder that its paths are relative to.

    `reading` and `study` hold the options that were given, under their names in a config.
    """
    path = SHIPPED_CONFIGS.get(target, Path(target).expanduser())
    if not path.is_file():
        raise FeatscapeError(
            f"there is no file {target}; TARGET is a config, a data file, or one of "
            f"{', '.join(SHIPPED_CONFIGS)}"
        )
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        for name in reading | study:
            key = name.removesuffix("_in")
            raise FeatscapeError(
                f"{_flag(name)} goes with a data file; for a config, set `{key}` in it"
            )
        return read_config(path), path.resolve().parent
    if "params" in study:
        study = study | {"params": dict(map(_parameter, study["params"]))}
    if "costs" in study:
        costs = (_pair("--cost", "FEATURE=COST, as in scan=250", text) for text in study["costs"])
        study = study | {"costs": {name: read_yaml(cost, f"--cost {cost}") for name, cost in costs}}
    if "missing_in" in reading:
        reading = dict(reading)
        markers = {"*": reading["missing"]} if "missing" in reading else {}
        for text in reading.pop("missing_in"):
            column, marker = _pair("--missing-in", "COLUMN=TEXT, as in girth=0", text)
            markers.setdefault(column, []).append(marker)
        reading["missing"] = markers
    if "target" in reading:
        source = {"path": str(path.resolve()), **reading}
    elif _is_accuracy_table(path):
        for name in reading | study:
            raise FeatscapeError(f"{path.name} is scored already, so {_flag(name)} does not apply")
        source = {"table": str(path.resolve())}
    else:
        raise FeatscapeError(f"say which column of {path.name} holds the class: --target COLUMN")
    return {"datasets": {_plain_name(path.stem): source}, "studies": {"main": study}}, Path()


def _flag(name: str) -> str:
    return {"params": "--param", "costs": "--cost"}.get(name, f"--{name.replace('_', '-')}")


def _pair(flag: str, form: str, text: str) -> tuple[str, str]:
    """A column's name is likelier to hold an equals sign than a value is."""
    key, _, value = text.partition("=") if flag == "--param" else text.rpartition("=")
    if not key or "=" not in text:
        raise FeatscapeError(f"{flag} takes {form}, not {text!r}")
    return key, value


def _parameter(text: str) -> tuple[str, Any]:
    """The value is as in a config, so `{0: 1, 1: 9}` is a mapping and `5` a number."""
    key, value = _pair("--param", "KEY=VALUE, as in max_depth=5", text)
    return key.strip(), None if value == "None" else read_yaml(value, f"--param {text}")


def _is_accuracy_table(path: Path) -> bool:
    if path.suffix.lower() in (".h5", ".hdf5"):
        return True
    if path.suffix.lower() == ".parquet":
        from pyarrow import ArrowInvalid, parquet

        try:
            return "mean_accuracy" in parquet.read_schema(path).names
        except ArrowInvalid as error:
            raise FeatscapeError(f"{path} is not a Parquet file: {error}") from None
    with path.open("rb") as file:
        return b"mean_accuracy" in file.read(4096).lower()


def _plain_name(stem: str) -> str:
    letters = unicodedata.normalize("NFKD", stem).encode("ascii", "ignore").decode()
    name = re.sub(r"[^A-Za-z0-9._-]+", "-", letters).strip("-._")[:70]
    if name and sum(map(str.isalnum, name)) == sum(map(str.isalnum, stem)):
        return name
    # Letters were lost, and two files must not share a folder.
    return f"{name or 'data'}-{hashlib.sha256(os.fsencode(stem)).hexdigest()[:6]}"
