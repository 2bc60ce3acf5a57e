"""Typeset a plate at a journal's size: one column of 85 mm, or two of 180 mm."""

import io
import math
import re
import textwrap
from string import ascii_lowercase
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox

from ecoscape.plots import fonts
from ecoscape.plots.comparing.panels import (
    OPTICAL_SIZES,
    TEXT_PIXELS,
    WHITE,
    Area,
    Dots,
    Lines,
    Panel,
    Plate,
)
from ecoscape.plots.layers import DASHES, INK, MARKERS, POINTS_PER_PIXEL, plain
from ecoscape.plots.saving import DOTS_PER_INCH, typesetting

FORMATS = ("pdf", "svg", "png")
COLUMN_MM, PAGE_MM = 85, 180
_STYLE: Any = {
    "font.size": 7,
    "axes.labelsize": 8,
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "legend.fontsize": 7,
    "legend.title_fontsize": 8,
    "legend.frameon": False,
    **{
        f"{axis}tick.major.{part}": size
        for axis in "xy"
        for part, size in (("size", 2.5), ("width", 0.6))
    },
}
# With no date in them, the same numbers give the same files.
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}


def typeset(plate: Plate) -> dict[str, bytes]:
    """The figure in each of `FORMATS`. No text is under 7 points, and all of it can be edited."""
    width = (PAGE_MM if plate.wide else COLUMN_MM) / 25.4
    rows = math.ceil(len(plate.panels) / plate.columns)
    # More height than is needed, so that the width decides the panels' size. The rest is cut off.
    height = rows * (width / plate.columns * max(p.shape for p in plate.panels) + 0.9)
    with matplotlib.style.context(["default", _STYLE]), typesetting():
        sheet = Figure((width, height), layout="compressed")
        FigureCanvasAgg(sheet)
        every = []
        for place, panel in enumerate(plate.panels):
            every.append(axes := sheet.add_subplot(rows, plate.columns, place + 1))
            letter = f"({ascii_lowercase[place]}) " if len(plate.panels) > 1 else ""
            _draw(axes, panel, letter, int(14 * width / plate.columns))
            if plate.same_y and place % plate.columns:
                axes.set_ylabel("")
                axes.tick_params(labelleft=False)
        if scale := plate.scale:
            colours = ScalarMappable(Normalize(*scale.limits), ListedColormap(list(scale.palette)))
            bar = sheet.colorbar(colours, ax=every, aspect=28, shrink=0.8 / rows, pad=0.02)
            bar.set_label(_wrapped(scale.label, 45))
        fonts.supply_missing_letters(sheet)
        sheet.draw_without_rendering()
        sheet.set_layout_engine("none")
        if plate.x_label:
            middle = (every[0].get_position().x0 + every[plate.columns - 1].get_position().x1) / 2
            label = _wrapped(plate.x_label, int(14 * width))
            sheet.text(middle, _below(sheet), label, ha="center", va="top", size=8)
        _add_legend(sheet, plate)
        fonts.supply_missing_letters(sheet)
        used = sheet.get_tightbbox().padded(0.02)
        frame, files = Bbox([[min(used.x0, 0), used.y0], [max(used.x1, width), used.y1]]), {}
        for suffix in FORMATS:
            file, metadata = io.BytesIO(), _UNDATED[suffix]
            sheet.savefig(
                file, format=suffix, dpi=DOTS_PER_INCH, bbox_inches=frame, metadata=metadata
            )
            files[suffix] = file.getvalue()
    return files


def _wrapped(label: str, width: int) -> str:
    """A label that is too long for a line is broken before its units."""
    label = plain(label, 120)
    parts = re.split(r" (?=\([^()]*\)$)", label) if len(label) > width else [label]
    return "\n".join(textwrap.fill(part, width) for part in parts)


def _draw(axes: Axes, panel: Panel, letter: str, longest_title: int) -> None:
    for order, mark in enumerate(panel.marks):
        layer: dict[str, Any] = {"zorder": 1 + order / len(panel.marks)}
        if isinstance(mark, Dots):
            size = mark.size * POINTS_PER_PIXEL * OPTICAL_SIZES.get(mark.mark, 1)
            axes.scatter(
                mark.x,
                mark.y,
                s=size**2,
                c=mark.colour,
                marker=MARKERS[mark.mark][1],
                edgecolors=mark.edge,
                linewidths=0.3 if mark.edge == WHITE else 0.6,
                alpha=mark.alpha,
                **layer,
            )
        elif isinstance(mark, Lines):
            layer |= {"color": mark.colour, "lw": mark.width * POINTS_PER_PIXEL}
            for path in mark.paths:
                axes.plot(*np.transpose(path), ls=DASHES[mark.dash], **layer)
        elif isinstance(mark, Area):
            axes.fill(*mark.outline.T, color=mark.colour, alpha=mark.alpha, lw=0, **layer)
        else:
            layer |= {"size": TEXT_PIXELS * POINTS_PER_PIXEL, "color": mark.colour}
            for (x, y), text in zip(mark.places, mark.texts, strict=True):
                axes.text(x, y, plain(text), ha="center", va="center_baseline", **layer)
    axes.set(xlim=panel.x.limits, ylim=panel.y.limits, box_aspect=panel.shape)
    axes.set_title(textwrap.fill(letter + plain(panel.title, 70), longest_title))
    for drawn, axis in ((axes.xaxis, panel.x), (axes.yaxis, panel.y)):
        drawn.set_label_text(_wrapped(axis.label, longest_title))
        if axis.ticks:
            drawn.set_ticks([at for at, _ in axis.ticks], [plain(t, 40) for _, t in axis.ticks])
        else:
            drawn.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def _below(sheet: Figure) -> float:
    """The height, as a share of the sheet, just under all that is drawn."""
    return float((sheet.get_tightbbox().y0 - 0.05) / sheet.get_figheight())


def _add_legend(sheet: Figure, plate: Plate) -> None:
    """Below the panels, in as few rows as fit."""
    if not plate.keys:
        return
    handles = [
        Line2D(
            [],
            [],
            ls="",
            marker=MARKERS[key.mark][1],
            markersize=5 * OPTICAL_SIZES.get(key.mark, 1),
            mfc=WHITE if key.mark == "ring" else key.colour,
            mec=INK if key.mark == "ring" or key.colour == WHITE else key.colour,
            mew=0.6,
        )
        for key in plate.keys
    ]
    top = _below(sheet)
    for rows in range(1, len(handles) + 1):
        legend = sheet.legend(
            handles,
            [plain(key.label, 48) for key in plate.keys],
            loc="upper center",
            bbox_to_anchor=(0.5, top),
            ncols=math.ceil(len(handles) / rows),
            handletextpad=0.1,
            columnspacing=0.9,
            borderaxespad=0.2,
        )
        fonts.supply_missing_letters(sheet)
        if legend.get_window_extent().width <= sheet.bbox.width or rows == len(handles):
            return
        legend.remove()
