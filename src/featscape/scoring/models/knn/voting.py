"""Find the nearest rows and count their votes, for a wide vector of subsets side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from featscape.core import lanes
from featscape.core.compiling import inline
from featscape.core.lanes import WIDE

# Squared distances are float32, and tie if they are this close.
TIE = 1e-6


@inline
def kth_smallest(source: NDArray, count: int, k: int, spare: NDArray) -> Any:
    """In each lane of `count` wide vectors. A pass keeps five in registers, and the rest go on."""
    none = lanes.filled(lanes.load_wide(source, 0), np.inf)
    while True:
        a = b = c = d = e = none
        for at in range(0, count * WIDE, WIDE):
            x = lanes.load_wide(source, at)
            a, x = lanes.minimum(a, x), lanes.maximum(a, x)
            b, x = lanes.minimum(b, x), lanes.maximum(b, x)
            c, x = lanes.minimum(c, x), lanes.maximum(c, x)
            d, x = lanes.minimum(d, x), lanes.maximum(d, x)
            if k > 5:
                lanes.store(spare, at, lanes.maximum(e, x))
            e = lanes.minimum(e, x)
        if k <= 5:
            return a if k == 1 else b if k == 2 else c if k == 3 else d if k == 4 else e
        source, k = spare, k - 5


@inline
def at_least_kth(numbers: NDArray, count: int, k: int, spare: NDArray) -> float:
    """One of the numbers, with k or more no larger than it, and seldom many more."""
    lanes.store(numbers, count, lanes.filled(lanes.load_wide(numbers, 0), np.inf))
    each = -(-2 * k // WIDE)
    found = kth_smallest(numbers, -(-count // WIDE), each, spare)
    lanes.store(spare, 0, found)
    covered = lanes.filled(lanes.numbered(found), 0)
    for lane in range(WIDE):
        covered += lanes.converted(found >= spare[lane], np.int32)
    return lanes.least(lanes.where(covered * each >= k, found, np.inf))


@inline
def vote(
    distances: NDArray,
    labels: NDArray,
    voters: NDArray,
    k: int,
    sizes: NDArray,
    spare: NDArray,
    tallies: NDArray,
) -> Any:
    """Each lane's class. Rows as far as the k-th share the votes that nearer ones leave.

    A class's votes are divided by its entry in `sizes`.
    """
    kth = kth_smallest(distances, len(voters), k, spare)
    near, far = kth * (1 - TIE), kth * (1 + TIE)
    all_nearer = all_within = nearer = within = zero = lanes.filled(lanes.numbered(kth), 0)
    runs = 0
    for place in range(len(voters)):
        x, label = lanes.load_wide(distances, place * WIDE), labels[voters[place]]
        nearer += lanes.converted(x < near, np.int32)
        within += lanes.converted(x <= far, np.int32)
        if place + 1 == len(voters) or labels[voters[place + 1]] != label:
            lanes.store(tallies, 3 * runs * WIDE, nearer)
            lanes.store(tallies, (3 * runs + 1) * WIDE, within - nearer)
            tallies[np.uint64((3 * runs + 2) * WIDE)] = label
            all_nearer, all_within = all_nearer + nearer, all_within + within
            nearer, within, runs = zero, zero, runs + 1
    tied = lanes.converted(all_within - all_nearer, np.float32)
    left = lanes.converted(lanes.filled(zero, k) - all_nearer, np.float32)
    best, guesses = lanes.filled(kth, -1), zero
    for run in range(runs):
        whole = lanes.converted(lanes.load_wide(tallies, 3 * run * WIDE), np.float32)
        shared = lanes.converted(lanes.load_wide(tallies, (3 * run + 1) * WIDE), np.float32)
        label = tallies[np.uint64((3 * run + 2) * WIDE)]
        votes = (whole * tied + shared * left) / sizes[label]
        guesses, best = lanes.where(votes > best, label, guesses), lanes.maximum(votes, best)
    return guesses
