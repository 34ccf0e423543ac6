"""The flame graph in Chromium, and the timeline and folded stacks in speedscope."""

import base64
import json
from collections import Counter

import pytest

import pt2db as package
from tests.generators.cache import Cache
from tests.suites.e2e.pictures import HOSTILE, read_folded, slow_call, stored_slices, with_hostile_names
from tests.suites.e2e.support import assert_same
from tests.tools.runners.process import output_of
from .browser import open_page

SPEEDSCOPE = "speedscope@1.25.0"

FRAMES_ON_SCREEN = """Array.from(document.querySelectorAll('.frame'), (frame) => {
    const rect = frame.querySelector('rect'), {x, y, width} = rect.getBoundingClientRect();
    return {name: frame.querySelector('text').textContent, x, y, width, fill: getComputedStyle(rect).fill};
}).filter((frame) => frame.width > 0)"""

# speedscope's Export gives what it understood, in its own format.
CATCH_EXPORT = """
    window.warnings = [];
    console.warn = (text) => warnings.push(text);
    URL.createObjectURL = (blob) => { blob.text().then((text) => (window.exported = text)); return '#'; };
    HTMLAnchorElement.prototype.click = () => {};"""


@pytest.fixture
def page(pt2db):
    with open_page(pt2db.home) as opened:
        yield opened
        assert not opened.complaints


def show_flame_graph(pt2db, page, path, *options):
    pt2db.output("export", "flamegraph", path, "flame.svg", *options)
    page.open((pt2db.scratch / "flame.svg").as_uri())


def widest(page, name):
    return max((frame for frame in page.evaluate(FRAMES_ON_SCREEN) if frame["name"] == name),
               key=lambda frame: frame["width"], default=None)


def click_on(page, name):
    frame = widest(page, name)
    page.click(frame["x"] + frame["width"] / 2, frame["y"] + 8)


def search(page, text):
    """The names that change colour, and the share that the page gives."""
    before = page.evaluate(FRAMES_ON_SCREEN)
    page.press("f", control=True)
    page.type(text)
    return ({new["name"] for old, new in zip(before, page.evaluate(FRAMES_ON_SCREEN)) if old["fill"] != new["fill"]},
            float(page.evaluate("document.querySelector('output').textContent").removesuffix("% matched")))


def test_click_zooms_and_escape_resets(pt2db, cases, page):
    show_flame_graph(pt2db, page, pt2db.convert(cases("needle")).path, "--by=instructions")
    whole, at_first = widest(page, "all")["width"], page.evaluate(FRAMES_ON_SCREEN)
    rehash, validate = widest(page, "rehash"), widest(page, "validate")
    assert 0 < rehash["width"] < validate["width"] < 0.9 * whole

    click_on(page, "rehash")
    for name in ("rehash", "insert", "handle_request", "all"):
        assert widest(page, name)["width"] == pytest.approx(whole, abs=2)
    assert widest(page, "validate") is None and 0.1 * whole < widest(page, "find_slot")["width"] < 0.95 * whole
    assert page.evaluate("document.getElementById('details').textContent").startswith("rehash: ")

    click_on(page, "handle_request")
    assert widest(page, "validate")["width"] / widest(page, "rehash")["width"] == pytest.approx(
        validate["width"] / rehash["width"], rel=0.02)
    page.press("Escape")
    assert page.evaluate(FRAMES_ON_SCREEN) == at_first
    assert page.evaluate("performance.getEntriesByType('resource').length") == 0


def test_search_marks_and_counts_nested_matches_once(pt2db, cases, page):
    db = pt2db.convert(cases("needle"))
    show_flame_graph(pt2db, page, db.path)
    inside, whole = (db.value(f"SELECT sum(elapsed_time) FROM calls_view WHERE {where}")
                     for where in ("symbol = 'validate'", "parent_id = 0"))
    assert search(page, "^(valid|checksum)") == ({"validate", "checksum"}, pytest.approx(100 * inside / whole, abs=0.1))
    page.press("Escape")
    assert search(page, "no such (")[0] == set()


def test_hostile_names_are_shown_and_found_as_text(pt2db, cases, page):
    show_flame_graph(pt2db, page, with_hostile_names(pt2db.convert(cases("needle"))))
    for _, name in HOSTILE.values():
        assert name in search(page, name)[0]
        click_on(page, name)
        page.press("Escape")
    assert page.evaluate("[document.querySelectorAll('script').length, typeof window.hit]") == [1, "undefined"]


def test_a_notebooks_flame_graph_zooms_and_keeps_names_as_text(pt2db, cases, page):
    """The frame's page is opened by itself, as its sandbox keeps a test out."""
    db = package.open(with_hostile_names(pt2db.convert(cases("needle"))), program=pt2db.path)
    (pt2db.scratch / "cell.html").write_text("<meta charset=utf-8>" + db.flamegraph(by="instructions")._repr_html_())
    page.open((pt2db.scratch / "cell.html").as_uri())
    (pt2db.scratch / "frame.html").write_text(page.evaluate("document.querySelector('iframe').srcdoc"), "utf-8-sig")
    page.open((pt2db.scratch / "frame.html").as_uri())
    page.wait_for("location.href.endsWith('frame.html') && document.querySelector('input')")
    whole, name = widest(page, "all")["width"], HOSTILE["rehash"][1]
    assert whole > 1100 and search(page, HOSTILE["handle_request"][1])[0] == {HOSTILE["handle_request"][1]}
    click_on(page, name)
    assert widest(page, name)["width"] == pytest.approx(whole, abs=2)
    assert page.evaluate("[document.querySelectorAll('script').length, typeof window.hit]") == [1, "undefined"]


@pytest.fixture(scope="session")
def speedscope(pytestconfig):
    """Its page, from the npm registry.  Nothing of it runs outside the browser."""
    def fetch(folder):
        folder.mkdir()
        archive = output_of("npm", "pack", "--silent", SPEEDSCOPE, cwd=folder).strip()
        output_of("tar", "-xzf", archive, cwd=folder)

    folder = Cache(pytestconfig.getoption("build") / "tools", SPEEDSCOPE).get("speedscope", fetch)
    return (folder / "package/dist/release/index.html").resolve().as_uri()


def read_back(pt2db, page, speedscope, text):
    """For each profile's name, the path, start and end of its frames, in order of entry."""
    loader = pt2db.scratch / "loader.js"   # as speedscope's own command writes one
    encoded = base64.b64encode(text.encode()).decode()
    loader.write_text(f"{CATCH_EXPORT} speedscope.loadFileFromBase64('ours', '{encoded}')")
    page.open(f"{speedscope}#localProfilePath={loader}")
    page.wait_for("document.title.startsWith('ours')")
    page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 's', ctrlKey: true}))")
    page.wait_for("window.exported")
    assert page.evaluate("warnings") == []
    document = json.loads(page.evaluate("exported"))
    names = [frame["name"] for frame in document["shared"]["frames"]]
    return {profile["name"]: frames_of(profile["events"], names) for profile in document["profiles"]}


def frames_of(events, names):
    frames, stack = [], []
    for event in events:
        if event["type"] == "O":
            stack.append([(*(stack[-1][0] if stack else ()), names[event["frame"]]), event["at"]])
            frames.append(stack[-1])
        else:
            stack.pop().append(event["at"])
    return frames


def test_speedscope_reads_every_thread_of_the_timeline(pt2db, cases, page, speedscope):
    case = cases("cpu-wide")
    db = pt2db.convert(case)
    profiles = read_back(pt2db, page, speedscope, pt2db.output("export", "perfetto", db.path, "-"))
    assert len(profiles) == len(case.threads)
    for tid, slices in stored_slices(db).items():
        frames, = (frames for name, frames in profiles.items() if f"tid {tid}" in name
                   and case.threads[tid]["comm"] in name)
        assert_same([each.path for each in slices], [path for path, _, _ in frames])
        for each, (_, start_us, end_us) in zip(slices, frames):
            assert abs(1000 * (end_us - start_us) - (each.end - each.start)) < 5


def test_speedscope_reads_one_call_with_hostile_names(pt2db, cases, page, speedscope):
    case = cases("needle")
    db = pt2db.convert(case)
    timeline = pt2db.output("export", "perfetto", with_hostile_names(db), "-", "--call",
                            slow_call(db, case, "wait_for_disk"))
    frames, = read_back(pt2db, page, speedscope, timeline).values()
    wanted = tuple(HOSTILE[name][1] for name in ("handle_request", "write_log", "wait_for_disk"))
    sleep_us, = (end - start for path, start, end in frames if path == wanted)
    assert sleep_us > 0.9 * max(end for _, _, end in frames)


def test_speedscope_reads_folded_stacks(pt2db, cases, page, speedscope):
    folded = pt2db.output("export", "folded", with_hostile_names(pt2db.convert(cases("needle"))), "-")
    frames, = read_back(pt2db, page, speedscope, folded).values()
    amounts = Counter()
    for path, start, end in frames:
        amounts[path] += end - start
        amounts[path[:-1]] -= end - start
    assert +amounts == read_folded(folded)
