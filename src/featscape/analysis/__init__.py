"""Energy, optima, basins and networks, on flat arrays indexed by subset."""
