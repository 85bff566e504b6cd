"""Small runs on disk, made of seeded random errors, for the tests of tables and pages."""

import json

import numpy as np

from featscape.landscape import Landscape
from featscape.layout import RunFolder

AWKWARD = [
    "=SUM(A1)",
    "<img src=x onerror=alert(1)></script>",
    "$a_b^$ 5% #&{~}",
    "left|right *x*",
    "back\\slash \\$",
    "[µ] 'é' \"α\" Ω\nnext",
]


def noisy(n, names=None, seed=0):
    errors = np.random.default_rng(seed).integers(1, 30, (1, 2**n), dtype=np.uint8)
    return Landscape(errors, [64], names)


def with_best(n, subsets, names=None):
    """A landscape whose global optima at epsilon 0 are `subsets`, with no errors."""
    land = noisy(n, names)
    land.errors[0, subsets] = 0
    return land


def write_run(path, cases, epsilons=("0", "1/8"), *, posters=False, imported=False, **flags):
    """`cases` maps "study/dataset" to a Landscape, or to a function from epsilon to Survey."""
    run, listed = RunFolder(path), []
    settings = {"model": "tree", "params": {}, "split": "shared", "repeats": 1, "seed": 4711}
    for name, source in cases.items():
        study, dataset = name.split("/")
        folder = run.case(study, dataset)
        for epsilon in epsilons:
            survey = getattr(source, "survey", source)(epsilon)
            survey.save(folder.survey(survey.epsilon))
        about = {
            "feature_names": survey.feature_names,
            "always": [],
            "rows": None if imported else 214,
            "classes": None if imported else 6,
            "test_sizes": None if imported else [64],
            "description": "<b>a table</b>",
            "data_digest": "0123abcd",
            "settings": {} if imported else settings,
            "versions": {"featscape": "0.1.0", "numpy": "2.9.9"},
        }
        folder.about.write_text(json.dumps(about))
        off = ("bundled", "sampled", "figures", "essentials", "insights", "noise", "holdout")
        defaults = dict.fromkeys(off, False) | {"page": True}
        listed.append({"study": study, "dataset": dataset, **defaults, **flags})
    manifest = {"config": {"max_nodes": 77}, "epsilons": epsilons, "posters": posters}
    run.manifest.write_text(json.dumps({**manifest, "cases": listed}))
    return run
