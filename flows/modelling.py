"""The main job: the seven steps in order, then the record, the promotion and the report."""

from pathlib import Path

from foldwise import tasks
from foldwise.core.stopwatch import Stopwatch, progress
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.result import Modelled, RunResult
from foldwise.steps.choice.budget import start_budget
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.promotion import promote_model
from foldwise.tasks.record import log_models, log_outcome, write_report
from foldwise.tracking import record
from foldwise.tracking.registry import guard_name
from foldwise.tracking.summary import describe_choice, describe_dataset, run_result
from foldwise.tracking.workspace import Workspace


@managed_flow("modelling")
def modelling_flow(
    problem: Problem | Path | str, loaded: Dataset | None = None, watch: Stopwatch | None = None
) -> RunResult:
    """Take a problem, or a problem file, to a tracked model and a verdict.

    The command line passes the data that it `loaded` and its `watch`, which is already running.
    """
    watch = watch or Stopwatch()
    with watch.stage("problem", "1/7 Problem setup"):
        problem = tasks.set_up_problem(problem)
        workspace, name = Workspace(problem.workspace), problem.model_name
    with flow_tracked_run(workspace, name, name, "modelling") as run:
        record.log_problem(run, problem)
        with watch.stage("data", "2/7 Data selection"):
            dataset = tasks.select_data(problem, loaded)
            guard_name(workspace, name, dataset.training.target.name)
            record.log_data(run, dataset)
            progress.info(describe_dataset(dataset))
        with record.logging_failed_validation(run):
            modelled = _steps_three_to_seven(dataset, watch)
        with watch.stage("tracking", "    Logging the model and writing the report"):
            logged = log_models(run, modelled)
            log_outcome(run, modelled, logged)
            promotion = promote_model(run, modelled, logged.shipped.uri, logged.evaluated.uri)
        with watch.stage("report"):
            report = write_report(run, modelled, promotion, logged)
        run.log(metrics={f"time_{stage}": spent for stage, spent in watch.seconds.items()})
    return run_result(modelled, promotion, logged, run, report, watch.seconds)


def _steps_three_to_seven(dataset: Dataset, watch: Stopwatch) -> Modelled:
    training = dataset.training
    with watch.stage("preprocessing", "3/7 Preprocessing with validation"):
        encoders = tasks.preprocess(dataset)
        validating = tasks.validate.submit(training)
    with watch.stage("choice", "4/7 Model choice"):
        choice = tasks.choose_models(training, encoders, start_budget(dataset, watch.started))
        progress.info(describe_choice(choice))
    with watch.stage("selection", f"5/7 Hyperparameter selection on {len(training.folds)} folds"):
        selection = tasks.select_hyperparameters(training, choice)
    with watch.stage("preprocessing"):
        inspection = validating.result()
    with watch.stage("training", "6/7 Training"):
        suite = inspection.validation.suite
        trained = tasks.train_model(training, selection, suite, dataset.layout)
    findings = [*dataset.findings, *inspection.findings, *selection.findings, *trained.findings]
    with watch.stage("evaluation", "7/7 Evaluation"):
        evaluation = tasks.evaluate_model(trained.model, dataset, selection.leaderboard, findings)
    with watch.stage("training"):
        refits = dataset.problem.refits
        refitted = tasks.refit_model(trained.model, dataset, selection) if refits else None
    return Modelled(
        dataset=dataset,
        validation=inspection.validation.result,
        leaderboard=selection.leaderboard,
        model=trained.model,
        refitted=refitted,
        evaluation=evaluation,
        findings=[*findings, *evaluation.findings],
    )
