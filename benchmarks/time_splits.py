"""Count how often a recommendation's interval holds its error on the rows that come later."""

import numpy as np
import pandas as pd

import featscape as fs
from benchmarks.time_series import TEST_SERIES, TRIAL_SERIES, Maker
from benchmarks.timing import print_header, print_row

_DRAWS = 20


def time_splits() -> None:
    """Print, for each series, what a tree is quoted with `time` and without, and what follows."""
    for title, series in [("test series", TEST_SERIES), ("trial series", TRIAL_SERIES)]:
        print_header(
            title,
            "covered",
            "quoted",
            "later",
            "width",
            "none",
            "covered without",
            "quoted",
            "later",
        )
        for name, make in series.items():
            timed, untimed = _measure(make, with_time=True), _measure(make, with_time=False)
            print_row(
                name,
                timed["is_covered"].sum(),
                *(f"{timed[column].mean():.1%}" for column in ("quoted", "later", "width")),
                timed["is_empty"].sum(),
                untimed["is_covered"].sum(),
                *(f"{untimed[column].mean():.1%}" for column in ("quoted", "later")),
            )
        print()


def _measure(make: Maker, with_time: bool) -> pd.DataFrame:
    """Recommend from the first half of each draw, and test the choice on the second half."""
    results = []
    for draw in range(_DRAWS):
        table = make(draw)
        X, y, time = table.drop(columns=["time", "class"]), table["class"], table["time"]
        is_past = (time < time.iloc[len(table) // 2]).to_numpy()
        # With every column kept, no check stops the draws that have no time.
        options = {"keep": list(X.columns), "seed": draw, "model": "tree"}
        past_time = time[is_past] if with_time else None
        choice = fs.recommend(X[is_past], y[is_past], time=past_time, **options)
        split = [(np.flatnonzero(is_past), np.flatnonzero(~is_past))]
        later = fs.evaluate(X, y, split=split, params=choice.params, **options).error(choice.subset)
        results.append(
            {
                "is_covered": choice.low <= later <= choice.high,
                "quoted": choice.error,
                "later": later,
                "width": choice.high - choice.low,
                "is_empty": not choice.features,
            }
        )
    return pd.DataFrame(results)
