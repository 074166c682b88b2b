"""SVG and HTML elements, with every text and attribute escaped, and the figures' colours."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from markupsafe import Markup, escape

from foldwise.report.charts.marks import Colour

# Okabe and Ito's colours, which colour-blind readers tell apart, and three more.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a4c9c", "#8c6d31", "#7f8f1f"),
)
NAMED = {"grey": "#8b95a3", "black": "#1c2430", "red": "#c62828"}
LETTER = 7.2  # the mean width of a letter in a wide font, in pixels


@dataclass(frozen=True)
class Drawing:
    """`legend` has a sign and its label for each entry."""

    body: Markup
    legend: list[tuple[Markup, str]] = field(default_factory=list)


def paint(colour: Colour) -> str:
    return NAMED[colour] if isinstance(colour, str) else PALETTE[colour % len(PALETTE)]


def element(tag: str, content: Iterable[str] = (), **attributes: object) -> Markup:
    """In an attribute's name, `_` is a hyphen, or nothing at the end. None leaves it out."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{tag}{written}>{Markup().join(content)}</{tag}>")


def percentage(share: float) -> str:
    return f"{100 * share:.1f}%"
