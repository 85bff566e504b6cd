"""Choose a model and a subset, and say what error to expect of them on new rows.

A *procedure* (`procedure`) makes a choice from some rows. There are two:

- `named_model` tunes the user's model (`tuning`), scores its landscape, and takes the best subset
  of each size (`shortlist`). `trials` gives the standard error within which it chooses.
- `auto_model` chooses among the `candidates` too. It drops hopeless columns (`screening`), has
  cheap models search the subsets, and good ones judge the best of them (`judging`). `effort` sizes
  all that by the table's shape.

`recommending` then takes these steps:

1. `nesting` says which rows each fold has, and `outer_folds` runs the procedure without it.
2. `nested_errors` pools what the folds give by `predicting` into errors. Their intervals are from
   `confidence` for counts of mistakes, and from `jackknife` for any other loss.
3. `verdict` decides whether the choice beats guessing, and which tests to quote.
4. `explaining` gathers a `Recommendation`, with its `scores`, `stand_ins` and `blind_spots`.
"""

# Raise it with any change to the tuning or the folds. It is part of a case's key.
VERSION = 1
