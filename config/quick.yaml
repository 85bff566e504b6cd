# A tour: three of the paper's datasets, scored as in the paper.
epsilons: [0, 1/8]

studies:
  quick:
    datasets: [seeds, glass, credit-a]
    split: per-subset
    repeats: 1
    seed: 0
