"""Week 3 of Andrew Ng's course: logistic regression, optimisers and regularisation."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import Pipeline

from foldwise.core.errors import InputError
from foldwise.course import SEED, Chapter, Lesson, Parameters, Plane, Published
from foldwise.course.data import POINT, blobs, classes_of, points_table, read_columns
from foldwise.estimators import LeastSquares, Logistic, PolynomialFeatures, logistic_cost, sigmoid
from foldwise.reading import ReadOptions, read_table
from foldwise.report import Chart, Figures, Formula, Line, Note, Reference, Table, Terms
from foldwise.search import PathSearchCV

FILES = ("ex2data1.txt", "ex2data2.txt")
OPTIMISERS = {
    "gradient_descent": "gradient descent",
    "conjugate_gradient": "conjugate gradient",
    "bfgs": "BFGS",
    "lbfgs": "L-BFGS",
}
SUBSCRIPTS = "₀₁₂₃₄₅"
SAME_COST = 1e-6
STRENGTHS = np.logspace(-3, 2, 11)


class Settings(Parameters):
    strength: float = Field(1.0, gt=0, description="the penalty λ, shown between 0 and 100")
    degree: int = Field(6, ge=1, le=10, description="degree of the polynomial features")
    learning_rate: float = Field(4.0, gt=0, description="step of gradient descent")
    folds: int = Field(5, ge=2, le=10, description="folds of cross-validation")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    """`file` is 1 for the exam scores and 2 for the microchip tests."""
    if path is None:
        random = np.random.default_rng(settings.seed)
        exams, chips = random.uniform(30, 100, (100, 2)), random.uniform(-0.8, 1.1, (118, 2))
        admitted = random.random(100) < sigmoid(0.2 * (exams.sum(axis=1) - 125))
        off_centre = ((chips - 0.15) ** 2).sum(axis=1) + 0.5 * chips.prod(axis=1)
        accepted = random.random(118) < sigmoid(6 * (0.5 - off_centre))
        parts = [points_table(exams, admitted), points_table(chips, accepted)]
    elif path.is_file() and path.name not in FILES:
        return read_columns(path, [*POINT, "label", "file"])
    elif all((path / name).is_file() for name in FILES):
        options = ReadOptions(names=(*POINT, "label"))
        parts = [read_columns(read_table(path / f, options), [*POINT, "label"]) for f in FILES]
    else:
        raise InputError(
            f"{path} is not a folder that holds {' and '.join(FILES)}.",
            "Put the course's two files in one folder, and name the folder with --data.",
        )
    table = pd.concat([p.assign(file=i + 1.0) for i, p in enumerate(parts)], ignore_index=True)
    table.attrs["notes"] = [note for part in parts for note in part.attrs.get("notes", [])]
    return table


def exercise(lesson: Lesson, table: pd.DataFrame, settings: Settings) -> None:
    def plane_of(file: int, names: list[str], axes: list[str]) -> Plane:
        rows = table[table["file"] == file]
        return Plane(rows[POINT].to_numpy(), classes_of(rows["label"])[0], names, axes)

    exams = plane_of(1, ["not admitted", "admitted"], ["exam 1", "exam 2"])
    chips = plane_of(2, ["rejected", "accepted"], ["test 1", "test 2"])
    hypothesis(lesson)
    linear_boundary(lesson, exams, settings)
    curved_boundary(lesson, chips, settings)
    one_vs_all(lesson, settings)
    regularised_regression(lesson, settings)


def hypothesis(lesson: Lesson) -> None:
    z, h = np.linspace(-8, 8, 200), np.linspace(0.01, 0.99, 200)
    costs = [Line(h, -np.log(h), "y = 1"), Line(h, -np.log(1 - h), "y = 0")]
    X = np.array([(a, b) for a in np.arange(0.5, 10) for b in (1, 3, 5, 7, 9)])
    theta = np.array([5, -1, 0])
    plane = Plane(X, sigmoid(theta[0] + X @ theta[1:]) >= 0.5, ["predicts 0", "predicts 1"])
    boundary = plane.contour(lambda points: theta[0] + points @ theta[1:])
    lesson.section(
        "The hypothesis and its cost",
        "The hypothesis h is the sigmoid of a linear score, read as the probability that y = 1. "
        "One example costs nothing if h is sure and right, and without limit if it is sure and "
        "wrong. We predict 1 where the score is 0 or more: for θ = (5, −1, 0), where x₁ ≤ 5. "
        "Regularisation adds a price on every weight but the intercept.",
        Formula(
            r"J = −\frac{1}{m} Σ [y log h + (1 − y) log(1 − h)] + \frac{λ}{2m} Σ_{j≥1} θ_{j}^{2}"
        ),
        Terms(
            {
                "hypothesis": "仮説関数",
                "cost function": "コスト関数",
                "decision boundary": "決定境界",
                "conjugate gradient": "共役勾配法",
                "quasi-Newton method": "準ニュートン法",
                "overfitting": "過学習",
                "underfitting": "未学習",
                "regularisation": "正則化",
                "one-vs-all": "一対他",
                "normal equation": "正規方程式",
            }
        ),
        Figures(
            [
                Chart("The sigmoid", "z", "σ(z)", [Line(z, sigmoid(z)), Reference(y=0.5)]),
                Chart("The cost of one example", "h", "cost", costs),
                plane.chart("θ = (5, −1, 0)", boundary),
            ],
            columns=3,
        ),
    )


def linear_boundary(lesson: Lesson, exams: Plane, settings: Settings) -> None:
    X, y = exams.X, exams.y
    cost, gradient = logistic_cost(np.zeros(3), X, y)
    model = Logistic(strength=0, tol=1e-10).fit(X, y)
    optimum, admission = model.cost_history_[-1], model.predict_proba([[45, 85]])[0, 1]
    lesson.record("cost_at_zero", cost, "cost at θ = 0")
    for j, slope in enumerate(gradient):
        lesson.record(f"gradient_{j}", slope, f"gradient for θ{SUBSCRIPTS[j]} at θ = 0")
    lesson.record("cost_at_optimum", optimum, "cost at the optimum")
    for j, theta in enumerate(np.r_[model.intercept_, model.coef_[0]]):
        lesson.record(f"theta_{j}", theta, f"θ{SUBSCRIPTS[j]} at the optimum")
    lesson.record("admission_45_85", admission, "chance of admission with scores of 45 and 85")
    lesson.record("exam_accuracy", model.score(X, y), "training accuracy on the exams")

    rows, curves = [], []
    for solver, name in OPTIMISERS.items():
        costs = Logistic(0, solver, settings.learning_rate).fit(X, y).cost_history_
        reached = np.flatnonzero(costs <= optimum + SAME_COST)
        iterations = {"iterations": int(reached[0])} if len(reached) else {}
        if iterations:
            lesson.record(f"{solver}_iterations", int(reached[0]), f"iterations of {name}")
        lesson.variant(name, {"solver": solver}, costs, final_cost=costs[-1], **iterations)
        rows.append([name, iterations.get("iterations"), costs[-1]])
        gaps = np.maximum(costs[1:] - optimum, SAME_COST / 10)
        curves.append(Line(np.arange(1, len(costs)), gaps, name))
    lesson.section(
        "Admission from two exams",
        f"At θ = 0 every h is ½, so the cost is log 2. At the optimum it is {optimum:.4f}, and a "
        f"student with scores of 45 and 85 is admitted with probability {admission:.3f}. Gradient "
        "descent needs a learning rate and many steps. The other optimisers search for their own "
        "step length, and use past gradients to choose a better direction.",
        Figures(
            [
                exams.chart("A linear boundary", *exams.boundary(model)),
                Chart(
                    "Four optimisers", "iteration", "J − least J", curves, log_x=True, log_y=True
                ),
            ]
        ),
        Table(["optimiser", f"iterations to within {SAME_COST:g}", "final cost"], rows),
        Note(
            "The course's two files may not be redistributed, so by default the data is generated. "
            f"To check the published figures, pass a folder with {' and '.join(FILES)} as --data."
        ),
    )


def curved_boundary(lesson: Lesson, chips: Plane, settings: Settings) -> None:
    X, y, degree = chips.X, chips.y, settings.degree
    folds = StratifiedKFold(settings.folds, shuffle=True, random_state=settings.seed)

    def classifier(degree: int, strength: float) -> Pipeline:
        terms = PolynomialFeatures(degree, include_bias=False)
        return Pipeline([("terms", terms), ("fit", Logistic(strength, "bfgs"))])

    def drawn(title: str, degree: int, strength: float) -> tuple[Chart, float]:
        model = classifier(degree, strength).fit(X, y)
        accuracy, params = model.score(X, y), {"degree": degree, "strength": strength}
        lesson.variant(title, params, model["fit"].cost_history_, train_accuracy=accuracy)
        note = f"training accuracy {accuracy:.1%}"
        return chips.chart(title, *chips.boundary(model), note=note), accuracy

    strengths = (0, settings.strength, 100)
    charts, accuracies = zip(*(drawn(f"λ = {s:g}", degree, s) for s in strengths), strict=True)
    for key, strength, accuracy in zip(
        ("overfit", f"degree{degree}", "underfit"), strengths, accuracies, strict=True
    ):
        lesson.record(f"{key}_accuracy", accuracy, f"accuracy on the chips at λ = {strength:g}")

    search = PathSearchCV(
        classifier(degree, 1),
        {"fit__strength": STRENGTHS},
        scoring="neg_log_loss",
        cv=folds,
        return_train_score=True,
    ).fit(X, y)
    best = float(search.best_params_["fit__strength"])
    lesson.record("best_strength", best, "λ chosen by cross-validation")
    lesson.record("best_cv_log_loss", -search.best_score_, "cross-validated log loss at that λ")
    losses = [
        Line(STRENGTHS, -search.cv_results_["mean_train_score"], "training", dots=True),
        Line(STRENGTHS, -search.cv_results_["mean_test_score"], "cross-validation", dots=True),
    ]
    lesson.section(
        "Overfitting, and two cures",
        f"No line parts these microchips, so the two tests are expanded into all "
        f"{(degree + 1) * (degree + 2) // 2} terms up to degree {degree}. With no penalty the "
        "boundary twists around single points: it overfits. At λ = 100 the weights are too small "
        "to follow the shape: it underfits.",
        Figures(charts, columns=3),
        f"Training loss always favours the smaller λ, so cross-validation chooses: λ = {best:.3g}. "
        "The other cure is fewer features. Degree 2 cannot twist, even with no penalty.",
        Figures(
            [
                Chart("Choosing λ", "λ", "log loss", [*losses, Reference(x=best)], log_x=True),
                drawn(f"λ = {best:.3g}, by CV", degree, best)[0],
                drawn("Degree 2, λ = 0", 2, 0)[0],
            ],
            columns=3,
        ),
    )


def one_vs_all(lesson: Lesson, settings: Settings) -> None:
    points = blobs(np.random.default_rng(settings.seed), [(-2, -1), (2, -1), (0, 2.5)], 40)
    plane = Plane(points[POINT].to_numpy(), *classes_of(points["label"], most=3))
    model = Logistic(settings.strength).fit(plane.X, plane.y)
    accuracy = model.score(plane.X, plane.y)
    lesson.record("one_vs_all_accuracy", accuracy, "accuracy of one-vs-all")
    scores = model.decision_function(plane.grid)
    lines = [plane.contour(lambda _, c=c: scores[:, c], colour=c, dashed=True) for c in range(3)]  # type: ignore[misc]
    lesson.section(
        "More than two classes",
        "Fit one classifier for each class against all the others (dashed), and predict the class "
        f"whose classifier is surest (shaded). It gets {accuracy:.1%} of these points right.",
        plane.chart("One-vs-all", plane.regions(model.predict), *lines),
    )


def regularised_regression(lesson: Lesson, settings: Settings) -> None:
    random = np.random.default_rng(settings.seed)
    x = random.uniform(-1, 1, (30, 1))
    X, y = x ** np.arange(1, 6), np.sin(3 * x[:, 0]) + random.normal(scale=0.2, size=30)
    thetas = {}
    for solver, name in {
        "gradient_descent": "gradient descent",
        "normal": "normal equation",
    }.items():
        model = LeastSquares("l2", settings.strength, solver).fit(X, y)
        thetas[name] = np.r_[model.intercept_, model.coef_]
        params = {"solver": solver, "strength": settings.strength}
        lesson.variant(f"ridge by {solver}", params, model.cost_history_)
    gap = np.abs(thetas["gradient descent"] - thetas["normal equation"]).max()
    lesson.record("ridge_solver_gap", gap, "largest gap between the two ridge solvers")
    lesson.section(
        "Regularised linear regression",
        "The same penalty serves linear regression. In gradient descent it shrinks each weight a "
        "little before every step. In the normal equation it adds λL, where L is the identity "
        "with a 0 for the intercept, which also makes the matrix invertible. On a degree-5 fit to "
        f"30 points the two differ by at most {gap:.1g}.",
        Formula(r"θ_{j} ← θ_{j} (1 − η \frac{λ}{m}) − \frac{η}{m} Σ_{i} (h_{i} − y_{i}) x_{ij}"),
        Formula("θ = (X^{T}X + λL)^{−1} X^{T}y"),
        Table(["solver", *(f"θ{j}" for j in SUBSCRIPTS)], [[s, *t] for s, t in thetas.items()]),
    )


ON_ANY_DATA = {"cost_at_zero": Published(0.693147, 1e-6), "ridge_solver_gap": Published(0, 1e-6)}
ON_THE_COURSE_FILES = {
    "gradient_0": Published(-0.1, 1e-6),
    "gradient_1": Published(-12.009217, 1e-6),
    "gradient_2": Published(-11.262842, 1e-6),
    "cost_at_optimum": Published(0.203498, 1e-6),
    "theta_0": Published(-25.161334, 1e-5),
    "theta_1": Published(0.206232, 1e-6),
    "theta_2": Published(0.201472, 1e-6),
    "admission_45_85": Published(0.776291, 1e-6),
    "exam_accuracy": Published(0.89, 1e-9),
    "degree6_accuracy": Published(0.8305, 1e-4),
}
COURSE_FILES_HASH = "f900c0a40fb741acff47bb64575f14a9500aa7428ea1dfc129ebfd007d160da6"
CHAPTER = Chapter(
    "regularization",
    "Regularisation (正則化): Coursera week 3",
    Settings,
    load,
    exercise,
    published=ON_ANY_DATA,
    published_for={COURSE_FILES_HASH: ON_ANY_DATA | ON_THE_COURSE_FILES},
)
