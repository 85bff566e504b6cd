# Six models on the ten datasets, with the same splits. The costly ones get fewer, or no letter-r.
epsilons: [0, 1/32]

studies:
  tree: &study
    datasets: &nine [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, hepatitis]
    repeats: 8
    figures: false
  naive-bayes:
    <<: *study
    model: naive-bayes
    datasets: &ten [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, letter-r, hepatitis]
  lda: { <<: *study, model: lda, datasets: *ten }
  knn: { <<: *study, model: knn }
  logistic: { <<: *study, model: logistic }
  random-forest: { <<: *study, model: random-forest }
