"""The last section: how to make the model again, and how to use it."""

from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.credentials import redacted
from foldwise.core.shell import command
from foldwise.core.software import software_versions
from foldwise.core.wording import number
from foldwise.report.blocks import Block, Code, Details, Facts, Heading, Note, Section
from foldwise.result import Modelled, Promotion
from foldwise.steps.problem.problem import Problem

SERVICES = ("mlflow", "prefect", "great-expectations")
DATE_FLAGS = {"dmy": "--day-first", "mdy": "--month-first", "ymd": "--year-first"}


def usage_section(
    modelled: Modelled,
    promotion: Promotion,
    run_id: str,
    model_uri: str,
    model_bytes: int,
    microseconds_per_row: float,
) -> Section:
    dataset = modelled.dataset
    problem = dataset.problem
    versions = software_versions() | {package: version(package) for package in SERVICES}
    facts = {
        "Model": model_uri,
        "Size and speed": f"{number(model_bytes / 1e6, 2)} MB; "
        f"{number(microseconds_per_row, 2)} µs a row, in a batch",
        "MLflow run": run_id,
        "Data fingerprint": dataset.fingerprint,
        "Hold-out fingerprint": dataset.holdout_fingerprint,
        "Seed": str(problem.seed),
        "Versions": ", ".join(f"{name} {release}" for name, release in versions.items()),
    }
    use = "To use it" if modelled.evaluation.verdict == "go" else "To try it all the same"
    blocks = [Heading(use), *_uses(problem, promotion, model_uri)]
    blocks += [Heading("To make it again"), *_again(problem), Facts(facts)]
    return Section("Reproduce and use", blocks)


def run_command(problem: Problem) -> list[str] | None:
    """The problem as a command line, or None where that cannot say it all."""
    if problem.constraints or not _from_files(problem) or any("," in n for n in problem.names):
        return None
    settings = problem.settings()
    if isinstance(settings.get("split"), dict):
        del settings["split"]  # the same data leads to the same choice
    words = ["foldwise", "run", settings.pop("data"), *_option("target", settings.pop("target"))]
    return words + [word for key, value in settings.items() for word in _option(key, value)]


def _from_files(problem: Problem) -> bool:
    sources = not any(isinstance(each, pd.DataFrame) for each in (problem.data, problem.test))
    return sources and all(isinstance(model, str) for model in problem.models)


def _option(key: str, value: Any) -> list[str]:
    flag = "--" + key.replace("_", "-")
    if key == "date_order":
        return [DATE_FLAGS[value]]
    if isinstance(value, bool):
        return [flag if value else f"--no-{key}"]
    if key == "types":
        flag, value = "--type", [f"{name}={kind}" for name, kind in value.items()]
    elif key in ("models", "names"):
        value = ",".join(value)
    words = []
    for text in map(str, value if isinstance(value, list) else [value]):
        words += [f"{flag}={text}"] if text.startswith("-") else [flag, text]
    return words


def _again(problem: Problem) -> list[Block]:
    file = Code(redacted(problem.to_toml()))
    if not _from_files(problem):
        return ["This run was given Python objects. Pass them again, with these settings:", file]
    same = "The same data, options and versions give the same model"
    same += ", but for how far --budget lets the search go." if problem.budget else "."
    if (words := run_command(problem)) is None:
        return [f"Save this as problem.toml. {same}", file, Code("foldwise run problem.toml")]
    return [same, Code(command(*words)), Details("As a problem file", [file])]


def _uses(problem: Problem, promotion: Promotion, model_uri: str) -> list[Block]:
    name, folder = problem.model_name, str(problem.workspace.resolve())
    is_here = problem.workspace == Path()
    model, meaning = model_uri, "This run is not the champion, so its model goes by its address."
    if promotion.promoted:
        # A name that starts with a dash would be read as an option.
        model = f"models:/{name}@champion" if name.startswith("-") else name
        meaning = "The name stands for the champion, which a later run may replace."
    uses = [["predict", model, "new_rows.csv", "--output", "predictions.csv"]]
    rows = 'pandas.read_csv("new_rows.csv")'
    if problem.horizon:
        ahead = ["coming_rows.csv"] if problem.known_ahead else []
        uses = [["forecast", model, *ahead, "--output", "forecast.csv"]]
        rows = 'pandas.read_csv("coming_rows.csv")' if ahead else "pandas.DataFrame()"
    if promotion.promoted:
        uses.append(["serve", model])
    place = [] if is_here else ["--workspace", folder]
    python = (
        "import foldwise, pandas\n"
        f"model = foldwise.load_model({model!r}{'' if is_here else f', {folder!r}'})\n"
        f"model.predict({rows})"
    )
    lines = "\n".join(command("foldwise", *use, *place) for use in uses)
    return [Code(lines), "Or from Python:", Code(python), Note(meaning)]
