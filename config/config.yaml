# The study of Sánchez-Díaz, Masson and Mengshoel (PPSN 2024), a control, and two variations.
epsilons: [0, 1/32, 1/16, 1/8]
posters: true

studies:
  # What the posters describe, with a new 70/30 split for each subset.
  paper:
    datasets: &ten
      [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, letter-r, hepatitis]
    split: per-subset
    repeats: 1
    seed: 0

  # The same splits, but every subset is scored with all the features: luck alone.
  control:
    datasets: *ten
    split: per-subset
    control: true
    repeats: 1
    seed: 0
    figures: false
    insights: false

  # One split for all subsets, which takes the luck of the split out of their differences.
  shared:
    datasets: *ten
    split: shared
    repeats: 1
    seed: 0
    figures: false
    insights: false

  # The posters' map of 32 trees.
  averaged:
    datasets: [credit-a]
    split: shared
    repeats: 32
    seed: 0
    figures: false
