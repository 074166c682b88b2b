import pytest
from markdown_it import MarkdownIt

from foldwise.tasks.verdict_page import as_markdown


@pytest.mark.parametrize(
    "text",
    [
        "![x](http://page.invalid/a.png) <img src=x> &amp;",
        "# a_b_c *d* `e` ~~f~~ \\[g]",
        "- 1",
        "12. a | b",
        "1) one",
        "> --require 'recall>=0.9'",
    ],
)
def test_the_user_s_text_stays_text(text):
    _, inline, _ = MarkdownIt().enable(["table", "strikethrough"]).parse(as_markdown(text))
    assert [(token.type, token.content) for token in inline.children] == [("text", text)]
