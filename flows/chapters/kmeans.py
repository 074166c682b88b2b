"""k-means on three groups of points."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.spatial.distance import cdist
from sklearn import cluster
from sklearn.metrics import adjusted_rand_score, silhouette_score

from foldwise.core.arrays import Array
from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import POINT, blobs, read_columns
from foldwise.estimators import KMeans
from foldwise.report import Chart, Figures, Formula, Line, Points, Reference, Terms

TRUE_CENTRES = [(-5.0, -5.0), (5.0, -5.0), (0.0, 5.0)]
STARTS = 30
LARGEST_K_TRIED = 8


class Settings(Parameters):
    k: int = Field(3, ge=1, le=20, description="number of clusters")
    points: int = Field(100, ge=10, le=3000, description="points in each group")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    if path:
        return read_columns(path, POINT)
    return blobs(np.random.default_rng(settings.seed), TRUE_CENTRES, settings.points)[POINT]


def exercise(lesson: Lesson, points: pd.DataFrame, settings: Settings) -> None:
    X, k, seed = points.to_numpy(), settings.k, settings.seed
    lesson.section(
        "The idea",
        "k-means groups points that have no labels. Place k centres, give each point to its "
        "nearest centre, move each centre to the mean of its points, and repeat until nothing "
        "moves. Neither step can raise the inertia J, so it always comes to rest, though not "
        "always at the best answer.",
        Formula("J = Σ_{i} min_{k} ‖x_{i} − μ_{k}‖^{2}"),
        Formula(r"μ_{k} ← \frac{1}{|C_{k}|} Σ_{i ∈ C_{k}} x_{i}"),
        Terms(
            {
                "k-means": "k平均法",
                "unsupervised learning": "教師なし学習",
                "clustering": "クラスタリング",
                "centre": "重心",
                "initial value": "初期値",
                "local optimum": "局所解",
                "elbow method": "エルボー法",
                "silhouette coefficient": "シルエット係数",
            }
        ),
    )

    starts = [KMeans(k, init="random", tol=0, random_state=seed + i).fit(X) for i in range(STARTS)]
    lowest = min(model.inertia_ for model in starts)
    good = [model for model in starts if model.inertia_ <= lowest * (1 + 1e-6)]
    slowest = max(good, key=lambda model: model.n_iter_)
    history = slowest.centre_history_
    shown = np.unique(np.linspace(0, max(len(history) - 2, 0), 4).round().astype(int))
    lesson.variant("good start", {"k": k, "init": "random"}, _inertias(X, history), inertia=lowest)
    lesson.section(
        "Step by step",
        "The centres start on points drawn at random. The lines trace where they have been.",
        Figures(
            [_drawn(f"Iteration {i}" if i else "The start", X, history[: i + 1]) for i in shown],
            columns=len(shown),
        ),
    )

    ours = KMeans(k, n_init=10, random_state=seed).fit(X)
    theirs = cluster.KMeans(k, n_init=10, random_state=seed).fit(X)
    agreement = adjusted_rand_score(ours.labels_, theirs.labels_)
    lesson.record("agreement", agreement, "agreement with scikit-learn (adjusted Rand index)")
    lesson.record("inertia", ours.inertia_, "inertia")
    if lesson.own_data:
        error = cdist(ours.cluster_centers_, TRUE_CENTRES).min(axis=1).max()
        lesson.record("centre_error", error, "farthest centre from a true one")
    worst = max(starts, key=lambda model: model.inertia_)
    lesson.record("bad_start_inertia", worst.inertia_, "inertia after the worst start")
    costs = _inertias(X, worst.centre_history_)
    lesson.variant("bad start", {"k": k, "init": "random"}, costs, inertia=worst.inertia_)
    lesson.section(
        "Good and bad starts",
        f"Of {STARTS} random starts, {STARTS - len(good)} came to rest above the lowest inertia. "
        "The cure is to spread the starting centres out (k-means++) and keep the best of several "
        f"starts. Done so, NumPy and scikit-learn have an adjusted Rand index of {agreement:.3f}, "
        "where 1 means the same grouping.",
        Figures(
            [
                _drawn(f"Worst start: J = {worst.inertia_:,.0f}", X, worst.centre_history_),
                _drawn(f"NumPy: J = {ours.inertia_:,.0f}", X, ours.cluster_centers_[None]),
                _drawn(
                    f"scikit-learn: J = {theirs.inertia_:,.0f}", X, theirs.cluster_centers_[None]
                ),
            ],
            columns=3,
        ),
    )

    inertias, silhouettes = {}, {}
    for count in range(1, max(LARGEST_K_TRIED, k) + 1):
        model = KMeans(count, n_init=10, random_state=seed).fit(X)
        scores = {"inertia": model.inertia_}
        inertias[count] = model.inertia_
        if 1 < count < len(X):
            silhouette = silhouette_score(X, model.labels_, sample_size=2000, random_state=seed)
            scores["silhouette"] = silhouettes[count] = silhouette
        lesson.variant(f"k = {count}", {"k": count, "init": "k-means++"}, **scores)
    best = max(silhouettes, key=lambda count: silhouettes[count])
    lesson.record("best_k", best, "k with the best silhouette")
    lesson.record("best_silhouette", silhouettes[best], "best silhouette")
    elbow = Line(list(inertias), list(inertias.values()), dots=True)
    peak = Line(list(silhouettes), list(silhouettes.values()), dots=True)
    lesson.section(
        "How many clusters?",
        "Inertia falls with every further centre, so look for the elbow where it stops falling "
        "fast. The silhouette compares a point's mean distance a to its own cluster with its mean "
        f"distance b to the next nearest. Its mean is highest at k = {best}.",
        Formula(r"s = \frac{b − a}{max(a, b)}"),
        Figures(
            [
                Chart("The elbow", "k", "inertia J", [elbow]),
                Chart("The silhouette", "k", "mean s", [peak, Reference(x=best)]),
            ]
        ),
    )


def _inertias(X: Array, history: Array) -> list[float]:
    return [cdist(X, centres, "sqeuclidean").min(axis=1).sum() for centres in history]


def _drawn(title: str, X: Array, history: Array) -> Chart:
    """The points by their nearest centre at the end of `history`, with each centre's trail."""
    trails = [Line(xs, ys, colour="black", width=1) for xs, ys in history.transpose(1, 2, 0)]
    centres = Points(history[-1, :, 0], history[-1, :, 1], colour="black", marker="cross", size=6)
    return Plane(X, cdist(X, history[-1]).argmin(axis=1), ()).chart(title, *trails, centres)


CHAPTER = Chapter(
    "kmeans",
    "k-means (k平均法)",
    Settings,
    load,
    exercise,
    # The mean of 100 unit normal points has a standard error of 0.1 on each axis.
    published={"agreement": Published(1.0), "centre_error": Published(0.0, 0.4)},
)
