"""What the pictures hold, and that names stay text in them."""

import html.parser
import io
from collections import Counter

import pytest

import pt2db
from tests.suites.e2e.pictures import HOSTILE, changed_copy, slow_call, with_hostile_names

FORMULA = r"a$\frac{b$c"   # matplotlib fails on this unless it takes it as text


@pytest.fixture(autouse=True)
def close_figures(program):
    yield
    from matplotlib import pyplot
    pyplot.close("all")


def tags_of(markup):
    found, parser = [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(markup)
    return found


def test_a_flame_graph_is_the_programs_in_a_sandbox(both, opened, program):
    path = with_hostile_names(both("needle")[1])
    graph = opened(path).flamegraph(by="instructions")
    assert graph.svg == program.output("export", "flamegraph", path, "-", "--by=instructions")
    (tag, attributes), = tags_of(graph._repr_html_())
    assert (tag, attributes["sandbox"]) == ("iframe", "allow-scripts") and attributes["srcdoc"].endswith(graph.svg)
    assert opened(path).export("flamegraph", "a.svg", by="instructions").read_text() == graph.svg
    with pytest.raises(pt2db.UsageError, match="--vs-typical is for flamegraph with --call"):
        opened(path).flamegraph(vs_typical=True)


def test_the_summary_keeps_text_as_text(both, opened):
    markup = "'<img src=x>' || char(27)"
    db = opened(changed_copy(both("overflow")[1], f"""UPDATE meta SET value = {markup} WHERE key = 'command_line';
                                                      UPDATE _error_causes SET message = {markup}, kind = {markup}"""))
    assert {tag for tag, _ in tags_of(db._repr_html_())} == {"div", "b", "pre"}
    assert repr(db).count(r"<img src=x>\x1b") == db._repr_html_().count(r"&lt;img src=x&gt;\x1b") > 3
    assert "\x1b" not in repr(db)


def test_the_histogram_has_every_call(both):
    db, plain = both("needle")
    times = plain.column("SELECT elapsed_time FROM calls_view WHERE symbol = 'handle_request'")
    axes = db.plot_latency("handle_request")
    assert {(bar.get_x(), bar.get_width()): bar.get_height() for bar in axes.patches if bar.get_height()} == Counter(
        (1 << time.bit_length() - 1,) * 2 for time in times)
    assert [line.get_xdata()[0] for line in axes.lines] == [sorted(times)[rank - 1] for rank in (1000, 1980, 2000)]
    assert db.plot_latency("insert", ax=axes) is axes
    with pytest.raises(pt2db.Error, match="no call of '_start' was seen from its beginning to its end"):
        db.plot_latency("_start")


def test_a_call_is_drawn_above_its_children(both, cases):
    db, plain = both("needle")
    call = slow_call(plain, cases("needle"), "rehash")
    axes = db.plot_call(call, depth=3, min_elapsed=1)
    boxes = [path.get_extents() for level in axes.collections for path in level.get_paths()]
    assert Counter((box.x0, box.width, box.y0) for box in boxes) == Counter(plain.rows("""
        SELECT c.call_time - top.call_time, c.return_time - c.call_time, c.depth - top.depth
        FROM calls top JOIN calls c ON c.id BETWEEN top.id AND top.last_descendant_id
        WHERE top.id = ? AND c.depth <= top.depth + 3 AND c.return_time > c.call_time""", call))
    assert len(boxes) > 100
    assert [label.get_text() for label in db.plot_call(call).texts][:3] == ["handle_request", "insert", "rehash"]
    with pytest.raises(pt2db.UsageError, match="name a call"):
        db.plot_call()
    with pytest.raises(pt2db.Error, match="no timestamps"):
        both("bts-kernel")[0].plot_call(1)


def test_names_are_no_formulas(both, opened, cases):
    _, plain = both("needle")
    call = slow_call(plain, cases("needle"), "rehash")
    raw, shown = HOSTILE["insert"]
    db = opened(changed_copy(plain, f"""UPDATE symbols SET name = '{FORMULA}' WHERE name = 'handle_request';
                                        UPDATE symbols SET name = '{raw.decode()}' WHERE name = 'insert'"""))
    timeline, histogram = db.plot_call(call), db.plot_latency(FORMULA)
    for axes in (timeline, histogram, db.plot_latency(raw.decode())):
        axes.figure.savefig(io.BytesIO(), format="png")
        assert axes.get_title().isprintable()
    assert [label.get_text() for label in timeline.texts][:2] == [FORMULA, shown]
    assert FORMULA in timeline.get_title() and FORMULA in histogram.get_title()
