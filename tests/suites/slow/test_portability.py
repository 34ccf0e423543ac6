"""Other compilers, libraries and processors build it without a warning, and it writes the same rows."""

import os
import shutil

import pytest

from tests import ROOT
from tests.suites.e2e.support import assert_same
from tests.tools.runners.process import output_of
from tests.tools.runners.program import Program

CASES = ["needle", "cpu-wide", "cyc", "isa", "unwind", "bts", "kernel-switch-kcore", "vm-time", "jit", "pebs"]
SECONDS = 1800


def build_with(folder, *settings, **environment):
    output_of("make", f"-j{os.cpu_count()}", f"BUILD={folder}/build", "CFLAGS=-O2 -Werror", *settings, cwd=ROOT,
              env={"PATH": os.environ["PATH"], **environment}, seconds=SECONDS)
    return folder / "build/pt2db"


def assert_same_rows(pt2db, program, cases, under=(), but_column=None):
    scratch = pt2db.scratch / "other"
    scratch.mkdir()
    with Program(program, scratch) as other:
        other.home = pt2db.home
        for name in CASES:
            ours, theirs = pt2db.convert(cases(name)), other.convert(cases(name), under=under, seconds=SECONDS)
            assert theirs.value("PRAGMA integrity_check") == "ok"
            for table in ours.column("SELECT name FROM sqlite_master WHERE type = 'table'"):
                columns = [f'"{column}"' for column in ours.column("SELECT name FROM pragma_table_info(?)", table)
                           if column != but_column]
                query = f"SELECT {', '.join(columns)} FROM {table}"
                assert_same(ours.rows(query), theirs.rows(query), f"{name}: the rows of {table}")
        for words in (["query", ours.path, "functions"], ["export", "flamegraph", ours.path, "-"]):
            assert other.output(*words, under=under) == pt2db.output(*words)


def test_clang(pt2db, cases, tmp_path):
    assert_same_rows(pt2db, build_with(tmp_path, "CC=clang"), cases)


@pytest.mark.skipif(not shutil.which("micromamba"), reason="Capstone 5 comes from conda-forge, by micromamba")
def test_capstone_5(pt2db, cases, tmp_path):
    """It words some instructions in its own way."""
    prefix = tmp_path / "capstone"
    output_of("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "libcapstone=5", seconds=SECONDS)
    program = build_with(tmp_path, f"LDFLAGS=-Wl,-rpath,{prefix}/lib", PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig")
    assert "libcapstone.so.5" in output_of("readelf", "--dynamic", program)
    assert_same_rows(pt2db, program, cases, but_column="text")


def unpack_arm64_packages(folder):
    """apt keeps all its state in the folder, so this machine's own packages are left alone."""
    root = folder / "root"
    for name in ("lists/partial", "archives/partial"):
        (folder / name).mkdir(parents=True)
    (folder / "status").touch()
    (folder / "apt.conf").write_text(f"""
        APT {{ Architecture "arm64"; Install-Recommends "false"; }};
        Dir {{ State "{folder}"; State::status "{folder}/status"; Cache "{folder}"; }};
        #clear APT::Architectures;
        #clear APT::Update::Post-Invoke;
        #clear APT::Update::Post-Invoke-Success;
        """)
    apt = ["apt-get", "-q", "-y", "-c", folder / "apt.conf"]
    libraries = output_of("make", "-s", "--eval", "names: ; @echo $(BUILD_PACKAGES)", "names", cwd=ROOT,
                          env={"PATH": os.environ["PATH"]}).split()
    output_of(*apt, "update", seconds=SECONDS)
    output_of(*apt, "install", "--download-only", f"libgcc-{output_of('gcc', '-dumpversion').strip()}-dev", "libc6-dev",
              *libraries, seconds=SECONDS)
    for package in folder.glob("archives/*.deb"):
        output_of("dpkg-deb", "--extract", package, root)
    for link in [path for path in root.rglob("*") if path.is_symlink() and path.readlink().is_absolute()]:
        target = root / link.readlink().relative_to("/")
        link.unlink()
        link.symlink_to(target)
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    return root


def test_arm64(pt2db, cases, tmp_path):
    root = unpack_arm64_packages(tmp_path / "apt")
    program = build_with(tmp_path, f"CC=clang --target=aarch64-linux-gnu --sysroot={root}", "AR=aarch64-linux-gnu-ar",
                         PKG_CONFIG_SYSROOT_DIR=str(root),
                         PKG_CONFIG_LIBDIR=f"{root}/usr/lib/aarch64-linux-gnu/pkgconfig")
    assert "AArch64" in output_of("readelf", "--file-header", program)
    assert_same_rows(pt2db, program, cases, under=["qemu-aarch64", "-L", root])
