"""`foldwise chapter`: reproduce a course chapter, or list them."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.text import table_lines
from foldwise.core.errors import InputError, unknown_name

if TYPE_CHECKING:
    from foldwise.course import ChapterResult


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"'{text}' is not of the form NAME=VALUE")
    return name.strip().replace("-", "_"), value.strip()


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="a chapter, or all; none to list")
    parser.add_argument("--data", type=Path, metavar="PATH", help="your own data for the chapter")
    parser.add_argument(
        "--set",
        type=_assignment,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a parameter; repeatable",
    )


def execute(options: Namespace) -> Outcome:
    from foldwise.prefect_server import prefect_server
    from foldwise.tracking.workspace import Workspace

    if options.name in (None, "all") and (options.data or options.set):
        raise InputError(
            "--data and --set belong to one chapter.",
            "Name it, as in: foldwise chapter knn --set k=7.",
        )
    if options.name is None:
        return _listing()
    with prefect_server(Workspace(options.workspace)):
        from foldwise.flows.chapters import CHAPTERS, FLOWS

        if options.name == "all":
            return _summary([flow(workspace=options.workspace) for flow in FLOWS.values()])
        if options.name not in CHAPTERS:
            raise unknown_name("chapter", options.name, [*CHAPTERS, "all"])
        # Checked before the flow starts, so that a slip leaves nothing in the workspace.
        settings = CHAPTERS[options.name].settings_from(dict(options.set))
        result = FLOWS[options.name](options.data, options.workspace, **settings.changes())
    return Outcome(result.to_dict(), _text(result))


def _listing() -> Outcome:
    from foldwise.flows.chapters import CHAPTERS

    chapters, rows = [], []
    for name, chapter in CHAPTERS.items():
        parameters = chapter.settings().model_dump()
        chapters.append({"chapter": name, "title": chapter.title, "parameters": parameters})
        rows += [[name, chapter.title], ["", " ".join(f"{n}={v}" for n, v in parameters.items())]]
    usage = "Run one with: foldwise chapter NAME [--set NAME=VALUE] [--data PATH]"
    return Outcome({"chapters": chapters}, "\n".join([*table_lines(rows), "", usage]))


def _summary(results: list[ChapterResult]) -> Outcome:
    lines = [line for r in results for line in (f"{r.chapter}: {r.standing}", f"    {r.report}")]
    passed = all(check.passed for result in results for check in result.checks)
    return Outcome({"chapters": [r.to_dict() for r in results], "passed": passed}, "\n".join(lines))


def _text(result: ChapterResult) -> str:
    judged = {
        check.name: [f"{check.expected:.10g}", "matches" if check.passed else "DIFFERS"]
        for check in result.checks
    }
    rows = [["result", "computed", "expected" if judged else "", ""]]
    for key, value in result.results.items():
        rows.append([result.titles[key], f"{value:.8g}", *judged.get(key, ["", ""])])
    closing = [*result.notes, result.standing, f"Page: {result.report}"]
    return "\n".join([*table_lines(rows), "", *closing])
