"""Score subsets with a compiled decision tree or random forest.

Read `workspace` first, for the memory and its terms. `walk` grows trees and `forest` grows forests.
Both ask `cuts` for the best cuts of a node, and `nodes` to split its rows. Their predictions
reach the loss through `leaves` and `voting`. `two_rows` finishes a regression's smallest nodes.
Two modules grow the same trees sooner, by packing each row into one word: `presorted` those of a
capped space, and `few_levels` those of lone subsets whose columns have few levels.

The kernels have three habits:

- An index is often cast to an unsigned type, which spares Numba its test for a negative index.
- A condition that the CPU could not predict is kept free of jumps: `a & b` stands for `a and b`,
  and `count += int(a)` for `if a: count += 1`.
- Three arguments are None where they are not needed, and Numba then leaves out their code. For
  that, each is passed as an argument of its own. `train_counts` holds the training rows of each
  class, to count mistakes with balanced classes. `sums` serves numbers and other weights (see
  variance.py). `outputs` serves all that is more than a count of mistakes by an unweighted tree.
  `Fit.draws` is None outside a forest, and `times_drawn` reads it in the same way.
"""
