# The study of Sánchez-Díaz, Masson and Mengshoel (PPSN 2024), and two variations on it.
epsilons: [0, 1/32, 1/16, 1/8]
posters: true

studies:
  # A new 70/30 split for each subset, which is what the published counts point to.
  paper:
    datasets: &ten
      [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, letter-r, hepatitis]
    split: per-subset
    repeats: 1
    seed: 0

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
