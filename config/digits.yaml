# Every subset of up to 4 of the 64 pixels of the handwritten digits
# (Alpaydin and Kaynak; UCI, CC BY 4.0), which scikit-learn ships.
epsilons: [0, 1/32, 1/8, 1/5]

datasets:
  digits:
    scikit_learn: digits

studies:
  capped:
    max_size: 4
    recommend: false
    repeats: 1
    seed: 0
