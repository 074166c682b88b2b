"""Nonlinear regression: basis functions, overfitting, penalties and cross-validation."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.linear_model import Ridge
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline

from foldwise.course import SEED, Chapter, Lesson, Parameters, Published
from foldwise.course.data import read_columns
from foldwise.estimators import GaussianBasis, LeastSquares, PolynomialFeatures, SplineTransformer
from foldwise.report import Chart, Figures, Formula, Line, Points, Reference, Terms
from foldwise.search import PathSearchCV

TRUE_CURVE = np.polynomial.Polynomial([1, -48, 218, -315, 145])
FRESH_POINTS = 1000
RIDGE_PATH, LASSO_PATH = np.logspace(-5, 3, 25), np.logspace(-4, 0, 25)
SPLIT_SEEDS = 30


class Settings(Parameters):
    points: int = Field(100, ge=20, le=5000, description="training points")
    noise: float = Field(0.5, ge=0, le=100, description="standard deviation of the noise")
    degree: int = Field(10, ge=1, le=20, description="highest polynomial degree")
    centres: int = Field(40, ge=2, le=100, description="Gaussians in the over-rich basis")
    folds: int = Field(5, ge=2, le=10, description="folds of cross-validation")
    seed: int = SEED


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    """`test` marks the fresh points. A file without that column has 30% of its rows held out."""
    random = np.random.default_rng(settings.seed)
    if path:
        table = read_columns(path, ["x", "y"], optional=["test"])
        if "test" not in table:
            table["test"] = (random.permutation(len(table)) < 0.3 * len(table)) * 1.0
        return table
    x = random.uniform(size=settings.points + FRESH_POINTS)
    y = TRUE_CURVE(x) + random.normal(scale=settings.noise, size=len(x))
    return pd.DataFrame({"x": x, "y": y, "test": (np.arange(len(x)) >= settings.points) * 1.0})


def exercise(lesson: Lesson, table: pd.DataFrame, settings: Settings) -> None:
    train, test = table[table["test"] == 0], table[table["test"] != 0]
    X, y, X_test, y_test = train[["x"]].values, train["y"].values, test[["x"]].values, test["y"]
    along = np.linspace(X.min(), X.max(), 300)

    def tried(name: str, model: Any, **params: object) -> tuple[float, float]:
        """Fit a variant, and give its training and test errors."""
        on_train = mean_squared_error(y, model.fit(X, y).predict(X))
        on_test = mean_squared_error(y_test, model.predict(X_test))
        lesson.variant(name, params, train_mse=on_train, test_mse=on_test)
        return on_train, on_test

    def drawn(title: str, model: Any, errors: tuple[float, float]) -> Chart:
        marks = [
            Points(X[:, 0], y, colour="grey", size=2),
            Line(along, model.predict(along[:, None])),
        ]
        note = f"MSE {errors[0]:.3g} in training, {errors[1]:.3g} in test"
        span = (y.min() - 0.2 * np.ptp(y), y.max() + 0.2 * np.ptp(y))
        return Chart(title, "x", "y", marks, y_range=span, note=note)

    lesson.section(
        "The idea",
        "To fit a curve, pass x through fixed basis functions and fit a linear model to what comes "
        "out. The model is still linear in its weights, so least squares still solves it. Too few "
        "functions miss the shape, and too many follow the noise. A penalty on the weights tames a "
        "rich basis, and cross-validation says how strong the penalty should be.",
        Formula(r"ŷ = θ_{0} + Σ_{j} θ_{j} φ_{j}(x)"),
        Formula(r"φ_{j}(x) = x^{j}   or   exp(−\frac{(x − μ_{j})^{2}}{2h^{2}})"),
        Terms(
            {
                "basis function": "基底関数",
                "underfitting": "未学習",
                "overfitting": "過学習",
                "generalisation": "汎化",
                "regularisation": "正則化",
                "ridge": "リッジ回帰",
                "lasso": "ラッソ回帰",
                "cross-validation": "交差検証",
                "hold-out method": "ホールドアウト法",
            }
        ),
    )

    degrees = range(1, settings.degree + 1)
    polynomials = {
        d: make_pipeline(PolynomialFeatures(d, include_bias=False), LeastSquares()) for d in degrees
    }
    errors = {d: tried(f"degree {d}", polynomials[d], basis="polynomial", size=d) for d in degrees}
    lesson.record("linear_test_mse", errors[1][1], "test MSE of a straight line")
    shown = sorted({1, min(4, settings.degree), settings.degree})
    lesson.section(
        "Polynomials",
        "A straight line underfits: its error is high even on the training points. Each further "
        "degree can only lower the training error, but the test error stops following once the "
        f"shape is caught. Test errors are measured on {len(test):,} other points.",
        Figures([drawn(f"Degree {d}", polynomials[d], errors[d]) for d in shown], columns=3),
        _error_chart("Error by degree", "degree", errors),
    )

    sizes = sorted({*range(4, settings.centres, 6), 10, settings.centres})
    gaussians = {n: make_pipeline(GaussianBasis(n), LeastSquares()) for n in sizes}
    errors = {n: tried(f"{n} Gaussians", gaussians[n], basis="gaussian", size=n) for n in sizes}
    splines = make_pipeline(SplineTransformer(n_knots=6, include_bias=False), LeastSquares())
    spline_errors = tried("B-splines", splines, basis="spline", size=7)
    rich = settings.centres
    lesson.record("overfit_train_mse", errors[rich][0], f"training MSE of {rich} Gaussians")
    lesson.record("overfit_test_mse", errors[rich][1], f"test MSE of {rich} Gaussians")
    lesson.section(
        "Local bases, and overfitting",
        "Gaussians and B-splines are bumps, each of which shapes only its own stretch of x. With "
        "too many, the curve bends to meet single points: training and test error part.",
        Figures(
            [
                drawn("Cubic B-splines", splines, spline_errors),
                drawn("10 Gaussians", gaussians[10], errors[10]),
                drawn(f"{rich} Gaussians", gaussians[rich], errors[rich]),
            ],
            columns=3,
        ),
        _error_chart("Error by number of Gaussians", "Gaussians", errors),
    )

    design = GaussianBasis(rich).fit_transform(X)
    paths = []
    for title, penalty, strengths in (("Ridge", "l2", RIDGE_PATH), ("Lasso", "l1", LASSO_PATH)):
        weights = np.array([LeastSquares(penalty, s).fit(design, y).coef_ for s in strengths])
        lines = [Line(strengths, one, colour=j % 6, width=1) for j, one in enumerate(weights.T)]
        paths.append(Chart(f"{title} path", "λ", "weight", lines, log_x=True))
    lesson.section(
        "Ridge shrinks, lasso selects",
        f"Each line is the weight of one of the {rich} Gaussians as the penalty grows. Ridge draws "
        "all weights toward zero and never gets there. The lasso's penalty has a corner at zero, "
        "so weights reach it exactly and drop out.",
        Formula("ridge: ‖ŷ − y‖^{2} + λ Σ θ_{j}^{2}"),
        Formula(r"lasso: \frac{1}{2m} ‖ŷ − y‖^{2} + λ Σ |θ_{j}|"),
        Figures(paths),
    )

    folds = KFold(settings.folds, shuffle=True, random_state=settings.seed)
    fits, curves = [], []
    for name, penalty, strengths in (("ridge", "l2", RIDGE_PATH), ("lasso", "l1", LASSO_PATH)):
        model = Pipeline([("basis", GaussianBasis(rich)), ("fit", LeastSquares(penalty))])
        grid = {"fit__strength": strengths}
        search = PathSearchCV(model, grid, scoring="neg_mean_squared_error", cv=folds).fit(X, y)
        best, strength = search.best_estimator_, float(search.best_params_["fit__strength"])
        found = tried(f"{name} by CV", best, basis="gaussian", size=rich, strength=strength)
        lesson.record(f"{name}_strength", strength, f"λ chosen for {name}")
        lesson.record(f"{name}_test_mse", found[1], f"test MSE of {name}")
        zeros = np.sum(best["fit"].coef_ == 0)
        lesson.record(f"{name}_zero_coefs", zeros, f"weights that {name} sets to zero")
        fits.append(drawn(f"{name.title()} at λ = {strength:.2g}", best, found))
        curve = (Line(strengths, -search.cv_results_["mean_test_score"]), Reference(x=strength))
        curves.append(Chart(f"{name.title()} by CV", "λ", "CV MSE", curve, log_x=True, log_y=True))
    lesson.section(
        "Choosing λ by cross-validation",
        f"Split the training points into {settings.folds} folds, score each with a fit to the "
        "others, and take the λ with the lowest mean error. At its λ the lasso sets "
        f"{lesson.results['lasso_zero_coefs']:.0f} of {rich} weights to zero.",
        Figures([*curves, *fits]),
    )

    bases = {f"a polynomial of degree {d}": model[0] for d, model in polynomials.items()}
    bases |= {f"{n} Gaussians": model[0] for n, model in gaussians.items()}
    bases |= {f"B-splines on {n} knots": SplineTransformer(n_knots=n) for n in range(3, 9)}
    strengths = np.logspace(-10, 1, 12)
    choices = [{"basis": [basis], "fit__alpha": strengths} for basis in bases.values()]
    model = Pipeline([("basis", "passthrough"), ("fit", Ridge())])
    search = PathSearchCV(model, choices, scoring="neg_mean_squared_error", cv=folds).fit(X, y)
    basis = list(bases)[search.best_index_ // len(strengths)]
    strength = search.best_params_["fit__alpha"]
    found = tried("basis and λ by CV", search.best_estimator_, basis=basis, strength=strength)
    lesson.record("best_test_mse", found[1], "test MSE of the chosen basis and λ")
    lesson.section(
        "Choosing the basis too",
        f"The same search can choose among all {len(bases)} bases, each with a ridge penalty. It "
        f"picks {basis} at λ = {strength:.2g}, without a look at the test points. No model can "
        "expect a test error below the variance of the noise.",
        drawn("The model that cross-validation chose", search.best_estimator_, found),
    )

    ridge = {"alpha": [lesson.results["ridge_strength"]]}
    estimates: dict[str, list[float]] = {"hold-out": [], "cross-validation": []}
    for seed in range(SPLIT_SEEDS):
        one = ShuffleSplit(1, test_size=1 / settings.folds, random_state=seed)
        every = KFold(settings.folds, shuffle=True, random_state=seed)
        for method, cv in zip(estimates, (one, every), strict=True):
            search = PathSearchCV(
                Ridge(), ridge, scoring="neg_mean_squared_error", cv=cv, refit=False
            )
            estimates[method].append(-search.fit(design, y).best_score_)
    holdout_sd, cv_sd = np.std(list(estimates.values()), axis=1)
    lesson.record("holdout_sd", holdout_sd, "standard deviation of a hold-out estimate")
    lesson.record("cv_sd", cv_sd, "standard deviation of a cross-validated estimate")
    spread = [Line(range(SPLIT_SEEDS), e, method, dots=True) for method, e in estimates.items()]
    lesson.section(
        "How far an estimate can be trusted",
        f"Here one model's error is estimated {SPLIT_SEEDS} times, and only the seed of the split "
        f"changes. A single hold-out has a standard deviation of {holdout_sd:.3f}. "
        f"Cross-validation, which scores every point once, has {cv_sd:.3f}.",
        Chart("The same model, split anew", "seed", "estimated MSE", spread),
    )


def _error_chart(title: str, x_label: str, errors: dict[int, tuple[float, float]]) -> Chart:
    on_train, on_test = np.array(list(errors.values())).T
    sizes = list(errors)
    lines = [Line(sizes, on_train, "training", dots=True), Line(sizes, on_test, "test", dots=True)]
    return Chart(title, x_label, "MSE", lines, log_y=True)


CHAPTER = Chapter(
    "nonlinear",
    "Nonlinear regression (非線形回帰): bases and penalties",
    Settings,
    load,
    exercise,
    published={
        "best_test_mse": Published(0.25, 0.08),
        "lasso_zero_coefs": Published(1, at_least=True),
    },
)
