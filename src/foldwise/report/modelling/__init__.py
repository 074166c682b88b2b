"""The report of a modelling run. Each module makes one section."""

from foldwise.report.blocks import Page
from foldwise.report.modelling.choice import choice_section
from foldwise.report.modelling.data import data_section
from foldwise.report.modelling.drivers import drivers_section
from foldwise.report.modelling.errors import errors_section
from foldwise.report.modelling.fairness import fairness_section
from foldwise.report.modelling.forecast import forecast_section
from foldwise.report.modelling.usage import usage_section
from foldwise.report.modelling.verdict import verdict_section
from foldwise.report.render import render_page
from foldwise.result import Modelled, Promotion
from foldwise.steps.data.dataset import Dataset

__all__ = ["render_report"]


def render_report(
    modelled: Modelled,
    promotion: Promotion,
    run_id: str,
    model_uri: str,
    model_bytes: int,
    microseconds_per_row: float,
) -> str:
    """The whole report as one HTML page."""
    analyses = [errors_section, drivers_section]
    if modelled.dataset.history:
        analyses = [forecast_section]
    elif modelled.evaluation.fairness:
        analyses.insert(1, fairness_section)
    sections = [
        verdict_section(modelled, promotion),
        data_section(modelled),
        choice_section(modelled),
        *(section(modelled) for section in analyses),
        usage_section(modelled, promotion, run_id, model_uri, model_bytes, microseconds_per_row),
    ]
    page = Page(modelled.dataset.problem.model_name, sections, _subtitle(modelled.dataset))
    return render_page(page)


def _subtitle(dataset: Dataset) -> str:
    target = dataset.training.target
    if history := dataset.history:
        steps, series = history.lags.horizon, len(history.panel.keys)
        reach = f"up to {steps:,} steps" if steps > 1 else "one step"
        return f"Forecasts {target.name} {reach} ahead, for {series:,} series."
    if target.positive is not None:
        aim = f"whether {target.name} is '{target.classes[target.positive]}'"
    else:
        aim = target.name + (f" ({len(target.classes)} classes)" if target.classes else "")
    return (
        f"Predicts {aim}. Trained on {len(dataset.training.rows):,} rows, "
        f"and judged on {len(dataset.holdout):,} others."
    )
