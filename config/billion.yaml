# All 2^30 subsets of the 30 features of the Wisconsin diagnostic breast-cancer data
# (Wolberg, Mangasarian, Street and Street; UCI, CC BY 4.0), which scikit-learn ships.
epsilons: [0, 1/32, 1/16, 1/8]

datasets:
  breast-cancer:
    scikit_learn: breast-cancer

studies:
  billion:
    split: shared
    repeats: 1
    seed: 0
    holdout: 0
    insights: false
