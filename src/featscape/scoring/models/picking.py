"""Let lone subsets on one split share a design, which holds all of the table's columns.

A kernel lays out the subcubes of `laid_out`. Those are either its own, or else the one subcube of
the whole table. Either way, each subset then *picks* its prepared columns from the design.
"""

import numpy as np
from numpy.typing import NDArray

from featscape.core.compiling import inline
from featscape.scoring.models.cubes import Cubes
from featscape.scoring.models.design import Design, Shape


@inline
def pick_columns(
    design: Design, whole: Shape, cubes: Cubes, cube: int, picks: NDArray[np.int64]
) -> Shape:
    """List a subcube's prepared columns in `picks`, and return the shape with their number."""
    n_picks = term = 0
    for column in cubes.columns[cube, : cubes.n_columns[cube]]:
        feature = design.feature_of[column]
        while term < whole.n_terms and design.term_features[term] <= feature:
            if design.term_features[term] == feature:
                for prepared in range(design.term_starts[term], design.term_starts[term + 1]):
                    picks[n_picks] = prepared
                    n_picks += 1
            term += 1
    return Shape(whole.n_train, whole.n_places, whole.n_classes, whole.n_terms, n_picks)
