# All 2^32 subsets of the first 32 pixels that vary in the first 300 handwritten digits
# (Alpaydin and Kaynak; UCI, CC BY 4.0), which scikit-learn ships. It needs about 19 GB of memory.
epsilons: [0, 1/32, 1/16, 1/8]

datasets:
  digits:
    scikit_learn: digits-32

studies:
  four-billion:
    repeats: 1
    holdout: 0
    insights: brief
