"""Decide what is scored: every subset, those up to a size, or a sample.

A *scope* says so before the scoring. A cube and a capped space are their own scopes. A `Sampling`
is the scope of a sample, whose `Listed` space is known only once the searches have run.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from featscape.core.epsilon import PAPER_EPSILONS, EpsilonLike, parse_epsilons
from featscape.core.limits import Fits, refuse_too_many_features
from featscape.core.spaces import Cube, UpToSize, space_of
from featscape.sampling.budget import divide_budget
from featscape.scoring.study_options import MAX_SIZE


@dataclass(frozen=True)
class Sampling:
    """A sampling scores at most `budget` subsets of n features, and searches at the `epsilons`."""

    n: int
    budget: int
    epsilons: Sequence[str]

    @property
    def max_size(self) -> int:
        """The number of features, since a sample may hold a subset of any size."""
        return self.n

    @property
    def size(self) -> int:
        """The most subsets that are scored."""
        return self.budget

    def as_header(self) -> dict[str, Any]:
        """Return what a store's header says of this sampling."""
        return {"sampling": {"budget": self.budget, "epsilons": list(self.epsilons)}}


Scope = Cube | UpToSize | Sampling


def choose_scope(
    n: int,
    max_size: int | None = None,
    budget: int | None = None,
    epsilons: Sequence[EpsilonLike] = PAPER_EPSILONS,
    what: str = "X",
    fits: Fits = lambda max_size: True,
) -> Scope:
    """Return what a user's options say to score, or refuse them if that is too much.

    Args:
        n: The number of features.
        max_size: The most features in a subset. A sample takes no notice of it.
        budget: The most subsets to score, if they are to be sampled.
        epsilons: The prices of a feature at which a sample searches.
        what: What a refusal calls the table.
        fits: Tells whether there is room for the subsets of up to a size, for a refusal's advice.
    """
    max_size = MAX_SIZE.check(max_size)
    if budget is None:
        refuse_too_many_features(n, what, max_size, fits)
        return space_of(n, max_size)
    searched = tuple(map(str, parse_epsilons(epsilons)))
    divide_budget(budget, n, len(searched))  # which refuses a budget that cannot be used
    return Sampling(n, int(budget), searched)


def scope_from(n: int, max_size: int | None, sampling: Mapping[str, Any] | None) -> Scope:
    """Return the scope that these two entries of a header, or of a case, describe."""
    if sampling:
        return Sampling(n, sampling["budget"], tuple(sampling["epsilons"]))
    return space_of(n, max_size)


def scope_of(header: Mapping[str, Any]) -> Scope:
    """Return the scope of the store, landscape or sample that has this header."""
    return scope_from(len(header["feature_names"]), header.get("max_size"), header.get("sampling"))
