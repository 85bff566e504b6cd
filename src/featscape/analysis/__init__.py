"""Find energies, optima, basins and networks, on flat arrays indexed by subset."""

EDGE_KINDS = ("basin", "near", "escape")
NEIGHBOURHOODS = ("flip", "swap")
