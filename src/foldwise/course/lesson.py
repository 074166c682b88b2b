"""What an exercise writes as it goes: the page's sections, the results and the variants."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from pydantic import ConfigDict, Field

from foldwise.core.options import CheckedOptions
from foldwise.core.wording import number
from foldwise.report import Callout, Code, Facts, Note, Page, Section, Table, Tag, render_page
from foldwise.report.blocks import Block
from foldwise.result import page_in_notebook

SEED: Any = Field(0, ge=0, lt=2**31, description="seed of whatever is drawn at random")


class Parameters(CheckedOptions):
    """What `--set` may change in a chapter. The defaults are the course's."""

    model_config = ConfigDict(allow_inf_nan=False)

    def changes(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


@dataclass(frozen=True)
class Published:
    """The course's value for a result: to be met within `tolerance`, or else to be reached."""

    value: float
    tolerance: float = 0.0
    at_least: bool = False

    def admits(self, value: float) -> bool:
        return value >= self.value if self.at_least else abs(value - self.value) <= self.tolerance

    def __str__(self) -> str:
        if self.at_least:
            return f"at least {self.value:g}"
        return number(self.value, 10) + (f" ± {self.tolerance:g}" if self.tolerance else "")


@dataclass(frozen=True)
class Check:
    name: str
    value: float
    expected: float
    passed: bool


@dataclass(frozen=True)
class Variant:
    """One of the things that a chapter compares; it becomes a child run."""

    name: str
    params: Mapping[str, object]
    metrics: Mapping[str, float]
    costs: Sequence[float]


@dataclass
class Lesson:
    """`published` holds the values that apply to this data and these parameters, if any do."""

    name: str
    title: str
    table: pd.DataFrame
    settings: Parameters
    own_data: bool
    published: Mapping[str, Published]
    sections: list[Section] = field(default_factory=list)
    results: dict[str, float] = field(default_factory=dict)
    titles: dict[str, str] = field(default_factory=dict)
    variants: list[Variant] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def section(self, title: str, *blocks: Block) -> None:
        self.sections.append(Section(title, blocks))

    def record(self, key: str, value: float, title: str) -> None:
        """`key` names the result in JSON and in MLflow, and `title` names it for a reader."""
        self.results[key], self.titles[key] = float(value), title

    def variant(
        self, name: str, params: Mapping[str, object], costs: Any = (), **metrics: float
    ) -> None:
        self.variants.append(Variant(name, params, metrics, list(map(float, costs))))

    @property
    def checks(self) -> list[Check]:
        return [
            Check(key, self.results[key], expected.value, expected.admits(self.results[key]))
            for key, expected in self.published.items()
        ]

    @property
    def standing(self) -> str:
        """Whether the published values judge this run, and with what outcome."""
        if checks := self.checks:
            passed = sum(check.passed for check in checks)
            return f"Standard data and parameters: {passed} of {len(checks)} checks pass."
        changes = [f"{name} = {value}" for name, value in self.settings.changes().items()]
        different = ", ".join(changes + ["your own data"] * (not self.own_data))
        return f"The course's values do not apply, as this run uses {different}."

    def html(self) -> str:
        page = Page(self.title, [*self.sections, self._results()], self.standing)
        return render_page(page)

    def _repr_html_(self) -> str:
        return page_in_notebook(self.html())

    def _results(self) -> Section:
        tags = {True: Tag("matches", "good"), False: Tag("differs", "bad")}
        verdicts = {check.name: tags[check.passed] for check in self.checks}
        rows = [
            [
                self.titles[key],
                number(value, 10 if key in verdicts else 4),
                str(self.published.get(key, "")),
                verdicts.get(key, ""),
            ]
            for key, value in sorted(self.results.items(), key=lambda r: r[0] not in verdicts)
        ]
        header = ["result", "computed here", "published or expected", ""][: 4 if verdicts else 2]
        described = type(self.settings).model_fields
        blocks: list[Block] = [
            self.standing,
            Table(header, [row[: len(header)] for row in rows], right=[1, 2]),
            *([Callout("Worth knowing about this run", self.notes, "warn")] if self.notes else []),
            "To experiment, set one of these parameters:",
            Code(f"foldwise chapter {self.name} --set NAME=VALUE"),
            Facts({f"{n} = {value}": described[n].description for n, value in self.settings}),
            Note("The command saves the data beside this page. Edit it and pass it with --data."),
        ]
        return Section("Results", blocks)
