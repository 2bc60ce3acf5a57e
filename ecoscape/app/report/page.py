"""The parts that a report is made of, and their rendering as one self-contained page."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

import jinja2
import pandas as pd

from ecoscape.app.report.commands import STUDY, with_study
from ecoscape.plots.saving import as_json, bokeh_script

_MOST_ROWS = 500
# Up to this many sites are drawn one below another. With more, a menu chooses one.
FEW_SITES = 3


@dataclass(frozen=True)
class Figure:
    """`panels` maps a name to the `as_json` of a plot. The reader picks among those of many sites.

    `commands` has, under the same names, the whole command that saves each. Sites may share a
    plot, which then has a window for each of them, in their order.
    """

    panels: dict[str, str]
    caption: str = ""
    commands: dict[str, str] = field(default_factory=dict)
    by_site: bool = False
    template = "figure"

    def has_menu(self) -> bool:
        return self.by_site and len(self.panels) > FEW_SITES

    def documents(self) -> list[str]:
        return list(dict.fromkeys(self.panels.values()))

    def menu(self) -> list[tuple[str, int, int]]:
        """Each site, with the numbers of its document and of its window in that."""
        plots = groupby(self.panels, self.panels.get)
        return [
            (site, plot, window)
            for plot, (_, sites) in enumerate(plots)
            for window, site in enumerate(sites)
        ]


@dataclass(frozen=True)
class Rows:
    """A table, folded away under its `title` if it has one."""

    frame: pd.DataFrame
    title: str = ""
    site_links: bool = False
    most: int = _MOST_ROWS
    template = "rows"

    def cells(self) -> list[list[str]]:
        return [list(map(_cell, row)) for row in self.frame.head(self.most).itertuples(index=False)]

    def numeric(self) -> list[bool]:
        return [dtype.kind in "iuf" for dtype in self.frame.dtypes]


@dataclass(frozen=True)
class Prose:
    text: str
    template = "prose"


@dataclass(frozen=True)
class Cards:
    cards: list[dict[str, Any]]
    caption: str
    template = "cards"


@dataclass(frozen=True)
class Bar:
    """`share` is None where too little was recorded."""

    label: str
    share: float | None
    tooltip: str


@dataclass(frozen=True)
class SoundRow:
    name: str
    colour: str
    text: str
    hours: list[Bar]
    months: list[Bar]


@dataclass(frozen=True)
class FirstPage:
    """Plain HTML, so that it is there at once, fits a phone and prints."""

    sounds: list[SoundRow]
    caption: str
    notes: list[str]
    accuracy: str
    how_to_check: str
    command: str
    template = "first_page"


@dataclass(frozen=True)
class Methods:
    paragraphs: list[str]
    references: list[str]
    template = "methods"


@dataclass(frozen=True)
class Chapter:
    title: str
    parts: Sequence[Figure | Rows | Prose | Cards | FirstPage | Methods | None] = ()


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, pd.Timestamp):
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.4g}"
    return f"{value:,}" if type(value) is int and abs(value) >= 10_000 else str(value)


def render_page(title: str, chapters: Sequence[Chapter], study: str = STUDY, **header: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ecoscape.app.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["with_study"] = partial(with_study, study=study)
    filled = [Chapter(c.title, list(filter(None, c.parts))) for c in chapters if any(c.parts)]
    page = environment.get_template("page.html").render(
        title=title, chapters=filled, bokeh=bokeh_script(), **header
    )
    # A file name in no known encoding must not make the page unwritable.
    return page.encode(errors="replace").decode()


def figure_page(title: str, plot: Any) -> str:
    return render_page(title, [Chapter("", [Figure({"": as_json(plot)})])], alone=True)
