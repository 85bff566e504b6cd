"""Choose a subset, and say what error to expect of it on new rows."""
