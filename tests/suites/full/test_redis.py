"""The worked example of docs/queries.md, on Debian's Redis."""

import re
import shlex

from tests import ROOT


def test_from_survey_to_cause_in_four_commands(pt2db, redis):
    """Ids differ from run to run, so each is taken from the output before it, as a reader would."""
    example = (ROOT / "docs/queries.md").read_text().split("```")[1]
    survey, outliers, zoom, blame = map(shlex.split, re.findall(r"^\$ pt2db (.*)", example, re.M))
    (pt2db.scratch / "perf.data").symlink_to(redis / "perf.data")
    assert "Nothing was lost" in pt2db.run("--symfs", redis / "symfs", *survey).stderr
    first_command = next(line for line in pt2db.output(*outliers).splitlines() if "hsetCommand" in line)
    zoomed = pt2db.run(*(first_command.split()[0] if word.isdigit() else word for word in zoom))
    suggested = shlex.split(re.search(r"For the cause: pt2db (.*)", zoomed.stderr)[1])
    assert suggested[:-1] == blame[:-1]
    function, share, *_ = pt2db.output(*suggested).splitlines()[2].split()
    assert function == "hashTypeConvertListpack" and function in example and float(share[:-1]) > 75
