# A sample of the 2^64 subsets of the pixels of the handwritten digits
# (Alpaydin and Kaynak; UCI, CC BY 4.0), which scikit-learn ships.
epsilons: [0, 1/128, 1/32]

datasets:
  digits:
    scikit_learn: digits

studies:
  sampled:
    budget: 1000000
    repeats: 1
    seed: 0
