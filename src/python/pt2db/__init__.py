"""Intel PT and BTS traces as pandas data frames.  The program pt2db, which must be on PATH, decodes and queries.

    survey = pt2db.convert("perf.data", "survey.db", survey="10us")     # or pt2db.open("survey.db")
    slow = survey.outliers()
    detail = survey.zoom(slow.id[0])
    detail.blame(call=detail.zoomed_call)
    detail.flamegraph()

Modules whose names begin with an underscore may change in any release.
"""

from . import cluster
from ._database import Database, convert, open
from ._errors import Error, HolesError, HolesWarning, ProgramNotFound, UsageError
from ._flamegraph import FlameGraph

__version__ = "0.3.0"
__all__ = ["Database", "Error", "FlameGraph", "HolesError", "HolesWarning", "ProgramNotFound", "UsageError", "cluster",
           "convert", "open"]
