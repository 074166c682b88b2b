"""The order of the seven steps. Flows, notebooks and estimators all follow it from here."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from foldwise.core.budget import Budget, check_budget
from foldwise.core.errors import listed
from foldwise.core.findings import Finding
from foldwise.core.stopwatch import Stopwatch, progress
from foldwise.core.training import Training
from foldwise.families.choice import Choice, fitting_families, named_families
from foldwise.result import Modelled
from foldwise.runtime.features import Encoder
from foldwise.runtime.model import SupervisedModel
from foldwise.steps.choice.budget import start_budget
from foldwise.steps.choice.sharing import plan_search
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.evaluation.evaluate import evaluate
from foldwise.steps.evaluation.results import Evaluation
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.steps.preprocessing.inspection import (
    Inspection,
    enforce_on_all_rows,
    inspect_dataset,
)
from foldwise.steps.problem.problem import Problem
from foldwise.steps.selection.jobs import local_workers
from foldwise.steps.selection.ranking import Selection
from foldwise.steps.selection.search import Search
from foldwise.steps.training.fitting import Trained, refit_on_all_rows, train_winner


def set_up_problem(problem: Problem | Path | str | dict[str, Any]) -> Problem:
    """Check a problem, its file or its JSON form, as far as can be done without its data."""
    if isinstance(problem, dict):
        problem = Problem(**problem)
    elif not isinstance(problem, Problem):
        problem = Problem.from_file(problem)
    check_budget(problem.budget)
    named_families(problem)
    return problem


def select_data(
    problem: Problem, kept: dict[str, Any] | None = None, hold_out: bool = True
) -> Dataset:
    """Read the table, and split it into training rows, their folds and the hold-out.

    `kept` is the split that the name's champion was judged by.
    """
    dataset = load_dataset(problem, kept=kept, hold_out=hold_out)
    fitting_families(dataset.training)
    return dataset


def preprocess(dataset: Dataset) -> dict[str, Encoder]:
    """Stop at a broken constraint of the user's; else give the unfitted encoders."""
    enforce_on_all_rows(dataset.as_read)
    return default_encoders(dataset.training)


def select_hyperparameters(
    training: Training, choice: Choice, threads: int | None = None
) -> Selection:
    """Cross-validate the candidates on local threads, blend them and rank them."""
    with local_workers(training, threads) as workers:
        return Search(training, choice, workers).run()


@dataclass(frozen=True)
class Learned:
    """What steps 3 to 6 make. `findings` gathers those of steps 2 to 6."""

    model: SupervisedModel
    selection: Selection
    inspection: Inspection
    findings: list[Finding]


@dataclass(frozen=True, kw_only=True)
class Process:
    """One run of the steps. Each is a plain function, unless a task or another takes its place."""

    set_up_problem: Callable[[Problem | Path | str], Problem] = set_up_problem
    select_data: Callable[[Problem], Dataset] = select_data
    preprocess: Callable[[Dataset], dict[str, Encoder]] = preprocess
    validate_dataset: Callable[[Dataset], Inspection] = inspect_dataset
    choose_models: Callable[[Training, Any, Budget | None], Choice] = plan_search
    select_hyperparameters: Callable[[Training, Choice], Selection] = select_hyperparameters
    train_model: Callable[..., Trained] = train_winner
    evaluate_model: Callable[..., Evaluation] = evaluate
    refit_model: Callable[..., SupervisedModel] = refit_on_all_rows
    watch: Stopwatch = field(default_factory=Stopwatch)

    def run(self, problem: Problem | Path | str) -> Modelled:
        """Steps 1 to 7."""
        dataset = self.prepare(problem)
        return self.judge(dataset, self.learn(dataset))

    def prepare(self, problem: Problem | Path | str) -> Dataset:
        """Steps 1 and 2, which refuse bad input."""
        with self.watch.stage("problem", "1/7 Problem setup"):
            problem = self.set_up_problem(problem)
        with self.watch.stage("data", "2/7 Data selection"):
            dataset = self.select_data(problem)
            progress.info(_describe_dataset(dataset))
        return dataset

    def learn(self, dataset: Dataset) -> Learned:
        """Steps 3 to 6, which learn from the training rows alone."""
        training, stage = dataset.training, self.watch.stage
        with stage("preprocessing", "3/7 Preprocessing with validation"):
            encoders = self.preprocess(dataset)
            inspected = _beside(self.validate_dataset, dataset.as_read)
        with stage("choice", "4/7 Model choice"):
            budget = start_budget(dataset, self.watch.started)
            choice = self.choose_models(training, encoders, budget)
            progress.info(_describe_choice(choice))
        with stage("selection", f"5/7 Hyperparameter selection on {len(training.folds)} folds"):
            selection = self.select_hyperparameters(training, choice)
        with stage("preprocessing"):
            inspection = inspected()
        with stage("training", "6/7 Training"):
            suite = inspection.validation.suite
            trained = self.train_model(training, selection, suite, dataset.layout)
        findings = [*dataset.findings, *inspection.findings, *selection.findings, *trained.findings]
        return Learned(trained.model, selection, inspection, findings)

    def judge(self, dataset: Dataset, learned: Learned) -> Modelled:
        """Step 7, and then the refit on all rows where the problem asks for one."""
        model, selection = learned.model, learned.selection
        with self.watch.stage("evaluation", "7/7 Evaluation"):
            evaluation = self.evaluate_model(
                model, dataset, selection.leaderboard, learned.findings
            )
        with self.watch.stage("training"):
            refits = dataset.problem.refits
            refitted = self.refit_model(model, dataset, selection) if refits else None
        return Modelled(
            dataset=dataset,
            validation=learned.inspection.validation.result,
            leaderboard=selection.leaderboard,
            model=model,
            refitted=refitted,
            evaluation=evaluation,
            findings=[*learned.findings, *evaluation.findings],
        )


def run_process(problem: Problem, threads: int | None = None) -> Modelled:
    """Give the model and verdict that `modelling_flow` gives, with nothing logged or written."""
    search = partial(select_hyperparameters, threads=threads)
    return Process(select_hyperparameters=search).run(problem)


def _beside(step: Callable[[Dataset], Inspection], dataset: Dataset) -> Callable[[], Inspection]:
    """Start a task beside the steps that follow; a plain function runs at once."""
    if submit := getattr(step, "submit", None):
        return partial(submit(dataset).result)
    inspection = step(dataset)
    return lambda: inspection


def _describe_dataset(dataset: Dataset) -> str:
    training = dataset.training
    target = training.target
    positive = "" if target.positive is None else f"; positive: {target.classes[target.positive]}"
    lines = [
        f"{target.name}: {target.task} ({target.reason.rstrip('.')}){positive}",
        f"{len(training.rows):,} rows to train on, {len(dataset.holdout):,} held out; "
        f"{len(training.features):,} features",
    ]
    if dataset.excluded:
        reasons = (f"{name} ({reason})" for name, reason in dataset.excluded.items())
        lines.append(f"left out: {listed(reasons, 6)}")
    return "\n".join(f"      {line}" for line in lines)


def _describe_choice(choice: Choice) -> str:
    left_out = f"; left out: {listed(choice.left_out, 8)}" if choice.left_out else ""
    return f"      families: {len(choice.candidates)}{left_out}"
