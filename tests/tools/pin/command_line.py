"""Runs one of a pin's command lines."""

import shlex
import shutil


def exit_status(pt2db, line, samples):
    """Runs it in a copy of the samples that it names, as it may overwrite them."""
    folder = pt2db.scratch / "command"
    folder.mkdir()
    for sample in samples.iterdir():
        if sample.name in line:
            shutil.copytree(sample, folder / sample.name)
    words, _, source = line.partition(" < ")
    result = pt2db.run(*shlex.split(words), cwd=folder, input=(folder / source).read_bytes() if source else None)
    shutil.rmtree(folder)
    return result.returncode
