"""After step 7: a go is registered, and challenges the champion."""

from foldwise.result import Modelled, Promotion
from foldwise.tasks.step import step
from foldwise.tracking.runs import Run
from foldwise.tracking.succession import contend


@step("promotion")
def promote_model(
    run: Run, modelled: Modelled, model_uri: str, evaluated_uri: str | None = None
) -> Promotion:
    """`model_uri` is the model to ship; under `--refit`, `evaluated_uri` is the one scored."""
    return contend(run, modelled, model_uri, evaluated_uri or model_uri)
