"""The flow around every chapter: select the data, work the exercise, record it."""

import logging
from pathlib import Path
from typing import Any

from prefect import Flow

from foldwise.course.chapter import Chapter, ChapterResult
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.tasks.chapters import record_chapter, select_chapter_data, work_exercise
from foldwise.workspace import Workspace

progress = logging.getLogger("foldwise")


def chapter_flow(chapter: Chapter[Any]) -> Flow[..., ChapterResult]:
    def flow(
        data: Path | str | None = None, workspace: Path | str | None = None, **parameters: Any
    ) -> ChapterResult:
        settings = chapter.settings_from(parameters)
        progress.info(f"Chapter {chapter.name}: {chapter.title}")
        table = select_chapter_data(chapter, data, settings)
        place, experiment = Workspace(workspace), f"chapter-{chapter.name}"
        changes = ", ".join(f"{name}={value}" for name, value in settings.changes().items())
        run_name = f"{chapter.name} {changes}".strip()
        with flow_tracked_run(place, experiment, run_name, "chapter") as run:
            lesson = work_exercise(chapter, table, settings)
            return record_chapter(run, lesson, data, place.report_path(experiment, run.id))

    flow.__doc__ = f"{chapter.title}. Parameters: {', '.join(chapter.settings.model_fields)}."
    return managed_flow(f"chapter-{chapter.name}")(flow)
