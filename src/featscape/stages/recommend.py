"""Recommend a subset from a case's store, and test the choice on folds of the rows."""

import json
from pathlib import Path

from featscape.core.atomic import write_text
from featscape.opening import open as open_store
from featscape.pipeline.cases import Case
from featscape.pipeline.problems import as_asked
from featscape.scoring.problem import Problem
from featscape.selection.auto_model import AutoModel
from featscape.selection.choosing import FeatureCosts
from featscape.selection.named_model import NamedModel
from featscape.selection.procedure import Procedure
from featscape.selection.recommending import recommend_from


def save_recommendation(case: Case, problem: Problem, threads: int, path: Path) -> None:
    """Write a case's recommendation as JSON. Folds that are not cases are scored here."""
    land = open_store(case.folder.store)
    choosing, problem = case.choosing or {}, as_asked(case, problem)
    costs = FeatureCosts(problem.feature_names, choosing.get("costs"), choosing.get("max_size"))
    procedure: Procedure
    if case.chooses_model:
        procedure = AutoModel(problem, costs)
    else:
        open_fold = (lambda fold: open_store(case.folds[fold].folder.store)) if case.folds else None
        procedure = NamedModel(problem, land, costs, open_fold)
    choice = recommend_from(problem, procedure, land, threads)
    write_text(path, json.dumps(choice.as_json(), indent=1))
