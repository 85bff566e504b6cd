"""Count optima as more and more repeats are pooled."""

import json

import pandas as pd

import featscape
from featscape.analysis.noise import COLUMNS
from featscape.csvtext import write_csv
from featscape.jobs import epsilons_of, folder_of
from featscape.layout import RunFolder
from featscape.report.insights import save_noise


def pool(run: RunFolder, name: str) -> None:
    """The first k repeats of a landscape are the landscape with k repeats."""
    folder, rows = folder_of(run, name), []
    land = featscape.open(folder.store)
    settings, most = land.info["settings"], len(land.errors)
    for repeats in sorted({most, *(2**power for power in range(most.bit_length()))}):
        part = featscape.Landscape(
            land.errors[:repeats], land.test_sizes[:repeats], with_empty=land.with_empty
        )
        study = (folder.path.name, land.n, settings["split"], repeats, settings["seed"])
        rows += [(*study, e, len(part.terrain(e).optima)) for e in epsilons_of(run)]
    write_csv(folder.noise, COLUMNS, rows)


def noise(run: RunFolder) -> None:
    cases = json.loads(run.manifest.read_text(encoding="utf-8"))["cases"]
    paths = [run.case(case["study"], case["dataset"]).noise for case in cases if case["noise"]]
    counts = [pd.read_csv(path, converters={"dataset": str, "epsilon": str}) for path in paths]
    save_noise(pd.concat(counts), run.figures)
