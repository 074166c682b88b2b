"""Ridge: one Gram matrix, of the columns or of the rows, serves every penalty."""

from collections.abc import Iterator

from foldwise.search import checks
from foldwise.search.fold import FoldData
from foldwise.search.linear import regression_solution
from foldwise.search.path import Path, Solution
from foldwise.search.settings import Estimator, Settings, ordered
from foldwise.search.solvers.least_squares import Centred, shifted_solutions


def solve(model: Estimator, settings: Settings, fold: FoldData) -> Iterator[Solution]:
    problem = Centred.of(fold.matrix, fold.values, model.fit_intercept)
    rows, columns = problem.X.shape
    alphas = ordered(settings, "alpha")
    if columns <= rows:
        solutions = shifted_solutions(*problem.normal_equations(), alphas)
    else:
        centred = problem.X - problem.x_mean
        duals = shifted_solutions(centred @ centred.T, problem.y, alphas)
        solutions = ((position, dual @ centred) for position, dual in duals)
    for position, coefficients in solutions:
        yield regression_solution(
            position,
            model,
            settings[position],
            fold,
            coefficients,
            problem.intercept(coefficients),
            n_iter_=None,
            solver_="cholesky",
        )


PATH = Path(
    "ridge",
    ("sklearn.Ridge",),
    solve,
    along={"alpha": checks.non_negative},
    accepts={
        "fit_intercept": checks.boolean,
        "copy_X": checks.boolean,
        "solver": checks.one_of("auto", "cholesky"),
        "tol": checks.non_negative,
        "random_state": checks.seed,
    },
    suits_threads=True,
)
