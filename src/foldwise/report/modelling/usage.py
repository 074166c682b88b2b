"""Section 6: how to make the model again, and how to use it."""

import shlex
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from foldwise.core.credentials import redacted
from foldwise.core.software import software_versions
from foldwise.core.wording import number
from foldwise.report.blocks import Block, Code, Details, Facts, Heading, Section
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
    blocks = [Facts(facts), Heading("To make it again"), *_again(problem)]
    return Section(
        "Reproduce and use", [*blocks, Heading("To use it"), *_uses(problem, promotion, model_uri)]
    )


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
    if (command := run_command(problem)) is None:
        return [f"Save this as problem.toml. {same}", file, Code("foldwise run problem.toml")]
    return [same, Code(shlex.join(command)), Details("As a problem file", [file])]


def _uses(problem: Problem, promotion: Promotion, model_uri: str) -> list[Block]:
    from_here = (
        [] if problem.workspace == Path() else ["--workspace", str(problem.workspace.resolve())]
    )
    commands = [["predict", model_uri, "new_rows.csv", "--output", "predictions.csv"]]
    if promotion.promoted:
        commands.append(["serve", problem.model_name])
    lines = [shlex.join(["foldwise", *command, *from_here]) for command in commands]
    python = (
        "import mlflow, pandas\n"
        f"model = mlflow.pyfunc.load_model({model_uri!r})\n"
        'model.predict(pandas.read_csv("new_rows.csv"))'
    )
    return [Code("\n".join(lines)), "Or from Python, started in the workspace:", Code(python)]
