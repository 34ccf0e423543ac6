"""Files and folders that are made once, however many processes ask for them."""

import fcntl
import shutil


def remove(path):
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


class Cache:
    def __init__(self, root, version):
        """What was made under another `version` is made again."""
        self.root, self.version = root.resolve(), version

    def get(self, name, make):
        """The path of `name`, which make(path) creates if need be."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path.with_name(f".{path.name}.version"), "a+") as stamp:
            fcntl.flock(stamp, fcntl.LOCK_EX)
            stamp.seek(0)
            if stamp.read() != self.version or not path.exists():
                stamp.truncate(0)
                remove(path)
                make(path)
                stamp.write(self.version)
        return path
