"""The terminal and the pages tell a recommendation as one story."""

import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from example_answers import report_of, shown, write_answers
from example_runs import AWKWARD
from running import text_of

import featscape as fs
from featscape.report.answer import Answer
from featscape.report.rendering import render
from featscape.selection.scores import Interval

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 3)), columns=["dose", "age", "height"])
SCORE = 2 * X["dose"] + RNG.normal(size=200)
ILL = np.where(SCORE > 0, "ill", "healthy")


@cache
def linear():
    return fs.recommend(X, ILL, model="lda", repeats=2)


def test_the_answer_has_one_number_its_scores_its_formula_and_its_methods(tmp_path):
    choice = linear()
    _, page, printed = report_of(tmp_path, main=choice)
    odds_ratio = choice.estimator.coefficients.loc["dose", "odds_ratio"]
    quoted = f"{choice.error:.1%} (95%: {choice.low:.1%} to {choice.high:.1%})"
    gap = "{:+.1f} points (95%: {:+.1f} to {:+.1f})".format(*(100 * end for end in choice.gap))
    for text in (page, " ".join(printed.split())):
        assert re.findall(r"to expect on new rows:? (.*?\))", text) == [quoted]
        assert re.search(f"AUC ?{choice.scores.loc['auc', 'value']:.3f}", text) and gap in text
        assert (
            "The positive class is 'ill'" in text and "log odds of 'ill' against 'healthy'" in text
        )
        assert re.search(rf"dose ?\+{np.log(odds_ratio):.5g} ?{odds_ratio:.3g} ", text)
        assert choice.methods in text and "featscape predict" in text and "cannot tell" not in text
    assert (
        printed.startswith(f"\nmain/t: use {', '.join(choice.names)}\n")
        and "Table 1" not in printed
    )


def test_the_full_subset_gets_no_second_error(tmp_path):
    choice = replace(fs.recommend(X[["dose"]], ILL, model="lda", repeats=2), all_features=0.4321)
    _, page, printed = report_of(tmp_path, main=choice)
    assert choice.features == ["dose"]
    assert not [text for text in (page, printed, repr(choice)) if "43.2%" in text]


def test_a_tree_shows_its_rules_and_held_out_rows_give_the_only_error(tmp_path):
    choice = fs.recommend(X, ILL, model="tree", max_depth=1, holdout=0.25, repeats=2)
    _, page, printed = shown(write_answers(tmp_path, {"main": choice}, holdout=0.25))
    (left, right) = choice.estimator.as_json()["rules"]
    for text in (page, printed):
        assert left["conditions"][0]["text"] in text and f"{right['rows']} rows" in text
        assert "from 50 held-out rows" in text and "Held-out error" not in text


@pytest.mark.parametrize(
    ("low", "verdict", "note"),
    [
        (0.02, "no short list can be relied on", "they do hold a signal"),
        (-0.02, "beats guessing on the rows that were searched", "no more than chance allows"),
    ],
)
def test_a_refusal_agrees_with_the_held_out_figures_beside_it(tmp_path, low, verdict, note):
    errors = {"error": 0.33, "baseline": 0.33, "all_features": 0.2, "gap": Interval(0.13, low, 0.3)}
    choice = replace(linear(), names=(), held_out_rows=30, **errors)
    _, page, printed = report_of(tmp_path, main=choice)
    for text in (page, printed, repr(choice)):
        assert verdict in text.lower() and note in text


def test_a_gain_that_held_out_rows_do_not_show_is_called_unconfirmed():
    choice = replace(linear(), held_out_rows=30, high=0.9, scores=linear().scores.drop("auc"))
    assert "30 held-out rows do not confirm" in choice.notes[0]
    assert linear().notes == []


def test_a_feature_that_no_resample_chose_is_explained(tmp_path):
    choice = replace(linear(), frequency=pd.Series([0, 1, 1], X.columns))
    for text in report_of(tmp_path, main=choice)[1:]:
        assert f"chose dose, but none of the {choice.resamples} searches" in text


def test_two_studies_of_a_table_stand_side_by_side(tmp_path):
    other = replace(linear(), model="knn", error=0.1234)
    folder, _, printed = report_of(tmp_path, first=linear(), second=other)
    for text in (text_of(folder.report).split("the recommendation")[0], printed):
        rows = text.split("t: the answers side by side")[1]
        assert re.search(rf"first.*{linear().error:.1%}.*second.*12\.3%", rows, re.S)
    assert f"featscape predict {tmp_path}/second/t " in printed


def test_an_automatic_answer_says_whose_landscape_it_has_and_how_to_get_the_rest(tmp_path):
    capped = fs.recommend(X, ILL, model="lda", repeats=2, max_size=2)
    run = write_answers(tmp_path, {"main": capped}, choosing={"model": "auto"}, max_size=2)
    folder, page, _ = shown(run)
    for text in (page, text_of(folder.report)):
        assert "landscape is that of linear discriminant analysis" in text and "may differ" in text
        assert run.cases[0].cap_notice in text
    assert "landscape is that of" not in report_of(tmp_path / "named", main=linear())[1]


@pytest.mark.parametrize("other_recommends", [True, False])
def test_a_run_ends_with_its_answer(tmp_path, other_recommends):
    run = write_answers(tmp_path, {"first": linear(), "second": linear()})
    if not other_recommends:
        run.cases[1] = replace(run.cases[1], choosing=None)
    before, after = shown(run)[2].split("first/t: use")
    assert ("Table 1" in before) != other_recommends and "Table 1" not in after


def test_an_outside_cohort_has_its_own_error_and_scores(tmp_path):
    run = write_answers(tmp_path, {"main": linear()}, test={"path": "later.csv"})
    scores = {"auc": {"value": 0.654, "low": 0.6, "high": 0.7}}
    test = {"file": "<i>.csv", "rows": 1200, "error": 0.3, "low": 0.2, "high": 0.4, "baseline": 0.5}
    run.cases[0].folder.test.write_text(json.dumps(test | {"scores": scores, "notes": ["Mind."]}))
    for text in shown(run)[1:]:
        cohort = text.split("Error on the 1,200 rows of <i>.csv")[1]
        assert all(part in cohort for part in ("30.0% (95%: 20.0% to 40.0%)", "0.654", "Mind."))


def test_a_regressions_gap_is_in_the_targets_units(tmp_path):
    choice = fs.recommend(X, 1000 * (SCORE + X["age"]), model="linear", repeats=2, max_size=1)
    answer = Answer(write_answers(tmp_path, {"s": choice}).cases[0], choice.as_json(), None)
    answer.case = replace(answer.case, n=3)
    gap = choice.loss.in_units(choice.error) - choice.loss.in_units(choice.all_features)
    assert gap > 100 and f"changes the RMSE by {gap:+,.0f} " in answer.comparisons[-1]


def test_names_and_labels_stay_text(tmp_path):
    tag = AWKWARD[1]
    frame = pd.DataFrame({tag: X["dose"], "kind": np.where(X["age"] > 0, tag, "[bold]")})
    y = np.where(SCORE + 3 * np.sign(X["age"]) > 0, f"z{tag}", "[red]")
    folder, _, printed = report_of(tmp_path, main=fs.recommend(frame, y, model="lda", repeats=2))
    assert "kind is '[bold]'" in printed and "'[red]'" in printed
    for page in folder.path.rglob("index.html"):
        html = page.read_text("utf-8")
        assert "&lt;img src=x" in html and "<img src=x" not in html


@pytest.mark.parametrize("keeps_everything", [False, True])
def test_a_page_lists_few_of_20000_features(tmp_path, keeps_everything):
    names = [f"gene{number}" for number in range(20_000)]
    record = linear().as_json()
    chosen = names if keeps_everything else names[:500]
    record |= {"features": chosen, "frequency": dict.fromkeys(names, 0.2)}
    record["keeps_everything"] = keeps_everything
    record["front"][-1] |= {"features": chosen, "size": len(chosen)}
    record["estimator"]["formula"]["terms"][:] = record["estimator"]["formula"]["terms"][:1] * 500
    case = replace(write_answers(tmp_path, {"s": linear()}).cases[0], n=len(names))
    about = linear().landscape.info
    result = {"case": case, "answer": Answer(case, record, None), "about": about}
    result |= {"dataset": "t", "study": "s", "epsilons": [], "loss": linear().loss}
    page = render("dataset.html", result=result | {"scoring_description": ""}, root="", version="")
    assert page.count("gene") < 100 and "500 coefficients are in recommendation.json" in page
