"""The report of a modelling run. Each module makes one section."""

from foldwise.report.blocks import Page
from foldwise.report.modelling.choice import choice_section
from foldwise.report.modelling.data import data_section
from foldwise.report.modelling.drivers import drivers_section
from foldwise.report.modelling.errors import errors_section
from foldwise.report.modelling.forecast import forecast_section
from foldwise.report.modelling.usage import usage_section
from foldwise.report.modelling.verdict import verdict_section
from foldwise.report.render import render_page
from foldwise.result import Modelled, Promotion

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
    analyses = [forecast_section] if modelled.dataset.history else [errors_section, drivers_section]
    sections = [
        verdict_section(modelled, promotion),
        data_section(modelled),
        choice_section(modelled),
        *(section(modelled) for section in analyses),
        usage_section(modelled, promotion, run_id, model_uri, model_bytes, microseconds_per_row),
    ]
    training = modelled.dataset.training
    target = training.target
    if target.positive is not None:
        aim = f"whether {target.name} is '{target.classes[target.positive]}'"
    else:
        aim = target.name + (f" ({len(target.classes)} classes)" if target.classes else "")
    subtitle = (
        f"Predicts {aim}. Trained on {len(training.rows):,} rows, "
        f"and judged on {len(modelled.dataset.holdout):,} others."
    )
    return render_page(Page(modelled.dataset.problem.model_name, sections, subtitle))
