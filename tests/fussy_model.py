import os

from sklearn.naive_bayes import GaussianNB


class FailsOnRankOne(GaussianNB):
    def fit(self, X, y):
        if os.environ.get("FAIL") and os.environ.get("PMI_RANK") == "1":
            raise RuntimeError("the second rank gave up")
        return super().fit(X, y)
