"""SVG elements, with every text and attribute escaped."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from markupsafe import Markup, escape

from foldwise.core.wording import shortened
from foldwise.report.charts.marks import Colour

# Okabe and Ito's colours, which colour-blind readers tell apart, and three more.
PALETTE = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#6a4c9c", "#8c6d31", "#7f8f1f"),
)
NAMED = {"grey": "#8b95a3", "black": "#1c2430", "red": "#c62828"}
GRID = "#e6eaef"
LETTER = 6.9  # the mean width of a letter, in pixels


@dataclass(frozen=True)
class Drawing:
    svg: Markup
    legend: list[tuple[Markup, str]] = field(default_factory=list)


def paint(colour: Colour) -> str:
    return NAMED[colour] if isinstance(colour, str) else PALETTE[colour % len(PALETTE)]


def element(tag: str, content: Iterable[str] = (), **attributes: object) -> Markup:
    """An underscore in an attribute's name stands for a hyphen; None leaves it out."""
    written = "".join(
        f' {name.replace("_", "-")}="{escape(round(v, 2) if isinstance(v, float) else v)}"'
        for name, v in attributes.items()
        if v is not None
    )
    return Markup(f"<{tag}{written}>{Markup().join(content)}</{tag}>")


def text(
    words: str, x: float, y: float, anchor: str = "middle", room: float = 600, **attributes: object
) -> Markup:
    """Words cut to `room` pixels, and then shown whole under the pointer."""
    shown = shortened(words, max(int(room / LETTER), 2))
    content = [shown] if shown == words else [shown, element("title", [words[:300]])]
    return element("text", content, x=x, y=y, dy=4, text_anchor=anchor, **attributes)


def upright_text(words: str, x: float, y: float, room: float, anchor: str = "middle") -> Markup:
    return text(words, x, y, anchor, room, transform=f"rotate(-90 {x:.1f} {y:.1f})")


def stroke(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> Markup:
    return element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)


def canvas(title: str, width: float, height: float, content: Iterable[str]) -> Markup:
    box = f"0 0 {width:.0f} {height:.0f}"
    return element("svg", content, viewBox=box, role="img", aria_label=title)
