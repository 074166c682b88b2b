"""A target that is worked out from a few columns: a total, a difference, a product.

Least squares proposes small sets of columns. A set is a leak if its plain sum or difference very
nearly is the target, or if a weighted sum is the target exactly. On logarithms, the same search
finds products and ratios.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.steps.preprocessing.diagnostics.association import fit_beats_chance
from foldwise.steps.preprocessing.diagnostics.sample import Sample
from foldwise.steps.preprocessing.diagnostics.subsets import promising_subsets
from foldwise.steps.preprocessing.diagnostics.suspicion import Suspicion

# Shares of the target's variance that a formula may leave unexplained.
NEARLY = 0.01
NEARLY_ON_LOGARITHMS = 0.001
EXACTLY = 1e-5
# A total that is right in this share of the rows is a total, however wrong the others are.
MOST_ROWS_EXACT = 0.8
MOST_FORMULAS = 3
MOST_ROWS = 4_000
MOST_CELLS = 1_500_000
FEWEST_ROWS = 300


@dataclass(frozen=True)
class Terms:
    """Columns without blanks, side by side, and the target on the same rows."""

    names: list[str]
    matrix: Array
    y: Array
    logarithms: bool = False


@dataclass(frozen=True)
class Formula:
    names: list[str]
    weights: Array
    unexplained: float
    logarithms: bool

    def __str__(self) -> str:
        text = ""
        for weight, name in sorted(zip(self.weights, self.names, strict=True), key=_added_first):
            size = f"{abs(weight):.3g}"
            if self.logarithms:
                text += f" {'×' if weight > 0 else '/'} '{name}'" + f"^{size}" * (size != "1")
            else:
                text += f" {'+' if weight > 0 else '-'} " + f"{size} × " * (size != "1")
                text += f"'{name}'"
        return text.removeprefix(" +").removeprefix(" ×").strip()


def _added_first(term: tuple[float, str]) -> bool:
    return term[0] < 0


def formulas(sample: Sample) -> Iterator[Suspicion]:
    y = _target_as_numbers(sample)
    if y is None:
        return
    names = sample.features("number", "boolean", "datetime")
    # Where a second formula hides behind the first, the user should not need a second run.
    for _ in range(MOST_FORMULAS):
        formula = None
        for terms in _views(sample, names, y):
            if _improves(found := _best_formula(terms, sample), formula):
                formula = found
        if formula is None:
            return
        closeness = "is" if formula.unexplained <= EXACTLY else "very nearly is"
        observation = f"'{sample.target.name}' {closeness} {formula}, but for a constant."
        yield Suspicion("leak_formula", formula.names, observation)
        names = [name for name in names if name not in formula.names]


def _target_as_numbers(sample: Sample) -> Array | None:
    """A small count that was taken for classes can be a total too."""
    classes = sample.target.classes
    if not classes:
        return sample.y
    if len(classes) > 2 and all(label.removeprefix("-").isdecimal() for label in classes):
        return np.asarray(np.array([float(label) for label in classes])[sample.y.astype(int)])
    return None


def _views(sample: Sample, names: list[str], y: Array) -> Iterator[Terms]:
    """A blank may mean unknown, so that its row is no test, or nothing to add."""
    if not names:
        return
    size = int(np.clip(MOST_CELLS // len(names), FEWEST_ROWS, MOST_ROWS))
    matrix = np.column_stack([sample.values(name)[:size] for name in names])
    y = y[:size]
    filled = ~np.isnan(matrix)
    yield _complete_part(Terms(names, matrix, y), filled)
    if not filled.all():
        yield Terms(names, np.nan_to_num(matrix), y)
    is_number = np.array([sample.type_of(name) == "number" for name in names])
    positive = (matrix > 0) & (y > 0)[:, None] & is_number
    if positive.any():
        logarithms = np.log(np.where(positive, matrix, 1)), np.log(np.where(y > 0, y, 1))
        yield _complete_part(Terms(names, *logarithms, logarithms=True), positive)


def _complete_part(terms: Terms, usable: Array) -> Terms:
    """As many columns as leave a quarter of the rows usable throughout, and those rows."""
    rows, columns = np.ones(len(usable), dtype=bool), []
    for column in np.argsort(-usable.sum(axis=0), kind="stable"):
        if (narrowed := rows & usable[:, column]).mean() >= 0.25:
            rows = narrowed
            columns.append(int(column))
    columns.sort()
    names = [terms.names[column] for column in columns]
    return Terms(names, terms.matrix[rows][:, columns], terms.y[rows], terms.logarithms)


def _best_formula(terms: Terms, sample: Sample) -> Formula | None:
    """The shortest formula that fits, lengthened while a further column halves what is left."""
    best = None
    for subsets in promising_subsets(terms.matrix, terms.y):
        fitting = filter(None, (_formula_of(terms, subset, sample) for subset in subsets))
        formula = min(fitting, key=lambda formula: formula.unexplained, default=None)
        if _improves(formula, best):
            best = formula
        elif best:
            break
    return best


def _improves(new: Formula | None, old: Formula | None) -> bool:
    """Below 1e-12, what is left is rounding."""
    return new is not None and (old is None or new.unexplained + 1e-12 < old.unexplained / 2)


def _formula_of(terms: Terms, subset: list[int], sample: Sample) -> Formula | None:
    names = [terms.names[column] for column in subset]
    parts = terms.matrix[:, subset] - terms.matrix[:, subset].mean(axis=0)
    y, scales = terms.y - terms.y.mean(), parts.std(axis=0)
    fitted = np.linalg.lstsq(parts / scales, y)[0] / scales
    plain = np.sign(fitted)
    if len(names) == 2 and all(sample.type_of(name) == "datetime" for name in names):
        plain *= np.abs(fitted).mean()  # A duration may be in any unit.
    nearly = NEARLY_ON_LOGARITHMS if terms.logarithms else NEARLY
    for weights, allowed in ((fitted, EXACTLY), (plain, nearly)):
        errors = y - parts @ weights
        unexplained = float(errors.var() / y.var())
        rows, choices = len(y) - len(subset), float(2 * len(terms.names)) ** len(subset)
        close = unexplained <= allowed and fit_beats_chance(unexplained, rows, choices)
        if (close and _fits_typical_rows(errors, y)) or _is_mostly_exact(errors, y):
            return Formula(names, weights, unexplained, terms.logarithms)
    return None


def _deviations(values: Array) -> Array:
    return np.asarray(np.abs(values - np.median(values)))


def _fits_typical_rows(errors: Array, y: Array) -> bool:
    """A few huge values that columns share, such as -999, would explain the variance alone."""
    typical = np.median(_deviations(y))
    return bool(typical == 0 or np.median(_deviations(errors)) <= 0.25 * typical)


def _is_mostly_exact(errors: Array, y: Array) -> bool:
    """Judged away from the median, since a target that is mostly 0 matches any sparse column."""
    deviations = _deviations(y)
    telling = deviations > 0
    if telling.sum() < 30 or len(np.unique(y)) < 20:
        return False
    exact = _deviations(errors)[telling] <= 1e-4 * np.median(deviations[telling])
    return bool(exact.mean() >= MOST_ROWS_EXACT)
