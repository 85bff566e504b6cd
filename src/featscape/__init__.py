"""Score every feature subset of a classification dataset and see the landscape."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from featscape import plots as plots
    from featscape.data.bundled import load_dataset as load_dataset
    from featscape.data.dataset import Dataset as Dataset
    from featscape.data.reader import read_table as read_table
    from featscape.errors import FeatscapeError as FeatscapeError
    from featscape.evaluation import evaluate as evaluate
    from featscape.landscape import Landscape as Landscape
    from featscape.opening import open as open
    from featscape.sampling.api import sample as sample
    from featscape.selector import ExhaustiveSelector as ExhaustiveSelector

__version__ = "0.1.0"

# Imported on first use: a run starts hundreds of jobs, and most need few of the libraries.
_HOMES = {
    "Dataset": "data.dataset",
    "ExhaustiveSelector": "selector",
    "FeatscapeError": "errors",
    "Landscape": "landscape",
    "evaluate": "evaluation",
    "load_dataset": "data.bundled",
    "open": "opening",
    "read_table": "data.reader",
    "sample": "sampling.api",
}


def __getattr__(name: str) -> Any:
    if name == "plots":
        return import_module("featscape.plots")
    if name in _HOMES:
        return getattr(import_module(f"featscape.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'featscape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, "plots"])
