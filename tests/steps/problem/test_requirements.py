import pytest

from foldwise import InputError
from foldwise.core.model_options import ModelOptions
from foldwise.steps.problem.requirements import gap_requirements_of, requirements_of

REFUSED = ["recall", "recall<=0.9", "recall>=90", "rmse<=3", "recal>=0.9", "recall(sex)>=0.9"]
REFUSED += ["recall_gap>=0.1", "bias_gap<=1", "recall_gap(age)<=0.1", "recall_gap<=0"]


@pytest.mark.parametrize("text", REFUSED)
def test_a_requirement_that_cannot_be_meant_is_refused(text):
    with pytest.raises(InputError):
        requirements_of(ModelOptions(require=text, fairness="sex"), "binary")


def test_a_gap_needs_groups():
    with pytest.raises(InputError, match="--fairness"):
        requirements_of(ModelOptions(require="recall_gap<=0.1"), "binary")


def test_a_gap_binds_the_column_that_it_names_or_else_every_one():
    texts = ["f1>=0.5", "False positive rate gap <= .1", "flagged_gap(AGE (years))<0.2"]
    options = ModelOptions(require=texts, fairness=["sex", "Age (years)"])
    assert list(map(str, requirements_of(options, "binary"))) == ["f1>=0.5"]
    assert list(map(str, gap_requirements_of(options, "binary"))) == [
        "false_positive_rate_gap(sex)<=0.1",
        "false_positive_rate_gap(Age (years))<=0.1",
        "flagged_gap(Age (years))<0.2",
    ]
