import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import read_table
from foldwise.reading.options import ReadOptions
from foldwise.steps.data.expressions import Expression
from support import TITANIC

FRAME = pd.read_csv(TITANIC)
TABLE = read_table(TITANIC, ReadOptions())


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Sex == female", "Sex == 'female'"),
        ("sex != 'MALE' and Age < 18", "Sex != 'male' and Age < 18"),
        ("18 <= Age < 30 or not Pclass > 1", "18 <= Age < 30 or not Pclass > 1"),
        ("Embarked in (C, Q)", "Embarked in ('C', 'Q')"),
        ("Pclass not in [1, 2]", "Pclass == 3"),
        ("Fare / (SibSp + 1) > -2 ** 2 + 20", "Fare / (SibSp + 1) > 16"),
        ("Age == None", "Age != Age"),
        ("SibSp > Parch", "SibSp > Parch"),
        ("PassengerId <= 100", "PassengerId <= 100"),
    ],
)
def test_conditions_agree_with_pandas(text, query):
    expression = Expression(text, TABLE)
    chosen = expression.mask(TABLE.keeping(expression.columns).typed)
    assert np.array_equal(chosen, FRAME.eval(query))


def test_a_formula_gives_numbers():
    formula = Expression("2 * Fare - Pclass", TABLE)
    assert not formula.is_condition
    assert np.allclose(formula.values(TABLE.typed), 2 * FRAME["Fare"] - FRAME["Pclass"])


def test_awkward_names_dates_and_booleans():
    frame = pd.DataFrame(
        {"価格 (円)": [1.5, 2.5, 9], "day": ["2024-01-30", "2024-02-15", "2024-03-20"]}
    ).assign(member=["Yes", "No", "Yes"])
    table = read_table(frame, ReadOptions())
    for text, expected in {
        "`価格 (円)` > 2": [False, True, True],
        "day >= '2024-02-15'": [False, True, True],
        "member == Yes": [True, False, True],
        "not member": [False, True, False],
    }.items():
        assert Expression(text, table).mask(table.typed).tolist() == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("open('x', 'w')", "not allowed"),
        ("Age.real > 1", "not allowed"),
        ("[Age for Age in (1,)]", "not allowed"),
        ("Sex = female", "equality is =="),
        ("Sex == femal", "Did you mean 'female'"),
        ("Agee > 3", "Did you mean 'Age'"),
        ("Sex + 1 > 0", "does not hold numbers"),
        ("Age > old", "neither a column nor a value"),
        ("1 > 0", "no column"),
        ("Age and Fare", "not a comparison"),
        ("(" * 900 + "Age" + ")" * 900, "syntax"),
    ],
)
def test_what_is_not_a_rule_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        Expression(text, TABLE)
