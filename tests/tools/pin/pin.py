"""The folder that pins one release.

    VERSION/interface.json    its relations, queries and options, and command lines with their exit statuses
    VERSION/samples.tar.xz    a folder for each sample: a recording, the out.db made of it, and answers.json

A sample that is a zoom also has its survey.db, and in `zoom` the words that chose its part.
"""

import json
import shlex
import tarfile
from functools import cached_property
from pathlib import Path

from tests import ROOT

PINS = ROOT / "tests/suites/released"
INTERFACE, SAMPLES = "interface.json", "samples.tar.xz"
DATABASE, ANSWERS = "out.db", "answers.json"
SURVEY, ZOOM = "survey.db", "zoom"

# A survey stores full paths, so every sample is converted in its folder here.  Old pins depend on this name.
MADE_IN = Path("/tmp/pt2db-pin")

# A recording's date is worked out from its modification time, so every file has this one: 2025-06-01T00:00:00Z.
MODIFIED = 1748736000


class Pin:
    def __init__(self, folder):
        self.folder, self.version = folder, folder.name

    @cached_property
    def interface(self):
        return json.loads((self.folder / INTERFACE).read_text())

    def unpack(self, folder):
        with tarfile.open(self.folder / SAMPLES) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder)

    def write(self, interface, samples):
        """`samples` is the folder to pack.  The archive tells nothing of who made it, or when."""
        def anonymous(entry):
            entry.uid = entry.gid = 0
            entry.mtime = MODIFIED
            entry.uname = entry.gname = ""
            entry.mode = 0o755 if entry.isdir() else 0o644
            return entry

        self.folder.mkdir()
        (self.folder / INTERFACE).write_text(as_lines(interface) + "\n")
        with tarfile.open(self.folder / SAMPLES, "w:xz", preset=9) as archive:
            for sample in sorted(samples.iterdir()):
                archive.add(sample, sample.name, filter=anonymous)


def as_lines(value, indent=""):
    """JSON with a line for each innermost list or object."""
    if not isinstance(value, dict) or len(json.dumps(value)) < 100:
        return json.dumps(value)
    lines = [f"{indent} {json.dumps(key)}: {as_lines(item, indent + ' ')}" for key, item in value.items()]
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def all_pins():
    return [Pin(path.parent) for path in sorted(PINS.glob(f"*/{INTERFACE}"))]


def answers_of(sample):
    """For each command line that was run in the sample's folder, what the release printed."""
    return json.loads((sample / ANSWERS).read_text())


def zoom_words(sample):
    """All but the output, to be run in the sample's folder.  The paths in its survey lead nowhere."""
    return ["zoom", "--input", "perf.data", "--symfs", "symfs", SURVEY, *shlex.split((sample / ZOOM).read_text())]
