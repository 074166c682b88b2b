"""docs/findings.md lists exactly the codes that the source can give, with their severities."""

import ast
import re

from foldwise.steps.data.exclusion import EXPLANATIONS
from foldwise.steps.preprocessing.validation.new_rows import DEPARTURES
from support import ROOT

ROW = re.compile(r"^\| `(\w+)` \| ((?:note|warning|blocker)[^|]*)\|", re.MULTILINE)
# Codes that are written in one place and become findings in another.
PASSED_ON = {r'"(leak_\w+)"': "blocker", r'notes\["(\w+)"\] =': "warning"}


def texts_in(node):
    """The literals that an argument can be: itself, or either side of a condition."""
    if isinstance(node, ast.IfExp):
        return texts_in(node.body) | texts_in(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) else set()


def codes_in_source():
    """Each code with the severities that are written out beside it."""
    found = {code: set() for code in (*EXPLANATIONS, *(code for code, _ in DEPARTURES.values()))}
    for folder in ("src", "flows", "tasks"):
        for path in (ROOT / folder).rglob("*.py"):
            source = path.read_text(encoding="utf-8")
            for pattern, severity in PASSED_ON.items():
                for code in re.findall(pattern, source):
                    found.setdefault(code, set()).add(severity)
            for node in ast.walk(ast.parse(source)):
                maker = getattr(getattr(node, "func", None), "id", None)
                if maker in ("Finding", "Suspicion") and node.args:
                    severities = texts_in(node.args[1]) if maker == "Finding" else {"blocker"}
                    for code in texts_in(node.args[0]):
                        found.setdefault(code, set()).update(severities)
    return found


def test_the_page_and_the_source_agree():
    page = ROW.findall((ROOT / "docs" / "findings.md").read_text(encoding="utf-8"))
    source = codes_in_source()
    assert sorted(code for code, _ in page) == sorted(source)
    for code, severities in page:
        assert source[code] <= set(re.findall(r"\w+", severities)), code
