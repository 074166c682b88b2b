"""Principal components of the Wisconsin breast cancer data."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from foldwise.core.errors import InputError
from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import classes_of, read_columns
from foldwise.estimators import PrincipalComponents
from foldwise.reading import ReadOptions, read_table
from foldwise.report import Chart, Columns, Figures, Formula, Line, Note, Reference, Table, Terms
from foldwise.steps.data.exclusion import usable_columns

# The label as this chapter, Kaggle (B or M) and scikit-learn (0 for malignant) name it.
LABELS = ("malignant", "diagnosis", "target")


class Settings(Parameters):
    components: int = Field(2, ge=1, description="components to compare with all the features")
    ratio: float = Field(0.9, gt=0, le=1, description="cumulative ratio to reach")
    test_size: float = Field(0.25, gt=0, lt=1, description="share of the rows that is held out")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    if path is None:
        tumours, label = load_breast_cancer(as_frame=True).frame, "target"
    else:
        table = read_table(path, ReadOptions())
        label = next((name for name in table.columns if name.casefold() in LABELS), LABELS[0])
        usable, _, _ = usable_columns(table, {label: "target"}, (), ())
        features = [name for name in usable if table.columns[name].type == "number"]
        if len(features) < 2:
            raise InputError("The data has fewer than two columns of numbers.", "Add features.")
        tumours = read_columns(table, features, [label])
    second_class, _ = classes_of(tumours.pop(label))
    return tumours.assign(malignant=1.0 * (second_class == (label.casefold() != "target")))


def exercise(lesson: Lesson, tumours: pd.DataFrame, settings: Settings) -> None:
    X, y = tumours.drop(columns="malignant").to_numpy(), tumours["malignant"].to_numpy(int)
    lesson.section(
        "The idea",
        "Columns that move together say the same thing twice. Principal component analysis looks "
        "for the direction along which the rows vary most, then for the best one at right angles "
        "to it, and so on. Maximising the variance of a unit-length projection, with a Lagrange "
        "multiplier, gives an eigenvalue problem. The directions are the eigenvectors of the "
        "covariance matrix, and each eigenvalue is the variance along its own.",
        Formula("Var(X) a_{k} = λ_{k} a_{k}"),
        Formula(r"contribution ratio c_{k} = \frac{λ_{k}}{Σ_{j} λ_{j}}"),
        Terms(
            {
                "principal component analysis": "主成分分析",
                "dimensionality reduction": "次元圧縮",
                "standardisation": "標準化",
                "covariance matrix": "分散共分散行列",
                "eigenvalue": "固有値",
                "eigenvector": "固有ベクトル",
                "contribution ratio": "寄与率",
                "cumulative contribution ratio": "累積寄与率",
            }
        ),
    )

    X_train, X_test, y_train, y_test = train_test_split(
        X, y, test_size=settings.test_size, random_state=settings.seed
    )
    scaler = StandardScaler().fit(X_train)
    X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
    pca = PrincipalComponents().fit(X_train)
    ratios, cumulative = pca.contribution_ratio_, pca.cumulative_ratio_
    enough, order = pca.components_for(settings.ratio), np.arange(1, len(ratios) + 1)
    lesson.record("ratio_1", ratios[0], "contribution ratio of the first component")
    lesson.record("ratio_2", ratios[1], "contribution ratio of the second component")
    lesson.record("cumulative_2", cumulative[1], "cumulative ratio of two components")
    lesson.record("components_for_ratio", enough, f"components that reach {settings.ratio:.0%}")
    running = (Line(order, cumulative, dots=True), Reference(y=settings.ratio))
    plane = Plane(pca.transform(X_train)[:, :2], y_train, ["benign", "malignant"], ("PC1", "PC2"))
    lesson.section(
        "How much each component holds",
        f"The {X.shape[1]} features are standardised first, on the {len(X_train)} training rows "
        f"alone, or the one in the largest units would win. Two components hold "
        f"{cumulative[1]:.1%} of the variance, and {enough} reach {settings.ratio:.0%}.",
        Figures(
            [
                Chart("Contribution ratio", "component", "ratio", [Columns(order, ratios)]),
                Chart("Cumulative ratio", "components", "ratio", running),
            ]
        ),
        plane.chart("The training rows in two dimensions", note="PCA never saw the labels."),
    )

    inputs = {X.shape[1]: (X_train, X_test)}
    for count in sorted({2, settings.components, enough} - {X.shape[1]}):
        reduced = PrincipalComponents(count).fit(X_train)
        inputs[count] = reduced.transform(X_train), reduced.transform(X_test)
    rows = []
    for count, (train, test) in inputs.items():
        classifier = LogisticRegressionCV(
            cv=10, scoring="accuracy", l1_ratios=(0,), max_iter=1000, use_legacy_attributes=False
        )
        accuracy = classifier.fit(train, y_train).score(test, y_test)
        name = f"all {count} features" if count == X.shape[1] else f"{count} components"
        lesson.record(f"accuracy_{count}", accuracy, f"test accuracy with {name}")
        lesson.variant(name, {"dimensions": count}, accuracy=accuracy)
        held = cumulative[min(count, len(cumulative)) - 1]
        rows.append([name, held, accuracy, f"{round(accuracy * len(test))} of {len(test)}"])
    lesson.section(
        "What the reduction costs",
        "A logistic regression, with its penalty chosen by 10-fold cross-validation, is fitted to "
        "each version of the training rows and scored on the test rows.",
        Table(["input", "cumulative ratio", "test accuracy", "right"], rows),
        Note(
            "The course's data is Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and "
            "Mangasarian, as scikit-learn ships it."
        ),
    )


CHAPTER = Chapter(
    "pca",
    "Principal component analysis (主成分分析): breast cancer",
    Settings,
    load,
    exercise,
    published={
        "accuracy_30": Published(0.972, 5e-4),
        "ratio_1": Published(0.43315126, 1e-8),
        "ratio_2": Published(0.19586506, 1e-8),
        "cumulative_2": Published(0.62901632, 1e-8),
        "accuracy_2": Published(0.937, 5e-4),
    },
)
