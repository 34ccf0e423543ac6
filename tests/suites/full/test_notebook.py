"""docs/tour.ipynb, executed by a Jupyter kernel."""

import re

import nbclient
import nbformat

from tests import ROOT

NOTEBOOK = ROOT / "docs/tour.ipynb"


def test_tour_plots_latency_and_finds_the_causes(pt2db, cases, monkeypatch):
    case = cases("needle")
    monkeypatch.setenv("PT2DB_DATABASE", str(pt2db.convert(case).path))
    monkeypatch.setenv("HOME", str(pt2db.home))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    nbformat.validate(notebook)
    nbclient.execute(notebook, cwd=NOTEBOOK.parent, timeout=300, startup_timeout=300)
    nbformat.write(notebook, pt2db.scratch / NOTEBOOK.name)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    printed = "".join(output.get("text", "") for output in outputs)
    paths = dict(re.findall(r"^request (\d+): .* more in (.*)$", printed, re.MULTILINE))
    assert len(paths) == 3 and "Warning" not in printed
    for needle in case.truth["needles"]:
        assert needle["function"] in paths[str(needle["request"])]
