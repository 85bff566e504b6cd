"""The study that featscape regenerates. Nothing else knows a dataset or a study by name."""

POSTER_CASES = ("paper/glass", "paper/e-coli", "averaged/credit-a")
POSTER_EPSILONS = ("0", "1/8")
POSTER_FIGURES = (
    "glass-hbm-hbm",
    "glass-hexbin-hexbin",
    "e-coli-lon-lon",
    "credit-a-hbm",
    "toy-lon-hbm",
    "test-functions",
)
