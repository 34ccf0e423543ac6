"""A case folder: its input, its arguments and what is known to be true of it."""
import csv
import hashlib
import json
import shlex
import shutil
from functools import cached_property

from tests.generators.formats import perfdata as pd


def find_cases(folder):
    """The folder itself if it is a case, else the cases below it."""
    if (folder / "perf.data").exists():
        return [Case(folder)]
    return [case for child in sorted(folder.iterdir())
            if child.is_dir() and not child.name.startswith(".") for case in find_cases(child)]


class Case:
    def __init__(self, folder, input=None):
        """`input` names another file of the folder to convert."""
        self.folder = folder.resolve()
        self.name = self.folder.name
        # No option passes guest.data, so a guest's side-band arrives only in the merged file.
        self.input = input or ("perf.data.merged" if (folder / "perf.data.merged").exists() else "perf.data")
        self.has_guest_sideband = self.input == "perf.data.merged"

    @cached_property
    def args(self):
        if (self.folder / "args").exists():
            return shlex.split((self.folder / "args").read_text())
        return ["--symfs", "symfs"] if (self.folder / "symfs").is_dir() else []

    def copy_to(self, folder):
        """A case that may be changed."""
        return Case(shutil.copytree(self.folder, folder / self.name, symlinks=True), self.input)

    # -- the input --

    def input_files(self):
        path = self.folder / self.input
        return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]

    def input_digest(self):
        return [(file, file.exists() and hashlib.sha256(file.read_bytes()).digest()) for file in self.input_files()]

    @cached_property
    def data(self):
        path = self.folder / self.input
        return (path / "data" if path.is_dir() else path).read_bytes()

    @property
    def piped(self):
        return pd.is_piped(self.data)

    @cached_property
    def aux_type(self):
        """The type in the AUXTRACE_INFO record, or None if there is none."""
        for kind, start, _ in pd.records(self.data):
            if kind == pd.AUXTRACE_INFO:
                return int.from_bytes(self.data[start + 8:start + 12], "little")
        return None

    @property
    def is_trace(self):
        return self.aux_type in (pd.INTEL_PT, pd.INTEL_BTS)

    @property
    def is_bts(self):
        return self.aux_type == pd.INTEL_BTS

    # -- softpt's truth --

    @cached_property
    def truth(self):
        path = self.folder / "truth.json"
        return json.loads(path.read_text()) if path.exists() else None

    @cached_property
    def threads(self):
        return {int(tid): thread for tid, thread in self.truth["threads"].items()}

    @property
    def lossy(self):
        """Whether some true branches are beyond any decoder."""
        return bool(self.truth["missing"]) or any("visible" in thread for thread in self.threads.values())

    def lines(self, stem, tid):
        """The lines of STEM.TID.txt, or None."""
        path = self.folder / f"{stem}.{tid}.txt"
        return path.read_bytes().splitlines(True) if path.exists() else None

    # -- a scenario's truth --

    def table(self, name):
        """The rows of a .tsv file as dictionaries, or None."""
        if not (self.folder / name).exists():
            return None
        return list(csv.DictReader((self.folder / name).read_text().lstrip("#").splitlines(), delimiter="\t"))

    @cached_property
    def walk(self):
        return self.table("truth.tsv")

    @cached_property
    def about(self):
        path = self.folder / "about.txt"
        return path.read_text() if path.exists() else ""
