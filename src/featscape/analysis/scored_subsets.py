"""One protocol says what a whole landscape and a sample of one both offer."""

from typing import TYPE_CHECKING, Any, Protocol, overload

from featscape.core.epsilon import EpsilonLike

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from featscape.analysis.survey import Survey
    from featscape.core.lookup import SubsetsLike


class ScoredSubsets(Protocol):
    """Scored subsets know their errors: all of them in a `Landscape`, or some in a `Sample`.

    Attributes:
        n: The number of features.
        feature_names: Their names, from the most significant bit down.
        info: The header of its store, which says how the errors came about.
    """

    n: int
    feature_names: list[str]
    info: dict[str, Any]

    @property
    def denominator(self) -> int:
        """Return the number that a subset's pooled count is divided by to give its error."""

    @overload
    def error(self, subset: int | str) -> float: ...
    @overload
    def error(self, subset: "SubsetsLike") -> "float | NDArray": ...
    def error(self, subset: "SubsetsLike") -> "float | NDArray":
        """Look up the error of one subset, or the errors of several."""

    def best_subset(self, epsilon: EpsilonLike = 0) -> int:
        """Find the index of the scored subset with the lowest energy."""

    def optima(self, epsilon: EpsilonLike = 0) -> "pd.DataFrame":
        """List the known local optima, best first."""

    def survey(self, epsilon: EpsilonLike = 0, *, neighbourhood: str = "flip") -> "Survey":
        """Summarise the optima at one epsilon for the figures."""
