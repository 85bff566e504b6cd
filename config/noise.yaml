# How much of the multimodality is the luck of the split? Each landscape is scored once with all
# its repeats, and its optima are counted with the first 1, 2, 4, ... of them pooled.
epsilons: [0, 1/32, 1/16, 1/8]

studies:
  per-subset: &study
    datasets: [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, hepatitis]
    split: per-subset
    repeats: 32
    seeds: [0, 1, 2]
    noise: true
    figures: false
    insights: false
    pages: false

  shared:
    <<: *study
    split: shared

  # One repeat of letter-r costs more than ten of all the others together.
  per-subset-letter: &letter
    <<: *study
    datasets: [letter-r]
    repeats: 2
    seeds: [0, 1]

  shared-letter:
    <<: *letter
    split: shared
