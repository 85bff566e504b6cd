# Six models on the ten datasets, with the same splits. The three costly ones leave out letter-r.
epsilons: [0, 1/32]

studies:
  tree: &cheap
    datasets: [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, letter-r, hepatitis]
    repeats: 4
    figures: false
  naive-bayes: { <<: *cheap, model: naive-bayes }
  lda: { <<: *cheap, model: lda }
  knn: &costly
    <<: *cheap
    datasets: [seeds, e-coli, breast-w, glass, heart-c, wine, credit-a, zoo, hepatitis]
    model: knn
  logistic: { <<: *costly, model: logistic }
  random-forest: { <<: *costly, model: random-forest }
