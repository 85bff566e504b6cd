"""How the agreement with the paper's Table 1 moves with the seed."""

import numpy as np

import featscape as fs
from benchmarks.timing import header, row
from featscape.paper.published import CLOSE, EPSILONS, NEAR, TRANSCRIBED

_SEEDS = range(5)
# A tree for each of its subsets takes minutes, and its counts hardly move, so it keeps seed 0.
_SLOW = "letter-r"


def _counts(name: str, control: bool) -> np.ndarray:
    """By seed and epsilon."""
    data, found = fs.load_dataset(name), []
    for seed in _SEEDS[:1] if name == _SLOW and not control else _SEEDS:
        land = fs.evaluate(
            data.X, data.y, split="per-subset", control=control, seed=seed, threads=2
        )
        found.append([land.counts(epsilon)["local_optima"] for epsilon in EPSILONS])
    return np.broadcast_to(found, (len(_SEEDS), len(EPSILONS)))


def reproduction() -> None:
    theirs = np.array([local for local, _ in TRANSCRIBED.values()])
    ours = {
        s: np.array([_counts(name, s == "control") for name in TRANSCRIBED])
        for s in ("paper", "control")
    }
    header("dataset", "transcribed", "`paper`", "`control`", "`control`, over the seeds")
    for place, name in enumerate(TRANSCRIBED):
        lists = (theirs[place], ours["paper"][place, 0], ours["control"][place, 0])
        ranges = (f"{each.min()}–{each.max()}" for each in ours["control"][place].T)
        row(name, *(", ".join(map(str, counts)) for counts in lists), ", ".join(ranges))
    print()
    header("of 40 counts", "within 25%", "within a factor of two", "median deviation")
    for study, counts in ours.items():
        ratios = counts.swapaxes(0, 1).reshape(len(_SEEDS), -1) / theirs.ravel()
        factors = np.maximum(ratios, 1 / ratios)
        found = [
            (factors <= NEAR).sum(1),
            (factors <= CLOSE).sum(1),
            np.median(factors, 1) * 100 - 100,
        ]
        cells = (
            f"{x[0]:.0f}{unit} ({x.min():.0f} to {x.max():.0f})"
            for x, unit in zip(found, ("", "", "%"), strict=True)
        )
        row(f"`{study}`", *cells)
