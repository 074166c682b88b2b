"""Turns the docstrings into Markdown for the API reference; mkdocs.yml names this file."""

import re
from typing import Any

import griffe

# Markdown would take `>>>` for nested quotations.
EXAMPLE = re.compile(r"(?:^Examples\n-+\n)?(^>>> .+(?:\n.+)*)", re.M)
PAGE = re.compile(r"docs/([\w-]+\.md)")


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            fenced = EXAMPLE.sub(r"```pycon\n\1\n```", obj.docstring.value)
            obj.docstring.value = PAGE.sub(r"[\1](\1)", fenced)
