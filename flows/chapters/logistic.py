"""Logistic regression on the Titanic's passengers."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.metrics import confusion_matrix, precision_recall_curve

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.core.metrics import METRICS, Answers
from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import bundled, classes_of, read_columns
from foldwise.estimators import Logistic
from foldwise.report import (
    Chart,
    Figures,
    Formula,
    HeatMap,
    Line,
    Note,
    Points,
    Reference,
    Table,
    Terms,
)

OUTCOMES = ["died", "survived"]
SCORES = ("accuracy", "recall", "precision", "f1")
INPUTS = {"majority": "the majority's outcome", "fare": "the fare", "two_feature": "two features"}
PASSES_DRAWN = 30


class Settings(Parameters):
    strength: float = Field(1.0, ge=0, description="the penalty λ, which is scikit-learn's alpha")
    threshold: float = Field(0.5, gt=0, lt=1, description="least probability to predict survival")
    learning_rate: float = Field(0.5, gt=0, description="step of gradient descent and of SGD")
    batch_size: int = Field(16, ge=1, description="rows in each step of SGD")
    max_iter: int = Field(1000, ge=1, le=5000, description="most passes over the data")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    numbers, labels = ["Pclass", "Age", "Fare"], ["Sex", "Survived"]
    table = read_columns(path or bundled("titanic.csv"), numbers, labels, may_be_blank=["Age"])
    table["Sex"] = table["Sex"].astype(str).str.casefold()
    if strange := set(table["Sex"]) - {"male", "female"}:
        raise InputError(f"'Sex' holds {listed(sorted(strange))}.", "Write male or female there.")
    return table


def exercise(lesson: Lesson, passengers: pd.DataFrame, settings: Settings) -> None:
    survived, _ = classes_of(passengers["Survived"])
    lesson.section(
        "From likelihood to gradient",
        "The sigmoid turns a linear score into a probability h. Each outcome is a Bernoulli trial "
        "with that probability, so the likelihood of the data is a product over the rows. Its "
        "negative logarithm, the cross-entropy, is a sum and does not underflow. Since "
        "σ′ = σ(1 − σ), the gradient comes out as error times input. No formula gives the point "
        "where it is zero, so we walk downhill to it.",
        Formula(r"h = σ(θ^{T}x) = \frac{1}{1 + e^{−θ^{T}x}}"),
        Formula("L(θ) = Π_{i} h_{i}^{y_{i}} (1 − h_{i})^{1 − y_{i}}"),
        Formula(r"J = −\frac{1}{m} Σ_{i} [y_{i} log h_{i} + (1 − y_{i}) log(1 − h_{i})]"),
        Formula(r"∇J = \frac{1}{m} Σ_{i} (h_{i} − y_{i}) x_{i}"),
        Terms(
            {
                "sigmoid function": "シグモイド関数",
                "Bernoulli distribution": "ベルヌーイ分布",
                "likelihood": "尤度",
                "cross-entropy": "交差エントロピー",
                "gradient descent": "勾配降下法",
                "stochastic gradient descent": "確率的勾配降下法",
                "missing value": "欠損値",
                "confusion matrix": "混同行列",
                "accuracy": "正解率",
                "recall": "再現率",
                "precision": "適合率",
                "F-measure": "F値",
            }
        ),
    )

    fare = passengers[["Fare"]].to_numpy()
    by_fare = Logistic(settings.strength, tol=1e-9).fit(fare, survived)
    lesson.record("fare_coef", by_fare.coef_[0, 0], "weight of the fare")
    lesson.record("fare_intercept", by_fare.intercept_[0], "intercept, on the fare alone")
    fares = np.linspace(fare.min(), fare.max(), 200)
    curve = Line(fares, by_fare.predict_proba(fares[:, None])[:, 1], "P(survived)", "red")
    dots = Points(fare[:, 0], survived, "passengers", size=2)
    lesson.section(
        "One feature: the fare",
        f"Each unit of fare multiplies the odds of survival by {np.exp(by_fare.coef_[0, 0]):.4f}.",
        Chart("Survival and fare", "Fare", "survived", [dots, curve]),
    )

    age_fill = passengers["Age"].fillna(passengers["Age"].mean())
    gender = passengers["Sex"] == "male"
    X = np.column_stack([age_fill, passengers["Pclass"] + gender])
    model = Logistic(settings.strength, tol=1e-9).fit(X, survived)
    child = model.predict_proba([[10, 1]])[0, 1]
    lesson.record(
        "survival_age10_value1", child, "chance of survival for a girl of 10 in first class"
    )
    jitter = np.random.default_rng(settings.seed).uniform(-0.2, 0.2, X.shape) * np.array([0, 1])
    plane = Plane(X + jitter, survived, OUTCOMES, ("AgeFill", "Pclass_Gender"))
    lesson.section(
        "Two features, one of them made",
        f"AgeFill is the age, with the mean filled in for the {passengers['Age'].isna().sum()} "
        "that are missing. Gender is 1 for male and 0 for female. Pclass_Gender adds it to the "
        "ticket class, so it runs from 1, a woman in first class, to 4, a man in third. A girl of "
        f"10 in first class survives with probability {child:.3f}.",
        plane.chart(
            "The boundary at probability 0.5",
            *plane.boundary(model),
            note="Points are spread a little up and down so that they do not hide each other.",
        ),
    )

    descents = []
    for solver, title in {"gradient_descent": "gradient descent", "sgd": "SGD"}.items():
        options = settings.model_dump(
            include={"strength", "learning_rate", "batch_size", "max_iter"}
        )
        walker = Logistic(solver=solver, random_state=settings.seed, **options)
        costs = walker.fit(X, survived).cost_history_
        lesson.variant(solver, options | {"solver": solver}, costs, passes=len(costs) - 1)
        lesson.record(f"{solver}_cost_after_one_pass", costs[1], f"cost after one pass of {title}")
        drawn = costs[: PASSES_DRAWN + 1]
        descents.append(Line(range(len(drawn)), drawn, title, dots=True))
    lesson.section(
        "Gradient descent and SGD",
        "Gradient descent reads every row to take one step. SGD takes a step after every "
        f"{settings.batch_size} rows, so one pass over the data takes it much further, but its "
        "steps are noisy and must shrink before it can settle.",
        Formula("θ ← θ − η ∇J"),
        Chart("Cost per pass", "passes over the data", "J", descents),
    )

    def scores(name: str, probabilities: Array) -> dict[str, float | None]:
        named = (probabilities[:, 1] >= settings.threshold).astype(int)
        answers = Answers(survived, probabilities, positive=1, decided=named)
        found = {score: METRICS[score].score(answers) for score in SCORES}
        defined = {score: value for score, value in found.items() if value is not None}
        for score, value in defined.items():
            lesson.record(f"{name}_{score}", value, f"{METRICS[score].title}, from {INPUTS[name]}")
        lesson.variant(name, {"threshold": settings.threshold}, **defined)
        return found

    probabilities = model.predict_proba(X)
    majority = np.eye(2)[np.full(len(X), np.bincount(survived).argmax())]
    predicted = (majority, by_fare.predict_proba(fare), probabilities)
    rows = [
        [title, *scores(name, each).values()]
        for (name, title), each in zip(INPUTS.items(), predicted, strict=True)
    ]
    counts = confusion_matrix(survived, probabilities[:, 1] >= settings.threshold)
    precision, recall, thresholds = precision_recall_curve(survived, probabilities[:, 1])
    trade = [Line(thresholds, recall[:-1], "recall"), Line(thresholds, precision[:-1], "precision")]
    lesson.section(
        "Evaluation",
        "Recall is the share of survivors that the model finds, precision the share of its "
        "predicted survivors who did survive, and F their harmonic mean. Accuracy flatters: naming "
        "the commoner outcome for everybody already scores "
        f"{lesson.results['majority_accuracy']:.1%}. "
        "Lowering the threshold buys recall and pays in precision.",
        Table(["predicting from", "accuracy", "recall", "precision", "F"], rows),
        Figures(
            [
                HeatMap(
                    "Confusion matrix",
                    OUTCOMES,
                    OUTCOMES,
                    counts,
                    x_label="predicted",
                    y_label="actual",
                ),
                Chart(
                    "The threshold's trade",
                    "threshold",
                    "",
                    [*trade, Reference(x=settings.threshold)],
                ),
            ]
        ),
        Note(
            "As in the course, these scores are on the training rows. Its data is Kaggle's Titanic "
            "training set, from Paul Hendricks's R package titanic (CC0)."
        ),
    )


CHAPTER = Chapter(
    "logistic",
    "Logistic regression (ロジスティック回帰): Titanic",
    Settings,
    load,
    exercise,
    published={
        "fare_coef": Published(0.01519666, 1e-5),
        "fare_intercept": Published(-0.94131796, 1e-4),
        "survival_age10_value1": Published(0.96245, 1e-4),
        "fare_accuracy": Published(0.6655, 1e-4),
        "two_feature_accuracy": Published(0.7688, 1e-4),
    },
    problem={"target": "Survived", "models": "logistic", "rule": "Sex == female"},
)
