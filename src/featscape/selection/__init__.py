"""Choose a subset, and say what error to expect of it on new rows."""

# Raise it with any change to the tuning or the folds. It is part of a case's key.
VERSION = 1
