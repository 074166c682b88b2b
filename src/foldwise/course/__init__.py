"""What the chapters under flows/chapters/ share: data, drawing, checks and the page."""

from foldwise.course.chapter import Chapter, ChapterResult
from foldwise.course.lesson import SEED, Lesson, Parameters, Published
from foldwise.course.plane import Plane

__all__ = ["SEED", "Chapter", "ChapterResult", "Lesson", "Parameters", "Plane", "Published"]
