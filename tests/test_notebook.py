"""examples/notebook.ipynb, in a real Jupyter kernel."""

import nbformat
import psutil
from nbclient import NotebookClient

from processes import assert_all_end
from support import ROOT

SERVERS = """
import psutil
children = psutil.Process().children()
print(*[each.pid for each in children if "resource_tracker" not in str(each.cmdline())])
"""


def test_the_example_runs_quietly_on_one_server(tmp_path, bare_environment):
    notebook = nbformat.read(ROOT / "examples" / "notebook.ipynb", as_version=4)
    after_first, at_end = (nbformat.v4.new_code_cell(SERVERS) for _ in range(2))
    notebook.cells.insert(2, after_first)
    notebook.cells.append(at_end)
    client = NotebookClient(notebook, timeout=600)
    with client.setup_kernel(cwd=tmp_path, env=bare_environment):
        for position, cell in enumerate(notebook.cells):
            client.execute_cell(cell, position)
        server = psutil.Process(int(at_end.outputs[0].text))
    assert_all_end([server])
    assert after_first.outputs[0].text == at_end.outputs[0].text

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    shown = outputs[0].data
    assert "Verdict: go" in shown["text/html"] and "&lt;svg" in shown["text/html"]
    assert len(shown["text/plain"]) < 200
