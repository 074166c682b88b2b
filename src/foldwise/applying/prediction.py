"""`foldwise predict`: apply a model to a table, batch by batch, and say what is odd in its rows."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from foldwise.applying.batches import Plan, Tally, predict_batches
from foldwise.applying.forecasting import forecast_rows, read_history
from foldwise.applying.job import Data, Job, PredictOptions
from foldwise.applying.outcome_keys import OutcomeKeys
from foldwise.applying.progress import with_progress
from foldwise.applying.scorecard import Scored
from foldwise.core.address import Url, address
from foldwise.core.errors import InputError
from foldwise.core.findings import Finding
from foldwise.reading import ReadOptions, TypedTable, read_batches, read_table
from foldwise.runtime.forecasting.model import ForecastModel
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.steps.preprocessing.gross_changes import GROSS_CHANGE, ROWS, gross_change
from foldwise.steps.preprocessing.validation import NewRowSuite
from foldwise.steps.preprocessing.validation.given_suite import suite_for_new_rows
from foldwise.tracking import predictions
from foldwise.tracking.provenance import Provenance

# What --fail-on-drift fails on.
ALARMS = ("drift", "decay", GROSS_CHANGE)


@dataclass(frozen=True)
class Predicted:
    """What `foldwise predict --json` prints.

    `rows` were written, of `rows_read`. `drift` is each column's largest shift, in about standard
    deviations. `scores` are by metric name, on `scored_rows` of the rows that hold the target;
    `trained_rows` more were left out of them.
    """

    rows: int
    rows_read: int
    model_uri: str
    version: int | None
    output: str
    findings: list[Finding]
    drift: dict[str, float] = field(default_factory=dict)
    scores: dict[str, float | None] = field(default_factory=dict)
    holdout_scores: dict[str, float | None] = field(default_factory=dict)
    scored_rows: int = 0
    trained_rows: int = 0

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.code in ALARMS]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


class GrossChange(InputError):
    def __init__(self, problem: str, hint: str, predicted: Predicted | None = None) -> None:
        super().__init__(problem, hint)
        self.predicted = predicted


def predict_file(
    model: Model,
    model_uri: str,
    data: Data,
    output: Path | Url,
    reading: ReadOptions,
    options: PredictOptions | None = None,
    origin: Provenance | None = None,
) -> Predicted:
    """Write the rows of `data` to `output`, as they were written, with the model's columns added.

    The model's `origin` allows the comparison with its hold-out, and keeps the predictions.
    """
    options = options or PredictOptions()
    _check_options(model, options)
    spared = [data, *options.spared, *_training_data(model, origin, output, reading)]
    job = Job(data, output, reading, options, spared)
    if isinstance(model, ForecastModel):
        return _forecast(model, model_uri, job, origin)
    given = suite_for_new_rows(options.suite, model, _first_rows(model, job))
    suite = NewRowSuite(model.suite.get("expectations", []), given)
    keys = OutcomeKeys.for_model(model, model_uri, origin)
    plan = Plan(model, origin, suite, keys, options.reasons, options.top)
    with _pass(plan, job) as (tally, drafts):
        # The output takes its place only once nothing is left that could fail.
        predicted = _summary(plan, tally, model_uri, job)
        if options.stop_on_gross_change:
            _stop_on_gross_change(predicted, options)
        predicted.findings.extend(_keep_predictions(plan, tally, drafts))
    return predicted


def _check_options(model: Model, options: PredictOptions) -> None:
    asked = {"--reasons": options.reasons, "--top": options.top}
    if not model.independent_rows:
        asked |= {"--suite": bool(options.suite), "--dask": bool(options.dask)}
    for flag, value in asked.items():
        if value and not isinstance(model, SupervisedModel):
            raise InputError(f"{flag} does not apply to this kind of model.", "Leave it out.")


def _training_data(
    model: Model, origin: Provenance | None, output: Path | Url, reading: ReadOptions
) -> list[Path | Url]:
    """Where the model's training data lies.

    If that is unknown, or the data has moved, an existing output is taken for it when it holds the
    model's columns and target, and no predictions.
    """
    problem = origin.problem if origin else {}
    places = [address(problem[key]) for key in ("data", "test") if key in problem]
    is_known = places and (isinstance(places[0], Url) or places[0].exists())
    if is_known or not (isinstance(model, SupervisedModel) and isinstance(output, Path)):
        return places
    with suppress(InputError):
        columns = [*model.columns, model.target]
        if "prediction" not in next(read_batches(output, columns, model.layout, ReadOptions())).raw:
            places.append(output)
    return places


def _first_rows(model: Model, job: Job) -> Callable[[], TypedTable]:
    def read() -> TypedTable:
        batch = next(read_batches(job.data, model.columns, model.layout, job.reading))
        return read_table(batch.raw, ReadOptions(keep_totals=True)) if len(batch.raw) else batch

    return read


def _pass(plan: Plan, job: Job) -> AbstractContextManager[tuple[Tally, list[Path]]]:
    """A pass over the rows, with the drafts of its kept predictions.

    Its output takes its place only if the block succeeds.
    """
    if job.options.dask:
        from foldwise.applying.distributed import pass_on_dask

        return pass_on_dask(plan, job)
    return _pass_here(plan, job)


@contextmanager
def _pass_here(plan: Plan, job: Job) -> Iterator[tuple[Tally, list[Path]]]:
    model = plan.model
    batches = read_batches(job.data, model.columns, model.layout, job.reading, plan.optional)
    with job.writer() as write, _draft(plan) as draft:
        tally = predict_batches(plan, with_progress(batches, job.data), write, draft)
        if tally.highest:
            tally.write(tally.highest, plan, write)
        tally.reading_findings = [*tally.reading_findings, *write.findings]
        yield tally, [draft] if draft else []


@contextmanager
def _draft(plan: Plan) -> Iterator[Path | None]:
    """A file for the predictions that are kept, unless the workspace cannot be written."""
    draft = None
    if plan.keys and plan.provenance:
        with suppress(OSError):
            place = predictions.draft_for(plan.provenance.workspace, plan.keys.name)
            place.touch()
            draft = place
    try:
        yield draft
    finally:
        if draft:
            draft.unlink(missing_ok=True)


def _summary(plan: Plan, tally: Tally, model_uri: str, job: Job) -> Predicted:
    origin, scored = plan.provenance, Scored()
    holdout = origin.scores if origin else {}
    if tally.scorecard and isinstance(plan.model, SupervisedModel):
        trained = None if tally.scorecard.is_empty else plan.trained
        scored = tally.scorecard.scored(plan.model.metric, holdout, trained)
    watched = tally.monitor.findings(job.options.accepted)
    return Predicted(
        rows=tally.rows_written,
        rows_read=tally.monitor.rows,
        model_uri=model_uri,
        version=origin.version if origin else None,
        output=str(job.output),
        findings=[*tally.reading_findings, *tally.renaming_findings(), *watched, *scored.findings],
        drift=tally.monitor.drift.sizes(),
        scores=scored.scores,
        holdout_scores={name: holdout[name]["value"] for name in scored.scores if name in holdout},
        scored_rows=scored.rows,
        trained_rows=scored.trained_rows,
    )


def _stop_on_gross_change(predicted: Predicted, options: PredictOptions) -> None:
    if not predicted.rows_read and ROWS not in options.accepted:
        predicted.findings.append(gross_change(ROWS, "it has no rows"))
    if gross := [finding for finding in predicted.findings if finding.code == GROSS_CHANGE]:
        raise GrossChange(
            f"Nothing was written to {predicted.output}. "
            + " ".join(finding.message for finding in gross[:5]),
            "The last output stays. In a problem file, the key is accept_change.",
            predicted,
        )


def _keep_predictions(plan: Plan, tally: Tally, drafts: list[Path]) -> list[Finding]:
    if not (plan.keys and plan.provenance and tally.monitor.rows):
        return []
    reason = "the workspace cannot be written"
    if drafts and not tally.has_keys:
        reason = f"the rows lack the id '{plan.keys.id}'"
    elif drafts:
        with suppress(OSError):
            predictions.keep(plan.provenance.workspace, plan.keys.name, drafts)
            return []
    message = f"These predictions are not kept for 'foldwise outcomes': {reason}."
    return [Finding("predictions_not_kept", "note", message)]


def _forecast(
    model: ForecastModel, model_uri: str, job: Job, origin: Provenance | None
) -> Predicted:
    """A forecast reads the whole table, and gives rows of its own."""
    with job.writer() as write:
        typed, findings = read_history(model, job.data, job.reading)
        rows, notes = forecast_rows(model, typed)
        write(rows)
        findings = [*findings, *notes, *write.findings]
    version = origin.version if origin else None
    return Predicted(len(rows), len(typed), model_uri, version, str(job.output), findings)
