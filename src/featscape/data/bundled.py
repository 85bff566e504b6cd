"""Load the datasets that ship with the package."""

import pandas as pd

from featscape.core.errors import FeatscapeError
from featscape.data.catalog import BUNDLED
from featscape.data.dataset import Dataset
from featscape.data.kinds import Coded, code_labels


def load_dataset(name: str) -> Dataset:
    """Load a bundled dataset, with no need of a network.

    Args:
        name: The dataset's name, such as "glass", one of the paper's ten. "concrete" is a
            regression.

    Returns:
        Its complete rows, without any ID column.

    Raises:
        FeatscapeError: If there is no such dataset. The message lists the names.
    """
    if name not in BUNDLED:
        raise FeatscapeError(
            f"Unknown dataset {name!r}. The bundled ones are {', '.join(BUNDLED)}."
        )
    table = pd.read_csv(BUNDLED[name].path, na_filter=False)
    target = table.pop(table.columns[-1])
    columns = {}
    for feature, cells in table.items():
        is_numeric = cells.dtype.kind in "if"
        columns[str(feature)] = Coded(cells.to_numpy(float)) if is_numeric else code_labels(cells)
    y = target.to_numpy(dtype=None if pd.api.types.is_numeric_dtype(target) else str)
    task = "classification" if BUNDLED[name].classes else "regression"
    # A recommendation then does not stop at the subjects, but gives the error for new ones too.
    kept = list(columns) if BUNDLED[name].has_subjects else []
    return Dataset.from_columns(columns, y=y, task=task, kept=kept, name=name, target=target.name)
