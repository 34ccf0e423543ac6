"""docs/tour.ipynb, executed by a Jupyter kernel."""

import os

import nbclient
import nbformat

from tests import ROOT

NOTEBOOK = ROOT / "docs/tour.ipynb"


def run_notebook(notebook, pt2db, monkeypatch):
    """Returns the outputs of all its cells."""
    monkeypatch.setenv("PATH", f"{pt2db.path.parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "src/python"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("HOME", str(pt2db.home))
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=pt2db.scratch, timeout=300, startup_timeout=300)
    nbformat.write(notebook, pt2db.scratch / NOTEBOOK.name)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_the_tour_finds_the_command_and_its_cause(pt2db, redis, monkeypatch):
    """Redis's own limit, of 512 fields in a list, is the truth."""
    monkeypatch.setenv("PT2DB_RECORDING", str(redis / "perf.data"))
    outputs = run_notebook(nbformat.read(NOTEBOOK, as_version=4), pt2db, monkeypatch)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    markup = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert "Nothing was lost" in markup and markup.count("<iframe") == 1
    printed = "".join(output.get("text", "") for output in outputs)
    assert "Field 513 was slow: hashTypeConvertListpack moved 513 fields" in printed
    assert "] 100%" in printed and "Warning" not in printed


def test_tab_completes_queries_and_their_keywords(pt2db, cases, monkeypatch):
    cells = [f"import pt2db; db = pt2db.open({str(pt2db.convert(cases('demo')).path)!r})",
             """from IPython.core.completer import provisionalcompleter
with provisionalcompleter():
    for typed in ("db.slowest_c", "db.outliers(min_el"):
        print(*{each.text for each in get_ipython().Completer.completions(typed, len(typed))})"""]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    printed = "".join(output.text for output in run_notebook(notebook, pt2db, monkeypatch))
    assert "slowest_calls" in printed and "min_elapsed=" in printed
