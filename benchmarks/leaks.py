"""How often the leak checks miss a leak or stop an honest table, and what they cost."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_selection import f_classif
from sklearn.model_selection import GroupShuffleSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import featscape as fs
from benchmarks import leak_tables
from benchmarks.leak_tables import Plant, Table
from benchmarks.timing import format_duration, print_header, print_row
from featscape.leaks.copies import find_copies
from featscape.leaks.giveaways import find_giveaways
from featscape.leaks.subjects import Subjects, find_subjects
from featscape.scoring.problem import Problem

# Copies are missed if less than this share is found, and the others hide more than this error.
_FOUND, _HARMLESS = 0.9, 0.02
_SEARCHED_COLUMNS, _SEARCHED_ROWS = 4, 1000


def leaks() -> None:
    """Print the results on both halves of the tables, and the time that the checks take."""
    for half in leak_tables.HALVES:
        print(f"\n### The {half} half\n")
        measure(leak_tables.ordinary_tables(half), leak_tables.subject_tables(half))
    print("\n### Time\n")
    _time()


def measure(ordinary: dict[str, Table], with_subjects: dict[str, Table]) -> None:
    """Print a row for each kind of table, with the tables on which the check is wrong."""
    print_header("tables", "wrong if", "tables", "wrong", "which")
    _count("as they are", "stopped", ordinary, _why_stopped)
    _count("as they are", "copies found", ordinary, _copies_found)
    _count("as they are", "a column named", ordinary, _columns_named)
    _count("as they are", "a blind spot", ordinary, _blind_spots)
    honest = {name: table for name, table in ordinary.items() if not _subjects(table)}
    for kind, plant in leak_tables.HONEST_CATEGORIES.items():
        _count(f"an honest category of {kind}", "stopped", _planted(honest, plant), _why_stopped)
    long = {name: t for name, t in honest.items() if len(t.y) >= leak_tables.LOOKALIKE_ROWS}
    for kind, plant in leak_tables.LOOKALIKES.items():
        _count(kind, "stopped", _planted(long, plant), _why_stopped)
    for kind, plant in leak_tables.COPIES.items():
        _count(kind, "missed", _planted(ordinary, plant), _copies_missed)
    for kind, (plant, fewest_rows) in leak_tables.SUBJECTS.items():
        large = {name: table for name, table in ordinary.items() if len(table.y) >= fewest_rows}
        _count(f"subjects: {kind}", "missed", _planted(large, plant), _subjects_missed)
    _count("real subjects", "missed", with_subjects, lambda table: None if _subjects(table) else "")
    for kind, plant in leak_tables.GIVEAWAYS.items():
        _count(kind, "missed", _planted(ordinary, plant), _giveaway_missed)


def _planted(tables: dict[str, Table], plant: Plant) -> dict[str, Table]:
    return {
        name: plant(table, np.random.default_rng(list(name.encode())))
        for name, table in tables.items()
    }


def _count(
    kind: str, fault: str, tables: dict[str, Table], judge: Callable[[Table], str | None]
) -> None:
    """Print one row. `judge` gives None where the check is right, and else any details."""
    verdicts = {name: judge(table) for name, table in tables.items()}
    wrong = [f"{name} {detail}".strip() for name, detail in verdicts.items() if detail is not None]
    print_row(kind, fault, len(tables), len(wrong), "; ".join(wrong))


def _grouped(table: Table) -> Problem:
    problem = table.problem()
    return replace(problem, row_groups=find_copies(problem))


def _subjects(table: Table) -> list[Subjects]:
    return find_subjects(_grouped(table))


def _why_stopped(table: Table) -> str | None:
    for found in _subjects(table):
        return f"({', '.join(found.columns)}: {found.mixed_error:.0%} to {found.apart_error:.0%})"
    return None


def _subjects_missed(table: Table) -> str | None:
    named = [column for found in _subjects(table) for column in found.columns]
    return None if any(column.startswith("planted") for column in named) else ""


def _columns_named(table: Table) -> str | None:
    named = [giveaway.column for giveaway in find_giveaways(_grouped(table))]
    return f"({', '.join(named)})" if named else None


def _blind_spots(table: Table) -> str | None:
    """Name the blind spots of a recommendation from some rows and the best few columns."""
    problem = table.problem()
    scores = np.nan_to_num(f_classif(np.nan_to_num(problem.X), problem.y)[0])
    columns = np.argsort(-scores, kind="stable")[:_SEARCHED_COLUMNS]
    # Rows are thinned, and not cut off, since the table may be sorted by class.
    rows = np.arange(0, len(table.y), len(table.y) // _SEARCHED_ROWS + 1)
    X = table.X.iloc[rows, columns]
    X = X.astype(dict.fromkeys(X.columns[problem.categorical[columns]], "category"))
    choice = fs.recommend(X, table.y[rows], model="tree", keep=list(X.columns))
    spots = [f"{spot.apart} of {spot.column or 'rows'}" for spot in choice.blind_spots]
    return f"({', '.join(spots)})" if spots else None


def _giveaway_missed(table: Table) -> str | None:
    return None if "planted" in (_columns_named(table) or "") else ""


def _copies_found(table: Table) -> str | None:
    """Say how many copies are found, and how many points they add to a full tree's error."""
    originals = find_copies(table.problem())
    if originals is None:
        return None
    problem = table.problem()
    added = _tree_error(problem, originals) - _tree_error(problem, np.arange(len(originals)))
    return f"({len(originals) - len(np.unique(originals)):,} rows, {100 * added:+.1f})"


def _copies_missed(table: Table) -> str | None:
    """Say by how many points the copies that were missed lower a full tree's error."""
    problem = _grouped(table)
    found = np.arange(len(table.y)) if problem.row_groups is None else problem.row_groups
    if len(found) - len(np.unique(found)) >= _FOUND * table.X.index.duplicated().sum():
        return None
    hidden = _tree_error(problem, table.X.index.to_numpy()) - _tree_error(problem, found)
    return f"({100 * hidden:.1f})" if hidden > _HARMLESS else None


def _tree_error(problem: Problem, groups: NDArray) -> float:
    tree = DecisionTreeClassifier(random_state=0)
    folds = GroupShuffleSplit(30, test_size=0.3, random_state=0)
    return 1 - cross_val_score(tree, problem.X, problem.y, groups=groups, cv=folds).mean()


def _time() -> None:
    """Time the three checks on tables whose columns are half measurements and half counts."""
    print_header("rows", "columns", "CPU time")
    rng = np.random.default_rng(0)
    for rows, columns in [(100, 10), (1000, 20), (1000, 1000), (200_000, 20), (200_000, 1000)]:
        cells = rng.normal(size=(rows, columns))
        y = cells[:, 0] + cells[:, 1] + rng.normal(size=rows) > 0
        cells[:, ::2] = np.round(5 * cells[:, ::2])
        problem = Table(pd.DataFrame(cells, copy=False), y).problem()
        start = time.process_time()
        for check in (find_copies, find_subjects, find_giveaways):
            check(problem)
        print_row(f"{rows:,}", f"{columns:,}", format_duration(time.process_time() - start))
