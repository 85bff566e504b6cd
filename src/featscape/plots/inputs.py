"""Check what a user hands to a figure, and turn landscapes into surveys."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib.axes import Axes

from featscape.analysis.scored_subsets import ScoredSubsets
from featscape.analysis.survey import Survey
from featscape.core.epsilon import PAPER_EPSILONS, EpsilonLike, parse_epsilon, parse_epsilons
from featscape.core.errors import FeatscapeError
from featscape.scoring.losses import ErrorRate, Loss

# A `Landscape`, a `Sample`, or the survey of either at one epsilon.
LandscapeLike: TypeAlias = ScoredSubsets | Survey
# One of those, a list of them, or a mapping from names to them.
Landscapes: TypeAlias = LandscapeLike | Iterable[LandscapeLike] | Mapping[str, LandscapeLike]
# A landscape, or its surveys at several epsilons.
Sweep: TypeAlias = ScoredSubsets | Iterable[Survey]

_SURVEYS_HAVE_EPSILONS = "epsilons goes with a Landscape; surveys have their own"


def survey_of(
    source: LandscapeLike, epsilon: EpsilonLike | None = None, neighbourhood: str | None = None
) -> Survey:
    """Return the survey that is given, or take a landscape's: by default, at 0 and under flips."""
    if isinstance(source, Survey):
        if epsilon is not None and parse_epsilon(epsilon) != source.epsilon:
            raise FeatscapeError(
                f"epsilon is {epsilon}, but the survey was taken at {source.epsilon}; "
                "pass the Landscape instead"
            )
        if neighbourhood not in (None, source.neighbourhood):
            raise FeatscapeError(
                f"neighbourhood is {neighbourhood!r}, but the survey was taken with "
                f"{source.neighbourhood!r}; pass the Landscape instead"
            )
        return source
    if not hasattr(source, "survey"):
        raise FeatscapeError(
            f"a figure needs a Landscape or a Survey, not {type(source).__name__}; "
            "Landscape.from_values makes one of plain numbers"
        )
    moves = "flip" if neighbourhood is None else neighbourhood
    return source.survey(0 if epsilon is None else epsilon, neighbourhood=moves)


def loss_of(source: LandscapeLike, given: Loss | None) -> Loss:
    """Return the loss that is given, or else a landscape's own. A survey does not know its loss."""
    return given or getattr(source, "loss", None) or ErrorRate()


def surveys_of(
    source: Sweep | Survey,
    epsilons: Iterable[EpsilonLike] | None = None,
    neighbourhood: str | None = None,
) -> Iterator[Survey]:
    """Yield a landscape's survey at each epsilon, or the surveys that are given."""
    if isinstance(source, Iterable):
        if epsilons is not None:
            raise FeatscapeError(_SURVEYS_HAVE_EPSILONS)
        surveys = (survey_of(survey, None, neighbourhood) for survey in source)
    else:
        parsed = parse_epsilons(PAPER_EPSILONS if epsilons is None else epsilons)
        surveys = (survey_of(source, epsilon, neighbourhood) for epsilon in parsed)
    first = next(surveys, None)
    if first is None:
        raise FeatscapeError("there is nothing to draw: give at least one epsilon or survey")
    yield first
    yield from surveys


def surveys_among(among: Landscapes, survey: Survey) -> list[Survey]:
    """Return the surveys of a figure's `among` argument, with landscapes taken as `survey` was."""
    return [
        other
        if isinstance(other, Survey)
        else survey_of(other, survey.epsilon, survey.neighbourhood)
        for _, other in _with_names(among)
    ]


def named_surveys(
    source: Landscapes, epsilons: Iterable[EpsilonLike] | None, neighbourhood: str | None
) -> list[tuple[str, Survey]]:
    """Return a name, which may be empty, and a survey for each landscape at each epsilon.

    By default, one landscape is taken at the paper's epsilons, and each of several at 0.
    """
    if not isinstance(source, Iterable):
        return [("", survey) for survey in surveys_of(source, epsilons, neighbourhood)]
    named = _with_names(source)
    if not named:
        raise FeatscapeError("there is nothing to draw: give at least one landscape or survey")
    if epsilons is not None and any(isinstance(landscape, Survey) for _, landscape in named):
        raise FeatscapeError(_SURVEYS_HAVE_EPSILONS)
    wanted: Sequence[EpsilonLike | None] = [None] if epsilons is None else parse_epsilons(epsilons)
    return [
        (name, survey_of(landscape, epsilon, neighbourhood))
        for name, landscape in named
        for epsilon in wanted
    ]


def _with_names(landscapes: Landscapes) -> list[tuple[str, LandscapeLike]]:
    """Pair each landscape with its name, which is empty unless they come in a mapping."""
    if isinstance(landscapes, Mapping):
        return [(str(name), landscape) for name, landscape in landscapes.items()]
    if isinstance(landscapes, Iterable):
        return [("", landscape) for landscape in landscapes]
    return [("", landscapes)]


def listed_axes(axes: Iterable[Axes], count: int) -> list[Axes]:
    """Flatten a list or a grid of Axes, and refuse it unless it holds `count` of them."""
    flat = list(np.ravel(np.array(axes, dtype=object)))
    if len(flat) != count:
        raise FeatscapeError(f"axes must hold {count} Axes, one per panel, not {len(flat)}")
    return flat


def check_choice(argument: str, value: str, allowed: Collection[str]) -> None:
    """Refuse the `value` of an `argument` unless it is one of those `allowed`."""
    if value not in allowed:
        raise FeatscapeError(f"{argument} must be one of {', '.join(allowed)}, not {value!r}")
