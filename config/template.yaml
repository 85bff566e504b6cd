# Run this with: featscape run THIS_FILE
# Paths are relative to this file. The values that are commented out are examples.

# The price of one feature, in units of the loss. Each gets its own optima and figures.
epsilons: [0, 1/32, 1/16, 1/8]

datasets:
  mine:
    path: my.csv # CSV, TSV, whitespace-separated, a workbook, Parquet, ARFF, Stata, SPSS, SAS or R
    target: outcome # the column that holds the class, or the number to predict
    # ignore: [id] # columns to leave out
    # always: [age] # columns that are in every subset
    # feature_groups: # columns that count as one feature
    #   pressure: [systolic, diastolic]
    # group_by: patient # rows with the same value stay on one side of a split
    # time_by: date # every split trains on the past and tests on what follows
    # weight_by: weight # how much each row counts
    # test: other.csv # rows to test the recommendation on

studies:
  main:
    datasets: [mine]
    # auto chooses the model too. Or name one: tree, knn, lda, linear, logistic, naive-bayes,
    # random-forest, kernel, svm, or an import path.
    model: auto
    # params: { max_depth: 5 } # of a model that you name
    split: shared # the same splits for all subsets; per-subset, with a named model, draws new ones
    # repeats: 32 # by default a few for auto, and 32 for a model that you name
    test_size: 0.3
    # folds: 5 # k-fold splits, in place of test_size
    # stratify: true
    # metric: balanced # or brier, log-loss, auc; for a number, squared or absolute
    # costs: { scan: 250 } # recommend the cheapest subset; other features cost 1
    # max_size: 5 # the most features to recommend, and to score in a subset
    # holdout: 0.2 # quote the error on rows that are kept out of the search
    seed: 0
    # budget: 100000 # sample this many subsets, if a named model has too many features
    # neighbourhood: swap # in the landscape, a move may also exchange a feature
    # recommend: false # with a named model, make only the landscape
