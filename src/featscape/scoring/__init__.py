"""From a table to error counts: splits, the compiled tree and scikit-learn models."""
