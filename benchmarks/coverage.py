"""How often a sample's 95% interval holds the exact number of local optima."""

import numpy as np

import featscape as fs
from benchmarks.timing import header, row

_SEEDS, _BUDGET = 400, 8000
_EPSILONS = ("0", "1/32")


def coverage() -> None:
    header("table", "split", *(f"covered at {epsilon}" for epsilon in _EPSILONS))
    for name, split in [("wine", "per-subset"), ("zoo", "per-subset"), ("heart-c", "shared")]:
        data, covered = fs.load_dataset(name), []
        for seed in range(_SEEDS):
            land = fs.evaluate(data.X, data.y, split=split, seed=seed)
            sample = fs.sample(data.X, data.y, budget=_BUDGET, split=split, seed=seed)
            pairs = [(sample.estimate(e), land.counts(e)["local_optima"]) for e in _EPSILONS]
            covered.append([guess.low <= exact <= guess.high for guess, exact in pairs])
        row(name, f"`{split}`", *(f"{count} of {_SEEDS}" for count in np.sum(covered, axis=0)))
