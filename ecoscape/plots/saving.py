"""Figures as files, with no browser, and as data for a web page."""

import io
import json
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from importlib import import_module
from typing import Any

import holoviews as hv
from bokeh.document import Document
from bokeh.model import Model
from bokeh.models import Plot, Toolbar
from bokeh.resources import Resources

from ecoscape.plots.figure import Fitting
from ecoscape.warning_filters import catch_warnings

_PIXELS_PER_INCH = 96
DOTS_PER_INCH = 300
_MOST_DOTS = 30_000
_BETWEEN_PANELS = 90
_LINE_OF_TITLE = 17
_MARGIN_INCHES = 0.1


def load_matplotlib() -> None:
    """Figures made from now on carry Matplotlib's options as well as Bokeh's."""
    import_module("holoviews.plotting.mpl")


def prepare_notebook() -> None:
    """Load Bokeh's scripts into the running notebook, if there is one and nobody has yet."""
    if hv.extension is hv.notebook_extension and not hv.extension._loaded:
        # Left to itself, HoloViews also turns off the notebook's completion with Jedi.
        hv.extension("bokeh", logo=False, inline=True, allow_jedi_completion=True)


@contextmanager
def typesetting() -> Iterator[None]:
    """Matplotlib's settings for a file: our fonts, and text that stays text and can be edited."""
    import matplotlib

    from ecoscape.plots import fonts

    settings: Any = {
        **fonts.font_settings(),
        "text.parse_math": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "ecoscape",
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(settings), catch_warnings(), fonts.any_weight():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing from font|Matplotlib currently does not"
        )
        yield


def as_file(plot: Any, suffix: str) -> bytes:
    """PNG at 300 dots per inch, or SVG or PDF with text that can be edited."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    from ecoscape.plots import fonts

    panels = list(plot) if isinstance(plot, hv.Layout) else [plot]
    frames = [hv.Store.lookup_options("bokeh", panel, "plot").kwargs for panel in panels]
    width = max(frame["frame_width"] for frame in frames)
    subtitles = [_LINE_OF_TITLE * frame.get("title", "").count("\n") for frame in frames]
    height = sum(frame["frame_height"] + _BETWEEN_PANELS for frame in frames) + sum(subtitles)
    with typesetting():
        # Not through pyplot, which would want a window.
        sheet = Figure((width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH))
        FigureCanvasAgg(sheet)
        top = height
        for panel, frame, subtitle in zip(panels, frames, subtitles, strict=True):
            top -= subtitle + frame["frame_height"]
            box = (0, top / height, frame["frame_width"] / width, frame["frame_height"] / height)
            axes = sheet.add_axes(box)
            hv.renderer("matplotlib").get_plot(panel, fig=sheet, axis=axes)
            axes.set_aspect("auto")
            top -= _BETWEEN_PANELS
        fonts.supply_missing_letters(sheet)
        sheet.set_dpi(dots := min(DOTS_PER_INCH, _MOST_DOTS / max(sheet.get_size_inches())))
        # Asked for a "tight" box, Matplotlib would draw everything twice.
        file, used = io.BytesIO(), sheet.get_tightbbox().padded(_MARGIN_INCHES)
        sheet.savefig(file, format=suffix, dpi=dots, bbox_inches=used, facecolor="white")
    return file.getvalue()


def as_json(plot: Any) -> str:
    """A figure as the report's page draws it, safe to put inside a script element.

    It is a list of panels. Each has a Bokeh document, and its legend apart from that.
    """
    return _script_safe(list(map(_panel, plot if isinstance(plot, hv.Layout) else [plot])))


def _panel(panel: Any) -> dict[str, Any]:
    drawn = hv.Store.renderers["bokeh"].get_plot(panel)
    state, unwanted = drawn.state, drawn.handles.get("ecoscape_keys", [])
    state.right = [model for model in state.right if model not in unwanted]
    state.renderers = [model for model in state.renderers if model not in unwanted]
    keys, scale, fitting = drawn.handles.get("ecoscape_surroundings", ([], None, Fitting()))
    return {
        **_bokeh_item(state),
        **asdict(fitting),
        "keys": [key._asdict() for key in keys],
        "scale": scale and scale._asdict(),
    }


def bokeh_json(model: Model) -> str:
    """The document of a figure that Bokeh already holds, safe to put inside a script element."""
    return _script_safe(_bokeh_item(model))


def _bokeh_item(model: Model) -> dict[str, Any]:
    # Bokeh's json_item would walk the models three more times, which is half of its cost.
    document = Document()
    document.add_root(model)
    for part in document.models:
        if isinstance(part, Plot):
            part.output_backend = "canvas"
        elif isinstance(part, Toolbar):
            part.logo = None
    # Under "defs" Bokeh lists every component that Panel has loaded, and a figure uses none.
    content = {key: part for key, part in document.to_json(deferred=False).items() if key != "defs"}
    return {"root_id": model.id, "doc": content}


def _script_safe(data: Any) -> str:
    text = json.dumps(data, separators=(",", ":"), default=lambda number: number.tolist())
    return text.replace("<", "\\u003c")


def bokeh_script() -> str:
    return "\n".join(Resources(mode="inline", components=["bokeh"], log_level="warn").js_raw)
