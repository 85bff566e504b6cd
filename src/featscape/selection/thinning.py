"""Thin a tall table, for the steps that more rows would make slower and no better."""

from dataclasses import replace

import numpy as np

from featscape.scoring.problem import Problem
from featscape.scoring.timeline import Timeline


def thin_rows(problem: Problem, rows: int, rows_of_class: int) -> Problem:
    """Keep every so many rows of each class, which leaves from `rows` to twice as many.

    A class keeps at least `rows_of_class`, or all that it has. The problem must have no held-out
    rows, and any given splits are not renumbered.
    """
    n_rows = len(problem.y)
    if n_rows <= rows:
        return problem
    left_out = np.ones(n_rows, bool)
    in_order = np.arange(n_rows) if problem.times is None else Timeline(problem).rows
    classes = problem.class_of_rows[in_order]
    by_class = in_order[classes.argsort(kind="stable")]
    for members in np.split(by_class, np.bincount(classes).cumsum()[:-1]):
        step = max(1, min(n_rows // rows, len(members) // rows_of_class))
        left_out[members[::step]] = False
    if problem.times is not None:
        left_out[in_order[[0, -1]]] = False  # so that two times are left to split
    return replace(problem, held_out=left_out).without_held_out()


def thin_keeping_rare_classes(problem: Problem, rows: int) -> Problem:
    """Thin a table to about `rows`, but leave each class a quarter of an even share of them."""
    return thin_rows(problem, rows, max(1, rows // (4 * problem.size.classes)))
