"""Work out how many bytes a case's errors take, before any is scored."""

from featscape.pipeline.cases import Case
from featscape.scoring.losses import STORED_UNITS


def _test_rows(case: Case) -> float:
    folds = case.settings.folds
    return case.rows * (1 / folds if folds else case.settings.test_size)


def _bytes_for(case: Case, repeats: int, error: int) -> int:
    """Return the width of the number that holds such an error, added over so many repeats."""
    settings = case.settings
    if case.is_imported or (settings.is_exact and settings.loss.balances_classes):
        return 8
    largest = (_test_rows(case) if settings.is_exact else STORED_UNITS) * repeats * error
    return next(width for width in (1, 2, 4, 8) if largest < 256**width)


def bytes_per_error(case: Case, repeats: int = 1) -> int:
    """Return the width in which any error is stored, added over so many repeats."""
    loss = case.settings.loss
    # A fold may carry the ceiling of its whole round.
    splits_carried = (case.settings.folds or 1) if loss.is_capped else 1
    return _bytes_for(case, repeats, loss.ceiling * splits_carried)


def bytes_per_total(case: Case) -> int:
    """Return the width of a pooled error in the analysis, which widens it only if it must."""
    return _bytes_for(case, case.repeats, error=1)


def errors_bytes(case: Case) -> int:
    """Return the size of all that a case stores of its errors, before they are compressed."""
    if case.is_pooled:
        return case.subsets * bytes_per_error(case, case.repeats)
    return case.subsets * case.repeats * bytes_per_error(case)
