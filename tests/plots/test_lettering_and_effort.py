"""Letters of any script, long names in legends, and the effort behind events' rates."""

import json
import re

import pandas as pd
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager

from ecoscape.plots import events, layers, saving
from ecoscape.plots.figure import Axis, Key, figure, stacked, subtitled

# Nobody's own fonts have this letter, as some would have 蛙.
RARE = "\U0002a6d6"


def font_with(letter, path):
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((900, 0))
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "letter": pen.glyph()}
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap({ord(letter): "letter"})
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    builder.setupHorizontalHeader(ascent=900, descent=-100)
    builder.setupNameTable({"familyName": "A Sans", "styleName": "Regular", "psName": "ASans"})
    builder.setupOS2()
    builder.setupPost()
    builder.save(path)
    return str(path)


def drawn(title="", keys=(), tick=""):
    saving.load_matplotlib()
    axis = Axis("", (0, 1), [(0.5, tick)])
    return figure([layers.dots([0.5], [0.5])], title, axis, axis, (80, 80), keys)


def test_a_font_of_any_name_supplies_a_missing_letter(tmp_path, monkeypatch, caplog):
    manager, installed = font_manager.fontManager, []
    usual = [font for font in manager.ttflist if font.name.startswith(("DejaVu", "Last"))]
    monkeypatch.setattr(manager, "ttflist", usual)
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: installed)
    plots = [drawn(title=RARE), drawn(keys=[Key(RARE)]), drawn(tick=RARE)]
    boxes = [saving.as_file(plot, "png") for plot in plots]
    assert f"No font on this machine has {RARE}" in caplog.text
    caplog.clear()
    installed.append(font_with(RARE, tmp_path / "font.ttf"))
    assert all(saving.as_file(plot, "png") != box for plot, box in zip(plots, boxes, strict=True))
    assert b"ASans" in saving.as_file(plots[0], "pdf")
    assert caplog.text == ""


def test_an_svg_names_fonts_for_a_machine_that_lacks_this_ones():
    svg = saving.as_file(drawn(title="Río", tick="dawn"), "svg").decode()
    named = re.findall(r'font-family: ([^;"]+)', svg)
    assert named and all("'Arial'" in fonts and fonts.endswith("sans-serif") for fonts in named)


def test_long_names_that_begin_alike_keep_their_own_entries():
    names = [f"{'eastern yellow robin, ' * 3}{end}" for end in ("near", "far")]
    plot = drawn(keys=list(map(Key, names, ("#FF0000", "#0000FF"))))
    assert [key["label"] for key in json.loads(saving.as_json(plot))[0]["keys"]] == names
    assert all(name in saving.as_file(plot, "svg").decode() for name in names)


def test_two_minutes_of_audio_do_not_set_the_scale_of_rates():
    table = pd.DataFrame({"site": list("abc"), "examined_hours": [40, 1.5, 2 / 60]})
    table = table.assign(label="bird", frequency=[800, 45, 30], per_hour=[20.0, 30, 900])
    plot = events.rates(table, "site", {"bird": "#000000"}, "")
    bars = plot.Rectangles.I
    assert bars["x1"].tolist() == [20, 30, 0] and bars["alpha"].tolist() == [1, 1, 0.3]
    page = saving.as_json(plot)
    assert all(
        text in page for text in ("a (40 h)", "b (1.5 h)", "c (2 min)", "900.0, too uncertain")
    )
    days = pd.date_range("2024-01-01", periods=3)
    over_time = events.rates_over_time(table.assign(day=days), "day", {"bird": "#000000"}, "")
    assert over_time.opts.get("plot", backend="bokeh").kwargs["ylim"][1] ** 2 < 50


def test_a_long_title_does_not_run_into_the_panel_above():
    above, below = drawn(tick="tick"), subtitled(drawn("first"), "further " * 37)
    svg = saving.as_file(stacked([above, below]), "svg").decode()
    tick = float(re.search(r' y="([\d.]+)"[^>]*>tick<', svg)[1])
    title = float(re.search(r'translate\([-\d.]+ ([\d.]+)\)">first<', svg)[1])
    assert title > tick + 20
