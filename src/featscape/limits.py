"""How large a job may be. Anything past these is refused before work starts."""

MAX_FEATURES = 34
MAX_SAMPLED_FEATURES = 1000
# A cut's Gini score has a numerator of up to rows**3 / 4, which must fit 64 bits.
MAX_ROWS = 3_000_000
MIN_ROWS = 10
MAX_CLASSES = 10_000
MAX_FILE_BYTES = 2 * 2**30
MAX_REPEATS = 10_000
# Balanced error counts in units of 1 / (classes x the least common multiple of their test rows).
MAX_DENOMINATOR = 2**48
MAX_BUDGET = 20_000_000
