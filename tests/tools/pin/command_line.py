"""Runs one of a pin's command lines."""

import base64
import shlex
import shutil

from tests.tools.runners.program import environment


def offline(home):
    """Without a server to ask, --debuginfod uses no network."""
    return {name: value for name, value in environment(home).items() if not name.startswith("DEBUGINFOD_")}


def exit_status(pt2db, line, samples):
    """Runs it in a copy of the samples that it names, as it may overwrite them."""
    folder = pt2db.scratch / "command"
    folder.mkdir()
    for sample in samples.iterdir():
        if sample.name in line:
            shutil.copytree(sample, folder / sample.name)
    words, _, source = line.partition(" < ")
    result = pt2db.run(*shlex.split(words), cwd=folder, env=offline(pt2db.home),
                       input=(folder / source).read_bytes() if source else None)
    shutil.rmtree(folder)
    return result.returncode


def ask(pt2db, words, sample):
    """Runs a query or an export.  The output of pftrace is binary, and is given in base64."""
    if words[:2] != ["export", "pftrace"]:
        return pt2db.run(*words, cwd=sample)
    path = pt2db.scratch / "answer.pftrace"
    result = pt2db.run(*words[:3], path, *words[4:], cwd=sample)
    if not result.returncode:
        result.stdout = base64.b64encode(path.read_bytes()).decode()
        path.unlink()
    return result
