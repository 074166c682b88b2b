"""k nearest neighbours on two overlapping classes."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import POINT, blobs, classes_of, read_columns
from foldwise.estimators import NeighboursClassifier
from foldwise.report import Chart, Figures, Formula, Line, Reference, Terms
from foldwise.search import PathSearchCV

LARGEST_K_TRIED = 25


class Settings(Parameters):
    k: int = Field(3, ge=1, le=1000, description="neighbours that vote, shown beside 1 and 10")
    points: int = Field(25, ge=10, le=5000, description="points in each class")
    folds: int = Field(5, ge=2, le=10, description="folds of cross-validation")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    if path:
        return read_columns(path, POINT, ["label"])
    return blobs(np.random.default_rng(settings.seed), [(-1, -1), (1, 1)], settings.points)


def exercise(lesson: Lesson, points: pd.DataFrame, settings: Settings) -> None:
    X, (y, names) = points[POINT].to_numpy(), classes_of(points["label"], most=8)
    plane = Plane(X, y, names)
    lesson.section(
        "The idea",
        "Nothing is fitted. To classify a point, find the k training points nearest to it and "
        "take their majority. With k = 1 every training point rules its own patch, noise and all. "
        "A larger k outvotes single points, so the boundary grows smoother.",
        Formula("ŷ(x) = argmax_{c} Σ_{i ∈ N_{k}(x)} [y_{i} = c]"),
        Formula("N_{k}(x): the k rows with the least ‖x − x_{i}‖"),
        Terms(
            {
                "k nearest neighbours": "k近傍法",
                "Euclidean distance": "ユークリッド距離",
                "majority vote": "多数決",
                "decision boundary": "決定境界",
                "hyperparameter": "ハイパーパラメータ",
                "cross-validation": "交差検証",
            }
        ),
    )

    in_numpy, in_sklearn, agreements = [], [], []
    for k in sorted({1, settings.k, 10}):
        ours, theirs = NeighboursClassifier(k).fit(X, y), KNeighborsClassifier(k).fit(X, y)
        agreements.append(plane.agreement(ours, theirs))
        accuracy = ours.score(X, y)
        lesson.record(f"train_accuracy_k{k}", accuracy, f"training accuracy at k = {k}")
        lesson.variant(f"k = {k}", {"k": k}, train_accuracy=accuracy, agreement=agreements[-1])
        in_numpy.append(plane.chart(f"NumPy, k = {k}", plane.regions(ours.predict)))
        in_sklearn.append(plane.chart(f"scikit-learn, k = {k}", plane.regions(theirs.predict)))
    lesson.record("agreement", min(agreements), "agreement with scikit-learn")
    lesson.section(
        "NumPy beside scikit-learn",
        f"The two agree on {min(agreements):.1%} of a grid of {len(plane.grid):,} points, at the "
        "k where they agree least.",
        Figures(in_numpy + in_sklearn, columns=len(in_numpy)),
    )

    ks = list(range(1, min(LARGEST_K_TRIED, len(X) // 2) + 1))
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=settings.seed)
    search = PathSearchCV(
        KNeighborsClassifier(), {"n_neighbors": ks}, cv=folds, return_train_score=True
    ).fit(X, y)
    best = search.best_params_["n_neighbors"]
    lesson.record("best_k", best, "k chosen by cross-validation")
    lesson.record("best_cv_accuracy", search.best_score_, "cross-validated accuracy at that k")
    lesson.variant("k by CV", {"k": best}, cv_accuracy=search.best_score_)
    curves = [
        Line(ks, search.cv_results_["mean_train_score"], "training", dots=True),
        Line(ks, search.cv_results_["mean_test_score"], "cross-validation", dots=True),
    ]
    lesson.section(
        "Choosing k",
        "Training accuracy cannot choose k: at k = 1 each point is its own nearest neighbour, and "
        f"the score is perfect. Cross-validation scores points that had no vote, and picks k = "
        f"{best}, at {search.best_score_:.1%}.",
        Chart("Accuracy by k", "k", "accuracy", [*curves, Reference(x=best)]),
    )


CHAPTER = Chapter(
    "knn",
    "k nearest neighbours (k近傍法)",
    Settings,
    load,
    exercise,
    published={"agreement": Published(1.0)},
)
