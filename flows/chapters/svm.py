"""Support vector machines: the hard margin, the kernel trick and the soft margin."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.svm import SVC

from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import POINT, blobs, classes_of, points_table, read_columns
from foldwise.estimators import NotSeparableError, SupportVectorMachine
from foldwise.report import Callout, Chart, Figures, Formula, Points, Terms
from foldwise.report.blocks import Block

# libsvm takes no infinite C; on separable classes a large one gives the same answer.
NEARLY_HARD = 1e6
TOLERANCE = 1e-5
CASES = {
    "separable": "separable classes",
    "rbf": "rings, with the RBF kernel",
    "hard": "overlapping classes, hard margin",
    "soft": "overlapping classes, soft margin",
}


class Settings(Parameters):
    C: float = Field(1.0, gt=0, le=1e4, description="price of a margin violation")
    sigma: float = Field(0.8, ge=1e-3, le=1e3, description="width σ of the RBF kernel")
    noise: float = Field(0.15, ge=0, le=10, description="noise on the rings")
    points: int = Field(50, ge=20, le=2000, description="points in each of the three sets")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    """`set` names each point's set. A file without that column serves as all three."""
    if path:
        return read_columns(path, POINT, ["label"], optional=["set"])
    random, half = np.random.default_rng(settings.seed), settings.points // 2
    separable = blobs(random, [(-2, -2), (2, 2)], half)
    inner = np.repeat([0, 1], half)
    angles = np.tile(np.linspace(0, 2 * np.pi, half, endpoint=False), 2)
    circles = np.column_stack([np.cos(angles), np.sin(angles)]) * np.where(inner, 0.2, 1)[:, None]
    rings = points_table(circles + random.normal(scale=settings.noise, size=circles.shape), inner)
    overlapping = blobs(random, [(-1, -1), (1, 1)], half)
    sets = {"separable": separable, "rings": rings, "overlapping": overlapping}
    return pd.concat([one.assign(set=name) for name, one in sets.items()], ignore_index=True)


def exercise(lesson: Lesson, points: pd.DataFrame, settings: Settings) -> None:
    agreements = []

    def plane_of(name: str) -> Plane:
        chosen = points[points["set"] == name] if "set" in points else points
        if chosen.empty:
            raise ValueError(f"the column 'set' has no rows of '{name}'")
        return Plane(chosen[POINT].to_numpy(), *classes_of(chosen["label"]))

    def compared(name: str, plane: Plane, kernel: str, C: float) -> Block:
        """NumPy beside scikit-learn, or the reason that there is no solution."""
        ours = SupportVectorMachine(C, kernel, settings.sigma, tol=TOLERANCE)
        try:
            ours.fit(plane.X, plane.y)
        except NotSeparableError as error:
            return Callout("No solution", [str(error)], "warn")
        gamma = 1 / (2 * settings.sigma**2)
        theirs = SVC(
            C=min(C, NEARLY_HARD), kernel=kernel, gamma=gamma, tol=TOLERANCE, max_iter=10**7
        )
        agreements.append(plane.agreement(ours, theirs.fit(plane.X, plane.y)))
        found = {
            "accuracy": ours.score(plane.X, plane.y),
            "margin": ours.margin_[0],
            "support_vectors": len(ours.support_),
        }
        for key, value in found.items():
            lesson.record(f"{name}_{key}", value, f"{key.replace('_', ' ')}: {CASES[name]}")
        lesson.variant(name, {"kernel": kernel, "C": C}, agreement=agreements[-1], **found)
        return Figures([_drawn("NumPy", plane, ours), _drawn("scikit-learn", plane, theirs)])

    lesson.section(
        "The idea",
        "Of all the lines that part two classes, take the one that stays farthest from both. That "
        "distance, the margin, is 1/‖w‖. Lagrange multipliers turn the search into the dual "
        "problem, with one weight a for each point. Most weights come out as zero. The points that "
        "keep theirs are the support vectors, and they alone fix the boundary.",
        Formula(
            r"max Σ_{i} a_{i} − \frac{1}{2} Σ_{i} Σ_{j} a_{i} a_{j} t_{i} t_{j} K(x_{i}, x_{j})"
        ),
        Formula("subject to 0 ≤ a_{i} ≤ C and Σ_{i} a_{i} t_{i} = 0, where t = ±1"),
        Terms(
            {
                "support vector": "サポートベクトル",
                "margin maximisation": "マージン最大化",
                "dual problem": "双対問題",
                "Lagrange multiplier": "ラグランジュ乗数",
                "hard margin": "ハードマージン",
                "soft margin": "ソフトマージン",
                "slack variable": "スラック変数",
                "kernel trick": "カーネルトリック",
            }
        ),
    )
    lesson.section(
        "Separable classes: the hard margin",
        "With C infinite, no point may enter the margin. The solid line is the boundary, the "
        "dashed lines are the margins, and the support vectors are ringed.",
        compared("separable", plane_of("separable"), "linear", np.inf),
    )
    lesson.section(
        "Rings: the kernel trick",
        "No line parts a ring from its middle. But the dual uses the points only through their "
        "inner products, and a kernel can stand in for those. The margin is still straight in the "
        "kernel's feature space, and curved in ours.",
        Formula(r"K(x, x′) = exp(−\frac{‖x − x′‖^{2}}{2σ^{2}})"),
        compared("rbf", plane_of("rings"), "rbf", np.inf),
    )
    overlapping = plane_of("overlapping")
    hard = compared("hard", overlapping, "linear", np.inf)
    unsolvable = isinstance(hard, Callout)
    lesson.record(
        "hard_margin_unsolvable", unsolvable, "no hard margin where classes overlap (1 is true)"
    )
    lesson.section(
        "Overlapping classes: the soft margin",
        "Where classes overlap, no line has every point on its own side, and the dual of the hard "
        "margin grows without bound. Here is what the solver makes of a hard margin on this set:",
        hard,
        "The soft margin lets a point fall short by a slack ξ, at a price of C for each unit. In "
        f"the dual, that only caps each weight at C = {settings.C:g}. "
        "A smaller C widens the margin.",
        Formula(r"min \frac{1}{2} ‖w‖^{2} + C Σ_{i} ξ_{i}"),
        compared("soft", overlapping, "linear", settings.C),
    )
    lesson.record("agreement", min(agreements), "agreement with scikit-learn")


def _drawn(title: str, plane: Plane, model: SupportVectorMachine | SVC) -> Chart:
    vectors = model.support_vectors_
    margins = plane.contour(model.decision_function, levels=(-1, 1), dashed=True)
    rings = Points(vectors[:, 0], vectors[:, 1], colour="black", marker="ring", size=6)
    note = f"{len(vectors)} support vectors; accuracy {model.score(plane.X, plane.y):.0%}"
    return plane.chart(title, *plane.boundary(model), margins, rings, note=note)


CHAPTER = Chapter(
    "svm",
    "Support vector machines (サポートベクターマシン)",
    Settings,
    load,
    exercise,
    published={
        "separable_accuracy": Published(1.0),
        "rbf_accuracy": Published(1.0),
        "hard_margin_unsolvable": Published(1.0),
        "agreement": Published(0.99, at_least=True),
    },
)
