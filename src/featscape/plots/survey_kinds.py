"""Say which figures a survey has, and in what words, by the kind of space that it is of."""

from typing import NamedTuple

from featscape.analysis.survey import Survey
from featscape.core.errors import FeatscapeError
from featscape.plots.style import epsilon_label


class SurveyKind(NamedTuple):
    """A survey's kind holds all in which the figures of whole, capped and sampled spaces differ.

    Attributes:
        best: What a subset of the lowest energy is called.
        several_best: What several of them are called.
        prefix: What the subtitle of a plot of its optima starts with.
        optima: How optima are counted, with a place for the count and its noun.
        basin: The wordings, longest first, of what the size of a node's basin counts.
        only_edges: The kind of edge of its only network, if it has no choice of them.
        refusals: For each thing that it lacks, why a figure that needs that cannot be drawn.
    """

    best: str = "global optimum"
    several_best: str = "global optima"
    prefix: str = ""
    optima: str = "{}"
    basin: tuple[str, ...] = ("Subsets in the basin", "Basin")
    only_edges: str | None = None
    refusals: tuple[tuple[str, str], ...] = ()


_NEEDS_EVERY_SUBSET = "this figure needs every subset; a sample has hexbin, scatter and lon"
_WHOLE = SurveyKind()
_SAMPLED = SurveyKind(
    best="best found",
    several_best="best found",
    prefix="Sampled: ",
    optima="{} found",
    basin=("Climbs that ended there", "Climbs"),
    only_edges="sampled",
    refusals=(("map", _NEEDS_EVERY_SUBSET), ("counts", _NEEDS_EVERY_SUBSET)),
)
_NO_MAP = (
    "a hinged map needs every subset, and this landscape has a max_size; in its place, draw "
    "plots.best_subsets or plots.pairs, and for the network, plots.lon"
)


def kind_of(survey: Survey) -> SurveyKind:
    """Return the kind of a survey. The best of a capped space is global only if it is certified."""
    if survey.sampled:
        return _SAMPLED
    if not survey.is_capped:
        return _WHOLE
    capped = SurveyKind(optima=f"{{}} up to size {survey.max_size}", refusals=(("map", _NO_MAP),))
    if survey.is_certified:
        return capped
    return capped._replace(best="best scored", several_best="best scored")


def require(survey: Survey, need: str) -> Survey:
    """Return the survey if it has what a figure needs: a `"map"`, or exact `"counts"`."""
    if refusal := dict(kind_of(survey).refusals).get(need):
        raise FeatscapeError(refusal)
    return survey


def with_moves(label: str, neighbourhood: str) -> str:
    """Add to a label that there are swaps. Flips alone are the default, and go unsaid."""
    if neighbourhood == "flip":
        return label
    return f"{label}, with swaps" if label else "With swaps"


def survey_title(survey: Survey, *parts: str) -> str:
    """Join those `parts` that are not empty, the survey's epsilon and any swaps, with commas."""
    title = ", ".join(part for part in (*parts, epsilon_label(survey.epsilon)) if part)
    return with_moves(title, survey.neighbourhood)
