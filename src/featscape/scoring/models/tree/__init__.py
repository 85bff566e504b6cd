"""The compiled decision tree."""
