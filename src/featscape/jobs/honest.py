"""Test the chosen subsets on the rows that played no part in choosing them."""

from fractions import Fraction

from featscape.analysis.survey import Survey
from featscape.csvtext import write_csv
from featscape.jobs import epsilons_of, folder_of
from featscape.layout import CaseFolder, RunFolder
from featscape.scoring.holdout import HeldOut, score_held_out
from featscape.store import files
from featscape.subsets import bitstring, features_of


def honest(run: RunFolder, name: str) -> None:
    folder = folder_of(run, name)
    with files.reading(folder.store) as file:
        problem, sampled = files.read_problem(file), "sampling" in files.read_header(file)
    chosen = _chosen(folder, epsilons_of(run), sampled)
    # Two yardsticks, which nobody chose.
    chosen += [("all features", "", 2**problem.n - 1, ""), ("no features", "", 0, "")]
    write_csv(
        folder.honest,
        ["choice", "epsilon", "bits", "features", "size", "search_error", *HeldOut._fields],
        [
            (
                choice,
                epsilon,
                bitstring(subset, problem.n),
                ", ".join(features_of(subset, problem.feature_names)),
                subset.bit_count(),
                search_error,
                *score_held_out(problem, subset),
            )
            for choice, epsilon, subset, search_error in chosen
        ],
    )


def _chosen(folder: CaseFolder, epsilons: list[Fraction], sampled: bool) -> list[tuple]:
    if sampled:
        from featscape.opening import open

        sample = open(folder.store)
        tables = [sample.best(epsilon, 1) for epsilon in epsilons]
    else:
        tables = [Survey.load(folder.survey(epsilon)).best for epsilon in epsilons]
    return [
        (
            "best found" if sampled else "best",
            str(epsilon),
            int(best["subset"][0]),
            best["error"][0],
        )
        for epsilon, best in zip(epsilons, tables, strict=True)
    ]
