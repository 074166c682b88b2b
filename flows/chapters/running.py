"""The flow around every chapter: select the data, work the exercise, record it."""

from pathlib import Path
from typing import Any

from prefect import Flow

from foldwise.core.errors import InputError
from foldwise.core.stopwatch import progress
from foldwise.course import Chapter, ChapterResult, Lesson
from foldwise.course.epilogue import add_epilogue
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.flows.modelling import process_in_tasks
from foldwise.steps.problem.problem import Problem
from foldwise.tasks.chapters import record_chapter, select_chapter_data, work_exercise
from foldwise.tracking.workspace import Workspace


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
            if chapter.problem:
                _through_the_process(
                    lesson, Problem(data=table, workspace=place.root, **chapter.problem)
                )
            return record_chapter(run, lesson, data, place.report_path(experiment, run.id))

    flow.__doc__ = f"{chapter.title}. Parameters: {', '.join(chapter.settings.model_fields)}."
    return managed_flow(f"chapter-{chapter.name}")(flow)


def _through_the_process(lesson: Lesson, problem: Problem) -> None:
    progress.info("    The same question through the seven steps:")
    try:
        modelled = process_in_tasks().run(problem)
    except InputError as error:
        # A learner's table may serve the exercise and yet be too small for a hold-out and folds.
        lesson.notes.append(f"The seven steps are left out. {error.problem}")
    else:
        add_epilogue(lesson, modelled.dataset, modelled.evaluation)
