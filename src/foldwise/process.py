"""Steps 2 to 7 without Prefect or MLflow, for notebooks, benchmarks and tests."""

from time import time

from foldwise.families.choice import choose_candidates
from foldwise.result import Modelled
from foldwise.steps.choice.budget import start_budget
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.evaluation.evaluate import evaluate
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.steps.preprocessing.inspection import enforce_on_all_rows, inspect_training
from foldwise.steps.problem.problem import Problem
from foldwise.steps.selection.jobs import local_workers
from foldwise.steps.selection.search import Search
from foldwise.steps.training.fitting import refit_on_all_rows, train_winner


def run_process(problem: Problem, threads: int | None = None) -> Modelled:
    """Give the model and verdict that `modelling_flow` gives, with nothing logged or written."""
    started = time()
    dataset = load_dataset(problem)
    training = dataset.training
    enforce_on_all_rows(dataset)
    inspection = inspect_training(training)
    choice = choose_candidates(training, default_encoders(training), start_budget(dataset, started))
    with local_workers(training, threads) as workers:
        selection = Search(training, choice, workers).run()
    trained = train_winner(training, selection, inspection.validation.suite, dataset.layout)
    findings = [*dataset.findings, *inspection.findings, *selection.findings, *trained.findings]
    evaluation = evaluate(trained.model, dataset, selection.leaderboard, findings)
    return Modelled(
        dataset=dataset,
        validation=inspection.validation.result,
        leaderboard=selection.leaderboard,
        model=trained.model,
        refitted=refit_on_all_rows(trained.model, dataset, selection) if problem.refits else None,
        evaluation=evaluation,
        findings=[*findings, *evaluation.findings],
    )
