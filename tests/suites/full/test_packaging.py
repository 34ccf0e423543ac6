"""make install, uninstall, dist, wheel and deb; the man page and the completion."""

import os
import re
import shutil
import sys

import pytest

from tests import ROOT
from tests.generators.formats import elf
from tests.suites.e2e.support import assert_whole
from tests.tools.runners.process import output_of, run
from tests.tools.runners.program import Program

MAN_PAGE, COMPLETION = ROOT / "docs/pt2db.1", ROOT / "src/packaging/completion.bash"
OPTION = r"(?<![\w-])(--[a-z][a-z-]+|-[a-zA-Z](?=, ))"
BUILD_SECONDS = 900


def make(folder, *args):
    """Apart from the make that runs the tests."""
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "HOME": str(folder)}
    return output_of("make", f"-j{os.cpu_count()}", *args, cwd=folder, env=env, seconds=BUILD_SECONDS)


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()
            and not re.search(r"__pycache__|python/build/|egg-info", str(path))}


def assert_example_runs(python, program, case, scratch, **environment):
    """The first one of the manual, as it stands.  Returns where the package was found."""
    example = (ROOT / "docs/python.md").read_text().split("```python\n")[1].split("```")[0]
    scratch.mkdir()
    (scratch / "perf.data").symlink_to(case.folder / "perf.data")
    with Program(program, scratch) as installed:
        installed.output("pack", "--symfs", case.folder / "symfs", "perf.data", "files")
    shown = output_of(python, "-B", "-W", "error::UserWarning", "-c", f"""{example}
print(detail.blame(call=detail.zoomed_call).function[0], pt2db.__file__)""", cwd=scratch,
                      env={"PATH": str(program.parent), "HOME": str(scratch / "home"), **environment})
    assert shown.split()[0] == "clock_nanosleep"
    return shown.split(maxsplit=1)[1].strip()


def assert_works(prefix, cases, scratch):
    case, (package,) = cases("thread-default"), prefix.glob("lib/python3*/*-packages/pt2db")
    assert files_under(package) == files_under(ROOT / "src/python/pt2db")
    assert assert_example_runs(sys.executable, prefix / "bin/pt2db", cases("needle"), scratch / "example",
                               PYTHONPATH=str(package.parent)).startswith(str(package))
    assert {f"share/pt2db/queries/{path.name}" for path in ROOT.glob("queries/*.sql")} | {
        "bin/pt2db", "share/bash-completion/completions/pt2db", "share/doc/pt2db/README.md"} <= files_under(prefix)
    assert list(prefix.glob("share/man/man1/pt2db.1*"))
    with Program(prefix / "bin/pt2db", scratch) as installed:
        db = installed.convert(case)
        assert_whole(case, db)
        assert "parse_sum" in installed.output("query", db.path, "SELECT name FROM symbols")
        assert "parse_sum" in installed.output("query", db.path, "functions", "limit=-1")


@pytest.fixture
def release(tmp_path):
    """What `make dist` packs, unpacked."""
    make(ROOT, "dist", f"BUILD={tmp_path}")
    archive, = tmp_path.glob("pt2db-*.tar.gz")
    output_of("tar", "-xzf", archive, "-C", tmp_path)
    return tmp_path / archive.name.removesuffix(".tar.gz")


def test_release_has_the_sources_and_nothing_built(release, pt2db):
    assert release.name == "-".join(pt2db.output("--version").split())
    assert {path.name for path in release.iterdir() if not path.name.startswith(".")} == set(
        "Makefile README.md LICENSE src schema tests queries docs".split())
    assert files_under(release / "src") == files_under(ROOT / "src")
    assert not [path for path in release.rglob("*") if path.suffix in (".o", ".pyc", ".egg-info")]


def commit(folder):
    for words in ("init", "add .", "-c user.name=test -c user.email=test@example.org commit --no-gpg-sign -m release"):
        output_of("git", *words.split(), cwd=folder)


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_install(release, pt2db, cases, tmp_path, source):
    """pandas and setuptools are the system's, so that no registry is needed."""
    commit(release)
    wanted = f"git+{release.as_uri()}#subdirectory=src/python"
    if source == "wheel":
        make(release, "wheel")
        wanted, = release.glob(f"build/{release.name}-py3-none-any.whl")
    python = tmp_path / "venv/bin/python"
    output_of(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    output_of(python, "-m", "pip", "install", "--no-index", "--no-build-isolation", wanted)
    shutil.rmtree(release)
    found = assert_example_runs(python, pt2db.path, cases("needle"), tmp_path / "example")
    package, = tmp_path.glob("venv/lib/*/site-packages/pt2db")
    assert found.startswith(str(package)) and files_under(package) == files_under(ROOT / "src/python/pt2db")
    about, = package.parent.glob("pt2db-*.dist-info")
    assert re.findall(r"^Requires-Dist: (\w+)[^;\n]*$", (about / "METADATA").read_text(), re.M) == ["pandas"]
    assert list(about.rglob("LICENSE"))


def test_install_from_a_clone(release, cases, tmp_path):
    clone, stage, build_id = tmp_path / "clone", tmp_path / "a stage", bytes(range(elf.BUILD_ID_SIZE))
    commit(release)
    output_of("git", "clone", release.as_uri(), clone)
    make(clone, "install", f"DESTDIR={stage}", "PREFIX=/opt/tools", "CC=clang", "CFLAGS=-O0 -frecord-command-line",
         f"LDFLAGS=-Wl,--build-id=0x{build_id.hex()}")
    shutil.rmtree(clone)
    shutil.rmtree(release)

    image = (stage / "opt/tools/bin/pt2db").read_bytes()
    assert re.search(rb"clang[^\0]* -O0 ", image) and elf.build_id(image) == build_id
    assert all(name.startswith("opt/tools/") for name in files_under(stage))
    assert_works(stage / "opt/tools", cases, tmp_path)

    (stage / "opt/tools/bin/other").touch()
    make(ROOT, "uninstall", f"DESTDIR={stage}", "PREFIX=/opt/tools")
    assert files_under(stage) == {"opt/tools/bin/other"} and not list(stage.rglob("pt2db"))


def test_debian_package(release, cases, tmp_path):
    make(release, "deb")
    package, = release.glob("build/deb/pt2db_*.deb")
    changes, = release.glob("build/deb/*.changes")
    output_of("lintian", "--fail-on", "error,warning", changes, seconds=BUILD_SECONDS)
    assert "libsqlite3" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, tmp_path / "root")
    shutil.rmtree(release)
    assert (tmp_path / "root/usr/lib/python3/dist-packages/pt2db").is_dir()
    assert_works(tmp_path / "root/usr", cases, tmp_path)


@pytest.fixture
def options(pt2db):
    found = set(re.findall(OPTION, pt2db.output("--help")))
    assert {"--symfs", "-f"} < found
    return found


def test_man_page_has_every_option_and_no_other(options):
    result = run(["man", "--warnings", "--no-hyphenation", "--local-file", MAN_PAGE],
                 env={"PATH": os.environ["PATH"], "LC_ALL": "C", "MANWIDTH": "200"})
    assert (result.returncode, result.stderr) == (0, "")
    assert set(re.findall(OPTION, result.stdout)) == options


def completions(pt2db, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); handler=$(complete -p pt2db | grep -o '_pt2db')
                $handler "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """
    return set(output_of("bash", "-c", script, COMPLETION, pt2db.path, *words, cwd=pt2db.scratch).splitlines()) - {""}


def test_completion_has_every_option(pt2db, options):
    assert completions(pt2db, "--") == {option for option in options if option.startswith("--")}


@pytest.mark.parametrize("words, wanted", [
    (["d"], {"dump", "data of mine", "debug"}), (["info", "d"], {"data of mine", "debug"}),
    (["--symfs", "d"], {"debug"}), (["--symfs", "=", "d"], {"debug"}), (["--jobs", ""], set()),
    (["query", "out.db", "calle"], {"callers", "callees"}), (["query", "--format", "j"], {"json"}),
    (["export", "f"], {"flamegraph", "folded"})])
def test_completion_of_arguments(pt2db, words, wanted):
    (pt2db.scratch / "data of mine").touch()
    (pt2db.scratch / "debug").mkdir()
    assert completions(pt2db, *words) == wanted
