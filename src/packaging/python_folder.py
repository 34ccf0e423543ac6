"""Prints the folder for this Python's packages under a prefix, for `make install`."""

import os
import site
import sys
import sysconfig


def folder_under(prefix: str) -> str:
    """Debian's Python looks in folders of its own under /usr and /usr/local."""
    searched = [folder for folder in site.getsitepackages() if folder.startswith(os.path.join(prefix, "lib"))]
    return searched[0] if searched else sysconfig.get_path("purelib", "posix_user", {"userbase": prefix})


if __name__ == "__main__":
    print(folder_under(sys.argv[1]))
