"""The steps of a course chapter."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.course import Chapter, ChapterResult, Lesson, Parameters
from foldwise.course.data import content_hash
from foldwise.tasks.step import step
from foldwise.tracking.runs import Run
from foldwise.tracking.workspace import replacing

MOST_LOGGED_STEPS = 1000


@step("select-chapter-data")
def select_chapter_data(
    chapter: Chapter[Any], data: Path | str | None, settings: Parameters
) -> pd.DataFrame:
    return chapter.load(None if data is None else Path(data), settings)


@step("work-exercise")
def work_exercise(chapter: Chapter[Any], table: pd.DataFrame, settings: Parameters) -> Lesson:
    return chapter.work(table, settings)


@step("record-chapter")
def record_chapter(run: Run, lesson: Lesson, data: Path | str | None, page: Path) -> ChapterResult:
    """Write the page and the data, and log the results, with a child run for each variant."""
    parameters, checks = lesson.settings.model_dump(), lesson.checks
    source = str(data or "the chapter's own")
    with replacing(page) as draft:
        draft.write_text(lesson.html(), encoding="utf-8")
    with replacing(page.with_suffix(".csv")) as draft:
        lesson.table.to_csv(draft, index=False)
    outcome = "passed" if all(check.passed for check in checks) else "failed"
    run.log(
        params=parameters | {"data": source},
        metrics=lesson.results,
        tags={
            "chapter": lesson.name,
            "checks": outcome if checks else "not applied",
            "mlflow.note.content": lesson.standing,
        },
    )
    run.log_dataset(lesson.name, content_hash(lesson.table), source, lesson.table)
    run.log_file(page, "report.html")
    run.log_json([asdict(check) for check in checks], "checks.json")
    for variant in lesson.variants:
        histories = {"cost": variant.costs[:MOST_LOGGED_STEPS]}
        run.child(variant.name, variant.params, variant.metrics, histories=histories)
    return ChapterResult(
        chapter=lesson.name,
        run_id=run.id,
        flow_run_id=run.flow_run_id,
        report=str(page),
        parameters=parameters,
        results=lesson.results,
        titles={key: lesson.titles[key] for key in lesson.results},
        checks=checks,
        standing=lesson.standing,
        notes=lesson.notes,
    )
