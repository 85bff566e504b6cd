"""The printed formula and rules, read by code that knows only the text, give the predictions."""

import ast
import json
import re

import numpy as np
import pandas as pd
import pytest
from mixed_tables import mixed_table
from scipy.special import softmax

from featscape.fitted.entry import fit
from featscape.scoring.arguments import make_problem


def tables(seed, n_classes):
    """Return X, y, and new rows that have new categories, and missing cells in every column."""
    X, y, _ = mixed_table(seed, n_classes)
    X["seen"] = pd.Timestamp("2020-03-01") + pd.to_timedelta(np.argsort(np.argsort(y)) // 9, "D")
    X["seen"] = X["seen"].sample(frac=1, random_state=0).to_numpy()
    new = X.sample(60, random_state=1).reset_index(drop=True).astype({"flag": object})
    new["size"] += 0.013
    new.loc[:9, "colour"], new.loc[5:14, "town"] = "mauve", "nowhere"
    return X, y, new.mask(np.random.default_rng(seed).random(new.shape) < 0.1)


def fitted(X, y, model, **options):
    problem = make_problem(X, y, model=model, keep=list(X), **options)
    return fit(problem, 2**problem.n - 1)


def sums_by_the_text(text, row):
    """Work out each printed sum for one row."""
    fills = dict(re.findall(r"A missing (.+) is taken as (\S+)\.\n", text + "\n"))
    sums = []
    for block in re.findall(r"the sum of\n((?:  .*\n)+)", text + "\n"):
        total, has_level = 0.0, set()
        for line in block.splitlines():
            number, phrase = re.match(r" *(\S+) ?(.*?)(?:  +\(.*\))?$", line).groups()
            if not phrase:
                factor = 1
            elif date := re.fullmatch(r"\* (\((\w+) - (.+), in days\))", phrase):
                days = (pd.Timestamp(row[date[2]]) - pd.Timestamp(date[3])) / pd.Timedelta(days=1)
                factor = float(fills[date[1]]) if pd.isna(days) else days
            elif phrase.startswith("* "):
                factor = float(fills[phrase[2:]]) if pd.isna(row[phrase[2:]]) else row[phrase[2:]]
            else:
                column, level = re.fullmatch(r"if (\w+) is (.+)", phrase).groups()
                if pd.isna(row[column]):
                    factor = level in ("missing", "new or missing")
                elif level.startswith("new"):
                    factor = column not in has_level
                else:
                    factor = level == repr(row[column])
                if factor:
                    has_level.add(column)
            total += float(number) * factor
        sums.append(total)
    return sums


@pytest.mark.parametrize(
    ("model", "n_classes", "options"),
    [
        ("linear", 0, {}),
        ("linear", 0, {"params": {"alpha": 5}}),
        ("sklearn.linear_model.Lasso", 0, {}),
        ("logistic", 2, {}),
        ("logistic", 3, {}),
        ("logistic", 2, {"params": {"solver": "newton-cg"}}),
        ("lda", 2, {}),
        ("lda", 3, {}),
        ("lda", 3, {"params": {"solver": "lsqr", "shrinkage": 0.1}, "metric": "balanced"}),
    ],
)
def test_the_printed_formula_gives_the_predictions(model, n_classes, options):
    X, y, new = tables(0, n_classes)
    X = X.drop(columns="town") if n_classes == 3 else X
    estimator = fitted(X, y, model, **options)
    text = estimator.describe()
    sums = np.array([sums_by_the_text(text, row) for row in new.to_dict("records")])
    if n_classes:
        assert re.findall("log odds of '(.)' against 'a'", text) == ["b", "c"][: n_classes - 1]
        probabilities = softmax(np.column_stack([np.zeros(len(new)), sums]), axis=1)
        np.testing.assert_allclose(probabilities, estimator.predict_proba(new), atol=1e-4)
    else:
        np.testing.assert_allclose(sums[:, 0], estimator.predict(new), rtol=1e-4)

    printed = [float(number) for number in re.findall(r"^ +([-+]\S+)", text, re.MULTILINE)]
    terms = json.loads(json.dumps(estimator.as_json(), allow_nan=False))["formula"]["terms"]
    in_json = np.transpose([term["coefficients"] for term in terms]).ravel()
    np.testing.assert_allclose(printed, in_json, rtol=1e-5)
    np.testing.assert_array_equal(estimator.coefficients["coefficient"], in_json)


def test_a_known_formula_is_found_in_the_columns_own_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"metres": rng.normal(500, 30, 50), "side": rng.choice(["l", "r"], 50)})
    X["wait"] = pd.to_timedelta(rng.integers(100, 900, 50), "s")
    y = 4 + 0.25 * X["metres"] - 7 * (X["side"] == "r") + X["wait"].dt.total_seconds() / 100
    found = fitted(X, y, "linear").coefficients
    expected = {"intercept": 4, "metres": 0.25, "side is 'l'": 0, "side is 'r'": -7}
    expected |= {"side is new or missing": -3.5, "(wait, in seconds)": 0.01}
    assert found["coefficient"].to_dict() == pytest.approx(expected)
    assert found.loc["metres", "missing_as"] == X["metres"].median()


def test_an_odds_ratio_is_that_of_the_counts():
    X = pd.DataFrame({"smokes": ["no"] * 100 + ["yes"] * 100})
    y = [0] * 80 + [1] * 20 + [0] * 40 + [1] * 60
    estimator = fitted(X, y, "logistic", params={"C": 1e6})
    assert estimator.coefficients.loc["smokes is 'yes'", "odds_ratio"] == pytest.approx(6, 1e-4)
    assert re.search(r"if smokes is 'yes' +\(odds ratio 6\)", estimator.describe())


def test_a_model_without_a_formula_gets_one_sentence():
    X, y, _ = tables(0, 2)
    estimator = fitted(X[["size", "colour"]], y, "knn", params={"n_neighbors": 3})
    sentence = "The model is knn(n_neighbors=3), fitted to 160 rows of size, colour."
    assert estimator.describe() == estimator.as_json()["summary"] == sentence
    assert not hasattr(estimator, "coefficients")


def meets(condition, row, known):
    """Tell whether a row meets one printed condition."""
    condition = condition.strip("()")
    column = next(word for word in condition.split() if word in row)
    cell = row[column]
    if pd.isna(cell) or (isinstance(cell, str) and cell not in known[column].tolist()):
        return condition.endswith(("or missing", "is missing"))
    condition = condition.removesuffix(" or missing")
    if condition.endswith("missing"):
        return condition.endswith("not missing")
    if " is " in condition:
        return cell in map(ast.literal_eval, condition.split(" is ")[1].split(" or "))
    read = pd.Timestamp if isinstance(cell, pd.Timestamp) else float
    before, after = condition.split(column)
    if after.startswith(" > "):
        return cell > read(after[3:])
    return (not before or cell > read(before[:-3])) and cell <= read(after[4:])


@pytest.mark.slow
@pytest.mark.parametrize("n_classes", [0, 2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_the_printed_rules_give_the_predictions(n_classes, seed):
    X, y, new = tables(seed, n_classes)
    X = X.drop(columns="town") if seed else X
    estimator = fitted(X, y, "tree", max_depth=5, min_samples_leaf=2)
    rules = re.findall(r"^If (.*): (\S+) \(.*?(\d+) rows?\)$", estimator.describe(), re.MULTILINE)

    def rule_of(row):
        (number,) = [
            number
            for number, (conditions, _, _) in enumerate(rules)
            if all(meets(each, row, X) for each in conditions.split(" and "))
        ]
        return number

    outcomes = [ast.literal_eval(rules[rule_of(row)][1]) for row in new.to_dict("records")]
    predicted = estimator.predict(new).tolist()
    assert outcomes == (predicted if n_classes else pytest.approx(predicted, rel=1e-5))
    sizes = np.bincount([rule_of(row) for row in X.to_dict("records")]).tolist()
    plain = json.loads(json.dumps(estimator.as_json(), allow_nan=False))["rules"]
    assert sizes == [int(rows) for _, _, rows in rules] == [rule["rows"] for rule in plain]
