"""Set our counts of local optima beside those of the paper, and those of a second study."""

import numpy as np

import featscape as fs
from benchmarks.timing import print_header, print_row
from featscape.paper.published import CLOSE, EPSILONS, NEAR, TRANSCRIBED

_SEEDS = range(5)
# A tree for each of its subsets takes minutes, and its counts hardly move, so it keeps seed 0.
_SLOW_DATASET = "letter-r"

# Liefooghe, Tanabe and Verel (PPSN 2024) count local optima by 5-fold accuracy. These counts were
# read by machine off a figure in their poster, so the large ones are approximate.
_SECOND_STUDY_MODELS = ("tree", "naive-bayes", "knn", "logistic", "random-forest")
_SECOND_STUDY = {
    "breast-w": (19, 8, 10, 2, 8),
    "credit-a": (79, 7, 375, 94, 140),
    "zoo": (85, 1, 260, 9, 49),
    "letter-r": (2, 1, 2, 118, 1),
}
# These would take minutes or hours.
_TOO_SLOW = {
    ("credit-a", "random-forest"),
    ("letter-r", "knn"),
    ("letter-r", "logistic"),
    ("letter-r", "random-forest"),
}


def _count_optima(name: str, control: bool) -> np.ndarray:
    """Return a dataset's numbers of local optima, by seed and epsilon."""
    data = fs.load_dataset(name)
    seeds = _SEEDS[:1] if name == _SLOW_DATASET and not control else _SEEDS
    counts = []
    for seed in seeds:
        land = fs.evaluate(
            data.X, data.y, split="per-subset", control=control, seed=seed, threads=2
        )
        counts.append([land.counts(epsilon)["local_optima"] for epsilon in EPSILONS])
    return np.broadcast_to(counts, (len(_SEEDS), len(EPSILONS)))


def reproduction() -> None:
    """Print our counts of local optima beside the paper's, and how closely they agree."""
    published = np.array([local for local, _ in TRANSCRIBED.values()])
    # These are indexed by dataset, seed and epsilon.
    paper = np.array([_count_optima(name, control=False) for name in TRANSCRIBED])
    control = np.array([_count_optima(name, control=True) for name in TRANSCRIBED])

    print_header("dataset", "transcribed", "`paper`", "`control`", "`control`, over the seeds")
    for dataset, name in enumerate(TRANSCRIBED):
        ranges = [f"{by_seed.min()}–{by_seed.max()}" for by_seed in control[dataset].T]
        cells = (published[dataset], paper[dataset, 0], control[dataset, 0], ranges)
        print_row(name, *(", ".join(map(str, values)) for values in cells))
    print()
    print_header("of 40 counts", "within 25%", "within a factor of two", "median deviation")
    for study, counts in [("paper", paper), ("control", control)]:
        ratios = counts.swapaxes(0, 1).reshape(len(_SEEDS), -1) / published.ravel()
        factors = np.maximum(ratios, 1 / ratios)
        print_row(
            f"`{study}`",
            _first_and_range((factors <= NEAR).sum(axis=1)),
            _first_and_range((factors <= CLOSE).sum(axis=1)),
            _first_and_range(np.median(factors, axis=1) * 100 - 100, unit="%"),
        )


def second_study() -> None:
    """Print our counts of local optima on five shared folds beside a second group's."""
    print_header("dataset", "model", "theirs", "ours", "strict", "plateaus", "ours / theirs")
    for name, their_counts in _SECOND_STUDY.items():
        data = fs.load_dataset(name)
        for model, theirs in zip(_SECOND_STUDY_MODELS, their_counts, strict=True):
            if (name, model) in _TOO_SLOW:
                print_row(name, f"`{model}`", theirs, "not run", "", "", "")
                continue
            counts = fs.evaluate(data.X, data.y, model=model, folds=5, threads=2).counts()
            ours = [f"{counts[kind]:,}" for kind in ("local_optima", "strict_optima", "plateaus")]
            print_row(name, f"`{model}`", theirs, *ours, f"{counts['local_optima'] / theirs:.2f}")
    print()
    print_header("the tree on", "local optima, over the seeds", "plateaus")
    for name in _SECOND_STUDY:
        if name != _SLOW_DATASET:
            data = fs.load_dataset(name)
            by_seed = [fs.evaluate(data.X, data.y, folds=5, seed=seed).counts() for seed in _SEEDS]
            optima = np.array([counts["local_optima"] for counts in by_seed])
            plateaus = np.array([counts["plateaus"] for counts in by_seed])
            print_row(name, _first_and_range(optima), _first_and_range(plateaus))


def _first_and_range(by_seed: np.ndarray, unit: str = "") -> str:
    """Write the value at the first seed, and the range over all the seeds."""
    return f"{by_seed[0]:.0f}{unit} ({by_seed.min():.0f} to {by_seed.max():.0f})"
