"""Linear regression on Boston Housing."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field
from sklearn.metrics import mean_squared_error
from sklearn.model_selection import train_test_split

from foldwise.course import Chapter, Lesson, Parameters, Published
from foldwise.course.data import bundled, read_columns
from foldwise.estimators import LeastSquares
from foldwise.report import Chart, Figures, Formula, Line, Note, Points, Reference, Table, Terms

PRICE = "MEDV (price, $1000s)"
SOLVERS = {"svd": "SVD", "normal": "normal equation", "gradient_descent": "gradient descent"}


class Settings(Parameters):
    test_size: float = Field(0.3, gt=0, lt=1, description="share of the rows that is held out")
    seed: int = Field(666, ge=0, lt=2**31, description="seed of the hold-out split")
    learning_rate: float = Field(0.3, gt=0, description="step of gradient descent")


def load(path: Path | None, settings: Settings) -> pd.DataFrame:
    return read_columns(path or bundled("boston.csv"), ["CRIM", "RM", "MEDV"])


def exercise(lesson: Lesson, houses: pd.DataFrame, settings: Settings) -> None:
    rooms, both = houses[["RM"]].to_numpy(), houses[["CRIM", "RM"]].to_numpy()
    price = houses["MEDV"].to_numpy()
    lesson.section(
        "The idea",
        "A linear model predicts a number as a weighted sum of the inputs. Least squares picks the "
        "weights that make the mean squared error smallest. Setting that error's gradient to zero "
        "gives the normal equation. If the noise is normal, the same weights are also the ones "
        "under which the data is likeliest.",
        Formula(r"MSE = \frac{1}{m} Σ_{i} (θ_{0} + θ^{T}x_{i} − y_{i})^{2}"),
        Formula("θ = (X^{T}X)^{−1} X^{T}y"),
        Terms(
            {
                "linear regression": "線形回帰",
                "explanatory variable": "説明変数",
                "target variable": "目的変数",
                "least squares": "最小二乗法",
                "mean squared error": "平均二乗誤差",
                "normal equation": "正規方程式",
                "maximum likelihood": "最尤法",
                "hold-out method": "ホールドアウト法",
                "residual": "残差",
            }
        ),
    )

    simple = LeastSquares().fit(rooms, price)
    lesson.record("rm_slope", simple.coef_[0], "slope, on rooms alone")
    lesson.record("rm_intercept", simple.intercept_, "intercept, on rooms alone")
    lesson.variant("RM", {"features": "RM", "solver": "svd"}, mse=simple.noise_variance_)
    ends = np.array([rooms.min(), rooms.max()])
    line = Line(ends, simple.predict(ends[:, None]), "least squares", "red")
    lesson.section(
        "One variable: price from rooms",
        f"Each further room goes with a change of {simple.coef_[0]:+.2f} in price, with a standard "
        f"error of {simple.standard_errors_[0]:.2f}. The noise variance, by maximum likelihood, is "
        f"the mean squared error itself: {simple.noise_variance_:.2f}.",
        Chart("Price and rooms", "RM (rooms)", PRICE, [Points(rooms[:, 0], price, "towns"), line]),
    )

    two = LeastSquares().fit(both, price)
    example = two.predict([[0.3, 4]])[0]
    lesson.record("crim_coef", two.coef_[0], "weight of the crime rate, of two variables")
    lesson.record("rm_coef", two.coef_[1], "weight of rooms, of two variables")
    lesson.record("two_intercept", two.intercept_, "intercept, with two variables")
    lesson.record("price_crim03_rm4", example, "price at a crime rate of 0.3 and 4 rooms")
    solvers = {
        "svd": two,
        "normal": LeastSquares(solver="normal").fit(both, price),
        "gradient_descent": LeastSquares(
            solver="gradient_descent", learning_rate=settings.learning_rate
        ).fit(both, price),
    }
    for solver, model in solvers.items():
        params = {"features": "CRIM, RM", "solver": solver}
        mse = mean_squared_error(price, model.predict(both))
        lesson.variant(f"CRIM, RM by {solver}", params, model.cost_history_, mse=mse)
    lesson.section(
        "Two variables: add the crime rate",
        "With two inputs the line becomes a plane, and each weight is an input's effect while the "
        f"other stays fixed. At a crime rate of 0.3 and 4 rooms it predicts {example:.2f}. The "
        f"mean squared error falls to {two.noise_variance_:.2f}. Three solvers find that plane:",
        Table(
            ["solver", "intercept", "CRIM", "RM", "steps"],
            [[SOLVERS[name], m.intercept_, *m.coef_, m.n_iter_] for name, m in solvers.items()],
        ),
    )

    X_train, X_test, y_train, y_test = train_test_split(
        rooms, price, test_size=settings.test_size, random_state=settings.seed
    )
    model = LeastSquares().fit(X_train, y_train)
    on_train, on_test = model.predict(X_train), model.predict(X_test)
    errors = {
        "train_mse": mean_squared_error(y_train, on_train),
        "test_mse": mean_squared_error(y_test, on_test),
    }
    lesson.record("train_mse", errors["train_mse"], "mean squared error on the training rows")
    lesson.record("test_mse", errors["test_mse"], "mean squared error on the test rows")
    lesson.variant("RM, hold-out", {"features": "RM", "solver": "svd"}, **errors)
    fits = [Points(on_train, y_train, "training"), Points(on_test, y_test, "test", marker="square")]
    residuals = [
        Points(on_train, y_train - on_train, "training"),
        Points(on_test, y_test - on_test, "test", marker="square"),
    ]
    lesson.section(
        "The hold-out method",
        f"Fitted on {len(y_train)} rows, the line has a mean squared error there of "
        f"{errors['train_mse']:.2f}. On the {len(y_test)} rows that it never saw, it has "
        f"{errors['test_mse']:.2f}. Only the second says how it does on new rows, and it moves "
        "with the split: try another seed. "
        "Residuals should be a shapeless band around zero; a pattern is something the line misses.",
        Figures(
            [
                Chart("Actual against predicted", "predicted", PRICE, [*fits, Reference()]),
                Chart("Residuals", "predicted", "actual − predicted", [*residuals, Reference(y=0)]),
            ]
        ),
        Note(
            "The course's data is from Harrison and Rubinfeld (1978). Its prices are capped at 50, "
            "which makes the slanted row of residuals. Its column B is derived from race, and no "
            "example here uses it."
        ),
    )


CHAPTER = Chapter(
    "linear",
    "Linear regression (線形回帰): Boston Housing",
    Settings,
    load,
    exercise,
    published={
        "rm_slope": Published(9.10210898, 1e-8),
        "rm_intercept": Published(-34.67062078, 1e-8),
        "crim_coef": Published(-0.26491325, 1e-8),
        "rm_coef": Published(8.39106825, 1e-8),
        "two_intercept": Published(-29.24471945, 1e-8),
        "price_crim03_rm4": Published(4.24007956, 1e-8),
        "train_mse": Published(44.983, 5e-4),
        "test_mse": Published(40.412, 5e-4),
    },
    problem={"target": "MEDV", "task": "regression", "models": "linear"},
)
