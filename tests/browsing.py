"""Headless Chromium for the tests that look at pages. Nothing but loopback can be reached."""

import shutil
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, sync_playwright

CHROMIUM = shutil.which("chromium")
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="there is no chromium on PATH")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]


@dataclass
class Tab:
    """`outside` lists the requests that were stopped from leaving this machine."""

    page: Page
    requests: list[str] = field(default_factory=list)
    outside: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def _is_outside(url):
    parts = urlsplit(url)
    return parts.scheme not in ("file", "blob", "data") and parts.hostname != "127.0.0.1"


@contextmanager
def browser_tab(width=1000, height=900):
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS) as browser,
    ):
        context = browser.new_context(viewport={"width": width, "height": height})
        context.set_default_timeout(60_000)
        tab = Tab(context.new_page())

        def stop(route):
            tab.outside.append(route.request.url)
            route.abort()

        context.route(_is_outside, stop)
        context.on("request", lambda request: tab.requests.append(request.url))
        tab.page.on("console", lambda line: line.type == "error" and tab.errors.append(line.text))
        tab.page.on("pageerror", lambda error: tab.errors.append(str(error)))
        yield tab


# What a reader would trip over: tiny text, text off the screen or out of its cell, a word of a
# chart on top of another, and an option, word or number that is broken across lines.
FAULTS = """() => {
    document.querySelectorAll('details').forEach(folded => folded.open = true)
    const faults = [], screen = document.documentElement.clientWidth
    if (document.documentElement.scrollWidth > screen) faults.push('the page scrolls sideways')
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT)
    for (let node; (node = texts.nextNode()); ) {
        const parent = node.parentElement, range = document.createRange()
        range.selectNodeContents(node)
        const box = range.getBoundingClientRect(), words = node.data.trim()
        if (!words || !box.width) continue
        const matrix = parent.getScreenCTM?.(), scale = matrix ? Math.hypot(matrix.a, matrix.b) : 1
        if (scale * parseFloat(getComputedStyle(parent).fontSize) < 9) faults.push(`tiny: ${words}`)
        if (box.left < 0 || box.right > screen) faults.push(`off the screen: ${words}`)
        const cell = parent.closest('td, th, i, .tiles div, figure')?.getBoundingClientRect()
        if (cell && (box.left < cell.left - 2 || box.right > cell.right + 2))
            faults.push(`out of its cell: ${words}`)
        const whole = /(?<!\\S)(--[a-z-]+|[A-Za-z]{2,12}(?!\\S)|\\d[\\d.,]*%?(?!\\S))/g
        for (const word of node.data.matchAll(whole)) {
            range.setStart(node, word.index)
            range.setEnd(node, word.index + word[0].length)
            if (range.getClientRects().length > 1) faults.push(`broken: ${word[0]}`)
        }
    }
    for (const chart of document.querySelectorAll('figure > svg')) {
        const boxes = [...chart.querySelectorAll('text')].map(text => text.getBoundingClientRect())
        const meet = (a, b) =>
            a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2
        if (boxes.some((a, at) => boxes.slice(0, at).some(b => meet(a, b))))
            faults.push(`overlapping: ${chart.ariaLabel}`)
    }
    return faults
}"""


def faults_by_width(page, widths=(390, 700, 1280)):
    """The faults of the open page, at each width that has any. Folded parts are opened."""
    found = {}
    for width in widths:
        page.set_viewport_size({"width": width, "height": 900})
        if faults := page.evaluate(FAULTS):
            found[width] = faults
    return found
