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
