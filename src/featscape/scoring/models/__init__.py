"""Register the models. Planning a run reads this, so it imports neither Numba nor scikit-learn."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from featscape.core.errors import FeatscapeError
from featscape.scoring.losses import CLASSIFICATION, REGRESSION, Needs
from featscape.scoring.models import run_times
from featscape.scoring.models.accepted import Accepts, between, either, one_of, positive_integer
from featscape.scoring.models.run_times import Params, Size

if TYPE_CHECKING:
    from featscape.scoring.settings import Settings

_PACKAGE = "featscape.scoring.models"
_ESTIMATOR_SCORER = f"{_PACKAGE}.estimator:EstimatorScorer"
# A scorer keeps the splits that come first, up to so many bytes. Each piece prepares the others.
MAX_KEPT_BYTES = 2**30
_FITTED = "featscape.fitted"


def _no_candidates(rows: int) -> list[dict[str, Any]]:
    return []


@dataclass(frozen=True)
class Model:
    """A model is all that the rest of featscape knows of one kind of classifier or regressor.

    Attributes:
        name: What users call it.
        version: Raise it with any change that can alter an error. It is part of a case's key.
        balanced_version: Its version when it trains on balanced classes, if that is another.
        scorer: Where its `Scorer` class is, as `module:name`.
        fit_seconds: The rough time of one fit, given the size and the parameters.
        subcube_seconds: The same for each subset of a subcube that is scored as a whole, on a
            shared split. None if subsets have no work to share.
        extension_seconds: The same for each subset of a capped space, on a shared split. None if
            a subset shares no work with its extensions.
        fitter: Where the function is that fits it for new rows, as `module:name`. The default
            serves any model that scikit-learn scores.
        forks: Whether halving a subcube loses much of that shared work, however large it is.
        workspace_bytes: The most that its scorer holds, beyond what grows with the table.
        keeps_splits: Whether, in a capped space, its scorer keeps each split's prepared columns or
            their cross-products, up to `MAX_KEPT_BYTES`.
        prepared_cell_bytes: What its scorer holds for each row of each prepared column, or 0 if it
            takes the columns as they are.
        defaults: The parameters that apply where the user gives none.
        accepts: For each parameter that the compiled scorer has, a test of the values it can do.
        task: What it predicts, or None if only its class can tell.
        gives: The kinds of prediction that the compiled scorer can hand to a loss.
        takes_weights: Whether the compiled scorer can do rows with weights.
        fallback: The scikit-learn model that takes over for all that the compiled scorer cannot do.
        regressor: The model that has the same name, for regression.
        for_losses: The entries that take its place for some losses, which take other times.
        candidates: The parameters that a recommendation tries for so many rows, the simplest last.
        estimator: The import path of the class that it fits, if it is not compiled.
    """

    name: str
    version: int
    scorer: str
    fit_seconds: Callable[[Size, Params], float]
    subcube_seconds: Callable[[Size, Params], float] | None = None
    extension_seconds: Callable[[Size, Params], float] | None = None
    fitter: str = f"{_FITTED}.any_estimator:fit_estimator"
    balanced_version: int | None = None
    forks: bool = False
    workspace_bytes: int = 0
    keeps_splits: bool = False
    prepared_cell_bytes: int = 0
    defaults: Params = field(default_factory=dict)
    accepts: Mapping[str, Accepts] = field(default_factory=dict)
    task: str | None = CLASSIFICATION
    gives: tuple[Needs, ...] = (Needs.LABEL,)
    takes_weights: bool = False
    fallback: "Model | None" = None
    regressor: "Model | None" = None
    for_losses: Mapping[str, "Model"] = field(default_factory=dict)
    candidates: Callable[[int], list[dict[str, Any]]] = _no_candidates
    estimator: str | None = None

    @property
    def prepares_columns(self) -> bool:
        """Whether its columns are first imputed, scaled and coded."""
        return self.prepared_cell_bytes > 0

    def capped_seconds(self, size: Size, params: Params) -> float:
        """Estimate the core-seconds for each subset of a capped space, on one shared split."""
        if self.extension_seconds is None:
            return self.fit_seconds(size.of_largest_subset, params)
        return self.extension_seconds(size, params)

    def capped_bytes(self, size: Size, columns: int, splits: int) -> int:
        """Estimate what its scorer adds in a capped space, with so many prepared columns."""
        if size.max_size is None or not self.keeps_splits:
            return 0
        prepared = 24 * size.rows * columns
        products = 8 * columns**2 if size.max_size > 2 else 0
        # One split that is not kept may be in hand, with some cross-products.
        return min(splits * (prepared + products), MAX_KEPT_BYTES) + 2 * prepared + 2**26

    def can_score(self, settings: "Settings") -> bool:
        """Tell whether its compiled scorer can do the parameters, the loss and any weights."""
        takes_params = all(
            name in self.accepts and self.accepts[name](value)
            for name, value in settings.params.items()
        )
        takes_loss = settings.has_kernel_loss and settings.loss.needs in self.gives
        return takes_params and takes_loss and (self.takes_weights or not settings.weighted)

    def check(self, settings: "Settings") -> None:
        """Raise `FeatscapeError` if the model cannot be made with the parameters of `settings`."""
        if self.name in MODELS:
            _refuse_booleans_as_numbers(self.name, settings.params)
        if self.scorer == _ESTIMATOR_SCORER:
            from featscape.scoring.models.estimator import make_estimator

            make_estimator(settings)


def _refuse_booleans_as_numbers(model_name: str, params: Params) -> None:
    """Refuse `max_depth: yes` and the like, which Python and scikit-learn would take for 1."""
    model = MODELS[model_name]
    for name, value in params.items():
        is_flag = isinstance(model.defaults.get(name), bool)
        if name in model.accepts and isinstance(value, bool) and not is_flag:
            raise FeatscapeError(f"the {name} of the model {model_name!r} cannot be {value}")


def _leaf_sizes(rows: int) -> list[dict[str, Any]]:
    """Return leaf sizes to try: 1, and up to five powers of two from 4 to a twelfth of the rows."""
    lowest_power, highest_power, n_steps = 2, (rows // 12).bit_length() - 1, 4
    sizes = {1}
    if highest_power >= lowest_power:
        for step in range(n_steps + 1):
            sizes.add(2 ** round(lowest_power + (highest_power - lowest_power) * step / n_steps))
    return [{"min_samples_leaf": size} for size in sorted(sizes)]


def _with_graded_losses(model: Model, ranking_cell_bytes: int = 8) -> Model:
    """Add the entries for losses that take a quick model longer than counting its mistakes."""
    model = replace(model, extension_seconds=run_times.capped_labels, keeps_splits=True)
    graded = replace(model, extension_seconds=run_times.capped_class_scores)
    by_probabilities = replace(graded, subcube_seconds=run_times.shared_probabilities)
    by_ranking = replace(
        graded, subcube_seconds=run_times.shared_ranking, prepared_cell_bytes=ranking_cell_bytes
    )
    for_losses = {"brier": by_probabilities, "log-loss": by_probabilities, "auc": by_ranking}
    return replace(model, for_losses=for_losses)


def _estimator_model(
    name: str,
    estimator: str | None,
    version: int = 1,
    defaults: Params | None = None,
    task: str | None = CLASSIFICATION,
) -> Model:
    """Return a model that fits a scikit-learn estimator once for each subset and split.

    `estimator` is the import path of its class, or None for an object that the user made.
    """
    if (estimator or name).endswith(("SVC", "SVR")):
        fit_seconds = run_times.svm
    elif name == "kernel":
        fit_seconds = run_times.kernel
    elif "ensemble" in (estimator or "") or "Forest" in name:
        fit_seconds = run_times.ensemble
    else:
        fit_seconds = run_times.scikit_learn
    return Model(
        name=name,
        version=version,
        scorer=_ESTIMATOR_SCORER,
        fit_seconds=fit_seconds,
        prepared_cell_bytes=48,
        defaults=defaults or {},
        task=task,
        estimator=estimator,
    )


def _with_tree_regressor(classifier: Model, estimator: str, **defaults: Any) -> Model:
    """Return a tree or a forest with its regressor, which has the same scorer."""
    accepts = {**classifier.accepts, "criterion": one_of("squared_error")}
    del accepts["class_weight"]
    regressor = replace(
        classifier,
        defaults={**classifier.defaults, **defaults},
        accepts=accepts,
        task=REGRESSION,
        gives=(Needs.VALUE,),
        fallback=_estimator_model(classifier.name, estimator, task=REGRESSION),
    )
    return replace(classifier, regressor=regressor)


_TREE = Model(
    name="tree",
    version=1,
    scorer=f"{_PACKAGE}.tree.tree_scorer:TreeScorer",
    fitter=f"{_FITTED}.trees:fit_tree",
    fit_seconds=run_times.tree,
    subcube_seconds=run_times.shared_tree,
    extension_seconds=run_times.capped_tree,
    forks=True,
    accepts={
        "max_depth": either(one_of(None), positive_integer()),
        "min_samples_leaf": positive_integer(),
        "criterion": one_of("gini"),
        "class_weight": one_of(None, "balanced"),
    },
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model("tree", "sklearn.tree.DecisionTreeClassifier"),
    candidates=_leaf_sizes,
)
_TREE = _with_tree_regressor(_TREE, "sklearn.tree.DecisionTreeRegressor")
# To rank the test rows, a tree and kNN hold the scores of many subsets.
_TREE_BY_RANKING = replace(_TREE, workspace_bytes=2**23)
_TREE = replace(
    _TREE,
    extension_seconds=run_times.capped_tree_by_mistakes,
    for_losses={"balanced": _TREE, "brier": _TREE, "log-loss": _TREE, "auc": _TREE_BY_RANKING},
)
_NAIVE_BAYES_BY_LABELS = Model(
    name="naive-bayes",
    version=2,
    scorer=f"{_PACKAGE}.bayes.bayes_scorer:BayesScorer",
    fitter=f"{_FITTED}.densities:fit_bayes",
    fit_seconds=run_times.bayes,
    subcube_seconds=run_times.shared_bayes,
    prepared_cell_bytes=8,
    defaults={"var_smoothing": 1e-9},
    accepts={"var_smoothing": between(1e-30, 1e30), "priors": one_of(None)},
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model("naive-bayes", "sklearn.naive_bayes.GaussianNB"),
)
_LDA_BY_LABELS = Model(
    name="lda",
    version=2,
    scorer=f"{_PACKAGE}.lda:DiscriminantScorer",
    fitter=f"{_FITTED}.linear_models:fit_lda",
    fit_seconds=run_times.lda,
    subcube_seconds=run_times.shared_lda,
    prepared_cell_bytes=8,
    accepts={"solver": one_of("svd"), "shrinkage": one_of(None), "priors": one_of(None)},
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model("lda", "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"),
)
_NAIVE_BAYES = _with_graded_losses(_NAIVE_BAYES_BY_LABELS)
# To rank the test rows, LDA holds their prepared columns once for each free feature.
_LDA = _with_graded_losses(_LDA_BY_LABELS, ranking_cell_bytes=32)
_KNN_CLASSIFIER = Model(
    name="knn",
    version=3,
    scorer=f"{_PACKAGE}.knn.knn_scorer:NeighboursScorer",
    fitter=f"{_FITTED}.nearest_rows:fit_neighbours",
    fit_seconds=run_times.knn,
    subcube_seconds=run_times.shared_knn,
    extension_seconds=run_times.capped_knn,
    prepared_cell_bytes=24,
    defaults={"n_neighbors": 5},
    accepts={
        "n_neighbors": positive_integer(),
        "weights": one_of("uniform"),
        "p": one_of(2),
        "metric": one_of("minkowski", "euclidean"),
    },
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model("knn", "sklearn.neighbors.KNeighborsClassifier", version=2),
)
_KNN = replace(
    _KNN_CLASSIFIER,
    for_losses={"auc": replace(_KNN_CLASSIFIER, workspace_bytes=2**24)},
    regressor=replace(
        _KNN_CLASSIFIER,
        task=REGRESSION,
        gives=(Needs.VALUE,),
        fallback=_estimator_model("knn", "sklearn.neighbors.KNeighborsRegressor", task=REGRESSION),
    ),
)
_LOGISTIC = Model(
    name="logistic",
    version=2,
    scorer=f"{_PACKAGE}.logistic.logistic_scorer:LogisticScorer",
    fitter=f"{_FITTED}.linear_models:fit_logistic",
    fit_seconds=run_times.logistic,
    subcube_seconds=run_times.logistic,
    extension_seconds=run_times.capped_logistic,
    prepared_cell_bytes=8,
    defaults={"C": 1.0, "max_iter": 1000},
    accepts={
        "C": between(1e-6, 1e6),
        "max_iter": positive_integer(),
        "class_weight": one_of(None, "balanced"),
    },
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model(
        "logistic", "sklearn.linear_model.LogisticRegression", defaults={"max_iter": 1000}
    ),
)
_LINEAR_BY_ROWS = Model(
    name="linear",
    version=1,
    scorer=f"{_PACKAGE}.linear.linear_scorer:LinearScorer",
    fitter=f"{_FITTED}.linear_models:fit_linear",
    fit_seconds=run_times.linear,
    subcube_seconds=run_times.shared_linear,
    extension_seconds=run_times.capped_linear,
    keeps_splits=True,
    prepared_cell_bytes=8,
    defaults={"alpha": 0},
    accepts={"alpha": between(0, 1e100)},
    task=REGRESSION,
    gives=(Needs.VALUE,),
    takes_weights=True,
    fallback=_estimator_model(
        "linear",
        f"{_PACKAGE}.ridge_estimator.RidgeOrLeastSquares",
        defaults={"alpha": 0},
        task=REGRESSION,
    ),
)
_LEAST_SQUARES = replace(
    _LINEAR_BY_ROWS,
    subcube_seconds=run_times.shared_least_squares,
    extension_seconds=run_times.capped_least_squares,
)
_LINEAR = replace(_LINEAR_BY_ROWS, for_losses={"squared": _LEAST_SQUARES})
_RANDOM_FOREST = Model(
    name="random-forest",
    version=2,
    balanced_version=3,
    scorer=f"{_PACKAGE}.tree.forest_scorer:ForestScorer",
    fitter=f"{_FITTED}.trees:fit_forest",
    fit_seconds=run_times.forest,
    subcube_seconds=run_times.shared_forest,
    extension_seconds=run_times.capped_forest,
    workspace_bytes=2**26,
    defaults={"n_estimators": 100, "max_features": "sqrt", "bootstrap": True},
    accepts={
        "n_estimators": positive_integer(10_000),
        "max_features": either(one_of("sqrt", "log2", None), positive_integer(), between(1e-9, 1)),
        "max_depth": either(one_of(None), positive_integer()),
        "min_samples_leaf": positive_integer(),
        "bootstrap": one_of(True, False),
        "criterion": one_of("gini"),
        "class_weight": one_of(None, "balanced"),
    },
    gives=(Needs.LABEL, Needs.PROBABILITY, Needs.SCORE),
    takes_weights=True,
    fallback=_estimator_model("random-forest", "sklearn.ensemble.RandomForestClassifier"),
)
_RANDOM_FOREST = _with_tree_regressor(
    _RANDOM_FOREST, "sklearn.ensemble.RandomForestRegressor", max_features=1.0
)
_KERNEL = replace(
    _estimator_model("kernel", f"{_PACKAGE}.kernel_estimator.KernelClassifier"),
    regressor=_estimator_model(
        "kernel", f"{_PACKAGE}.kernel_estimator.KernelRegressor", task=REGRESSION
    ),
)
_SVM = replace(
    _estimator_model("svm", "sklearn.svm.SVC"),
    regressor=_estimator_model(
        "svm", f"{_PACKAGE}.svr_estimator.StandardisedSVR", version=2, task=REGRESSION
    ),
)

MODELS = {
    model.name: model
    for model in (
        _TREE,
        _NAIVE_BAYES,
        _LDA,
        _KNN,
        _LOGISTIC,
        _LINEAR,
        _RANDOM_FOREST,
        _KERNEL,
        _SVM,
    )
}


def find_model(settings: "Settings") -> Model:
    """Return the model that scores with some settings.

    `settings.model` is a name in `MODELS`, the import path of a class, or an estimator.
    """
    name = settings.model
    if not isinstance(name, str):
        return _estimator_model(type(name).__name__, None, task=None)
    if name not in MODELS:
        if "." in name:
            return _estimator_model(name, name, task=None)
        raise FeatscapeError(
            f"unknown model {name!r}; use one of {', '.join(MODELS)}, or an import path such as "
            "sklearn.ensemble.ExtraTreesClassifier"
        )
    model = MODELS[name]
    if settings.task == REGRESSION:
        model = model.regressor or model
    if model.task != settings.task:
        raise wrong_task(f"the model {name!r}", settings.task)
    if model.fallback is None or model.can_score(settings):
        return model.for_losses.get(settings.loss.name, model)
    return replace(model.fallback, candidates=model.candidates)


def wrong_task(what: str, task: str) -> FeatscapeError:
    """Make the error for a model or a metric that does not suit the `task` of the target."""
    if task == REGRESSION:
        return FeatscapeError(
            f"{what} is for classes, but the target is taken as numbers. Choose one for "
            "regression, or set task to classification if its values are classes"
        )
    return FeatscapeError(
        f"{what} is for numbers, but the target is taken as classes. Choose one for "
        "classification, or set task to regression if its values are amounts"
    )
