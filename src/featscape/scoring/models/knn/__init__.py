"""k nearest neighbours, by Euclidean distance."""
