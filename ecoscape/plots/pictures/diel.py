"""Diel plots: time of day runs across, in hours, and days run down from y = 0, a unit each."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import holoviews as hv
import numpy as np
import xarray as xr
from bokeh import palettes
from bokeh.models import CustomJSHover

from ecoscape.plots import layers
from ecoscape.plots.axes import (
    CHANGED,
    SKIPPED,
    Timeline,
    doubt_marks,
    gap_label,
    headed,
    hour_axis,
)
from ecoscape.plots.figure import WIDTH, Axis, Fitting, Key, Scale, Window, figure
from ecoscape.plots.sounds import HEADING, headings

_UNHEARD = "#E8E8E8"
_CLOCK_JS = "[m / 60, m % 60].map(n => String(Math.floor(n)).padStart(2, '0')).join(':')"
_ROW_JS = "Math.floor(-special_vars.y)"


def clock_field(shown: np.ndarray, row: str = _ROW_JS) -> tuple[str, CustomJSHover]:
    """A tooltip's time: that of the recorded minute which is drawn under the pointer.

    `shown` has that minute, or -1, for each row and column of the picture. `row` is JavaScript.
    """
    if ((shown < 0) | (shown == np.arange(shown.shape[1]))).all() and shown.shape[1] == 1440:
        return "$x", CustomJSHover(code=f"const m = Math.floor(value * 60); return {_CLOCK_JS}")
    # Most days share a schedule, which is sent once.
    schedules: dict[bytes, int] = {}
    rows = [schedules.setdefault(day.tobytes(), len(schedules)) for day in shown.astype(np.int16)]
    given = {
        "rows": np.array(rows, np.int32),
        "minutes": np.frombuffer(b"".join(schedules), np.int16),
        "width": shown.shape[1],
    }
    minute = f"minutes[rows[{row}] * width + Math.floor(value * width / 24)]"
    code = f"const m = {minute}; return m >= 0 ? {_CLOCK_JS} : ''"
    return "$x", CustomJSHover(args=given, code=code)


def as_shown(summary: xr.Dataset, values: np.ndarray, blank: float) -> np.ndarray:
    """(day, minute, ...) values with a duty cycle's bursts stretched, and `blank` in gaps."""
    shown = summary["shown"].to_numpy()[0]
    drawn = values[np.arange(len(shown))[:, None], shown]
    drawn[shown < 0] = blank
    return drawn


def recorded_hours(summary: xr.Dataset) -> Axis:
    """The whole day, unless everything lies within a few hours and would be a sliver."""
    (hours,) = np.nonzero(
        (summary["shown"].to_numpy()[0] >= 0).reshape(-1, 24, 60).any(axis=(0, 2))
    )
    first, last = (hours[0], hours[-1] + 1) if hours[-1] - hours[0] < 4 else (0, 24)
    return hour_axis(summary.attrs["clock"], int(first), int(last))


class _Sites:
    """The days of one site, or of several one below another, which a page shows one at a time.

    Rendering costs the same however much a figure holds, so this keeps a report of many sites fast.
    """

    def __init__(self, summaries: Sequence[xr.Dataset], stride: int) -> None:
        self.summaries, self.stride = summaries, stride
        self.timelines = [Timeline(summary["day"].to_numpy()) for summary in summaries]
        lengths = np.array([timeline.length for timeline in self.timelines])
        # Blank rows keep one site's marks out of the next one's window.
        pitches = lengths + 1 + lengths.max() // 50
        self.tops = pitches.cumsum() - pitches
        self.length = int(self.tops[-1] + lengths[-1])
        self.bounds = (0, -self.length, 24, 0)

    def __iter__(self) -> Iterator[tuple[xr.Dataset, Timeline, int]]:
        return zip(self.summaries, self.timelines, self.tops.tolist(), strict=True)

    def _rows(self, each: Sequence[np.ndarray], blank: Any) -> np.ndarray:
        rows = np.full((self.length, *each[0].shape[1:]), blank, each[0].dtype)
        for (_, timeline, top), values in zip(self, each, strict=True):
            rows[top + timeline.places] = values
        return rows

    def picture(self, name: str, blank: float, convert: Callable[..., Any] = np.asarray) -> Any:
        """A variable as it is drawn, by row and column."""
        each = [as_shown(one, convert(one[name].to_numpy()[0]), blank) for one in self.summaries]
        return self._rows([values[:, :: self.stride] for values in each], blank)

    def when(self) -> dict[str, Any]:
        days = self._rows([timeline.days.astype("U10") for timeline in self.timelines], "")
        shown = [one["shown"].to_numpy()[0, :, :: self.stride] for one in self.summaries]
        day = layers.lookup(days.tolist(), "Math.floor(-value)")
        return {"day": ("$y", day), "time": clock_field(self._rows(shown, -1))}


def diel(summary: xr.Dataset, stride: int = 1, further: Sequence[xr.Dataset] = ()) -> hv.Overlay:
    """`stride` draws only every so many minutes, to keep a page of many sites small.

    `further` sites are for a web page to choose among. They share the first one's legend.
    """
    if "heard" in summary:
        return _sounds(summary, Timeline(summary["day"].to_numpy()), stride)
    sites = _Sites([summary, *further], stride)
    hover = sites.when()
    if "value" in summary:
        limits = summary.attrs["low"], summary.attrs["high"]
        scale = Scale(summary.attrs["index"], palettes.Viridis256, limits)
        hover["value"] = "@image", None
        values = sites.picture("value", np.nan)
        image = layers.grid(values, sites.bounds, scale.palette, limits, hover)
        return _framed(sites, image, f", {summary.attrs['meaning']}", scale=scale)
    palette = ["#FFFFFF", *summary["colour"].to_numpy()]
    hover["cluster"] = "@image", layers.lookup(["none", *summary["label"].to_numpy()])
    numbers = sites.picture("cluster", 0)
    image = layers.grid(numbers, sites.bounds, palette, hover=hover, name="cluster")
    listed = summary[["key", "colour"]].isel(number=~summary["left_out"].to_numpy())
    within = listed["order" if summary.attrs["by"] == "class" else "number"].to_numpy()
    listed = listed.isel(number=np.lexsort((within, ~listed["drawn"].to_numpy())))
    colours = dict(zip(listed["key"].to_numpy(), listed["colour"].to_numpy(), strict=True))
    keys = headed(summary, list(colours), colours.values())
    keys.append(Key(gap_label(summary, "no data"), "#FFFFFF"))
    return _framed(sites, image, f": the {summary.attrs['by']} of each minute", keys)


def _sounds(summary: xr.Dataset, timeline: Timeline, stride: int) -> hv.Overlay:
    """A picture for each sound, one above another. Here y is in pixels, and not in days."""
    count, days, x = summary.sizes["sound"], timeline.length, recorded_hours(summary)
    tall = float(np.clip(14 * days, 36, max(480 / count, 84)))
    tops, per_day = -HEADING - (HEADING + tall) * np.arange(count), tall / days
    heard = timeline.fill(as_shown(summary, summary["heard"].to_numpy()[0], -1), -1)[:, ::stride]
    shown = timeline.fill(summary["shown"].to_numpy()[0], -1)[:, ::stride]
    drawn, states = [], ["no score", "not heard", "heard"]
    for n, (top, colour) in enumerate(zip(tops, summary["colour"].to_numpy(), strict=True)):
        row = f"Math.floor(({top:g} - special_vars.y) / {per_day:g})"
        hover = {"day": ("$y", layers.lookup(timeline.names(), row))}
        hover["time"] = clock_field(shown, row)
        hover["sound"] = "@image", layers.lookup(states)
        palette, values = ["#FFFFFF", _UNHEARD, colour], (heard[..., n] + 1).astype(np.uint8)
        drawn.append(layers.grid(values, (0, top - tall, 24, top), palette, hover=hover))
    # Twilight would crowd such low pictures.
    paths = _sun_paths(summary, timeline.places, ("sunrise", "sunset"))
    moved = [path * (1, per_day) + (0, top) for top in tops for path in paths]
    doubtful = (timeline.places[summary["doubtful"].to_numpy()[0]] + 0.5) * per_day
    edge = x.limits[1] - 0.01 * np.ptp(x.limits)
    doubts, doubt_keys = doubt_marks(edge, (tops[:, None] - doubtful).ravel())
    frames = [[(0, y), (24, y)] for y in (*tops, *tops - tall)]
    drawn += [layers.lines(moved, "#000000"), layers.lines(frames, layers.FAINT), doubts]
    dates = timeline.ticks(tall, 17)
    ticks = sorted((top - at * per_day, text) for top in tops for at, text in dates)
    keys = [
        *headed(summary, summary["sound"].to_numpy(), summary["colour"].to_numpy()),
        *(Key("not heard", _UNHEARD), Key(gap_label(summary), "#FFFFFF")),
        *([Key("sunrise, sunset", mark="line")] if paths else []),
    ]
    return figure(
        [*drawn, headings(x, tops, summary["label"].to_numpy())],
        f"{summary['site'].item()}: the sounds of each minute",
        x,
        Axis("Day", (tops[-1] - tall, 0), ticks),
        (WIDTH, tall - tops[-1]),
        [*keys, *doubt_keys],
    )


def pca(summary: xr.Dataset, stride: int = 1, further: Sequence[xr.Dataset] = ()) -> hv.Overlay:
    sites = _Sites([summary, *further], stride)
    if "tone" in summary:
        palette, tones = palettes.RdYlBu11, sites.picture("tone", 0)
        image = layers.grid(tones, sites.bounds, ["#FFFFFF", *palette], hover=sites.when())
        ends = {0: " (lowest PC1)", len(palette) - 1: " (highest PC1)"}
        keys = [Key(f"group {n + 1}{ends.get(n, '')}", c) for n, c in enumerate(palette)]
    else:
        image = layers.picture(sites.picture("score", 255, _as_bytes), sites.bounds, sites.when())
        shares, primaries = summary["explained"].to_numpy(), ("#FF0000", "#00FF00", "#0000FF")
        keys = [Key(f"PC{n + 1}, {shares[n]:.0%} of variance", c) for n, c in enumerate(primaries)]
    keys.append(Key(gap_label(summary, "no data"), "#FFFFFF"))
    source = "the averaged channels" if summary.attrs["channels"] == "mixed" else "the indices"
    return _framed(sites, image, f": principal components of {source}", keys)


def _as_bytes(scores: np.ndarray) -> np.ndarray:
    return np.rint(255 * np.nan_to_num(scores, nan=1)).astype(np.uint8)


def _sun_paths(summary: xr.Dataset, places: np.ndarray, events: Sequence[str]) -> list[np.ndarray]:
    paths, joined = [], np.diff(summary["day"].to_numpy()) <= np.timedelta64(21, "D")
    # With few days each gets a stroke of its own; with many, strokes would look like steps.
    within = [0.0, 1.0] if len(places) < 8 else [0.5]
    for event in events:
        hours = summary[event].to_numpy()[0] / 60
        # An event that crosses midnight must not draw a line across the day.
        breaks = np.flatnonzero(~(joined & (np.abs(np.diff(hours)) < 3))) + 1
        for x, y in zip(np.split(hours, breaks), np.split(places, breaks), strict=True):
            if np.isfinite(x).all():
                down = np.concatenate([y[:1], (y[:, None] + within).ravel(), y[-1:] + 1])
                across = np.concatenate([x[:1], x.repeat(len(within)), x[-1:]])
                paths.append(np.column_stack([across, -down]))
    return paths


def sun_curves(sites: Sequence[tuple[xr.Dataset, np.ndarray]]) -> tuple[list[Any], list[Key]]:
    """Layers and legend entries for summaries whose days run down from each of their places."""
    drawn, keys = [], []
    for events, label, dash in (
        (("sunrise", "sunset"), "sunrise, sunset", "line"),
        (("dawn", "dusk"), "civil dawn, dusk", "dotted"),
    ):
        if paths := [path for site in sites for path in _sun_paths(*site, events)]:
            drawn.append((paths, dash))
            keys.append(Key(label, mark=dash))
    halo = layers.lines([path for paths, _ in drawn for path in paths], "#FFFFFF", 2.6, alpha=0.5)
    return [halo, *(layers.lines(paths, "#000000", 1, dash) for paths, dash in drawn)], keys


def _framed(
    sites: _Sites, image: Any, ending: str, keys: Sequence[Key] = (), scale: Scale | None = None
) -> hv.Overlay:
    """A title is the site's name and the `ending`."""
    windows: list[Window] = []
    rules: list[Any] = [[(hour, 0), (hour, -sites.length)] for hour in range(4, 24, 4)]
    pauses, pause_texts, changes, doubts = (list[tuple[Any, ...]]() for _ in range(4))
    for summary, timeline, top in sites:
        rows, x, places = timeline.length, recorded_hours(summary), top + timeline.places
        least = np.clip(16 * len(keys) + 80, 110, 280)
        height = int(np.clip(rows * 14, least, np.clip(rows, 400, 800)))
        ticks = [(-top - at, text) for at, text in timeline.ticks(height, 22)]
        y = Axis("Day", (-top - rows, -top), ticks)
        windows.append(Window(f"{summary['site'].item()}{ending}", x, y, height))
        rules += [[(0, at), (24, at)] for at, _ in ticks if not at % 1]
        missing = "recordings" if summary.attrs["whole_days"] else "selected minutes"
        for start, end, days in timeline.pauses:
            pauses.append((-top - end, -top - start))
            if (end - start) * height / rows >= 10:
                middle = np.mean(x.limits), -top - (start + end) / 2
                pause_texts.append((*middle, f"{days:,} days without {missing}"))
        left, right = np.array(x.limits) + np.array([0.01, -0.01]) * np.ptp(x.limits)
        change, highest = summary["change"].to_numpy()[0], top + 6 * rows / height
        changes += [(left, -max(places[n], highest), change[n]) for n in np.flatnonzero(change)]
        doubts += [(right, -place - 0.5) for place in places[summary["doubtful"].to_numpy()[0]]]
    sun, sun_keys = sun_curves([(one, top + timeline.places) for one, timeline, top in sites])
    bottoms, tops = _columns(pauses, 2)
    change_x, change_y, change_texts = _columns(changes, 3)
    text_x, text_y, texts = _columns(pause_texts, 3)
    doubt_layer, doubt_keys = doubt_marks(*_columns(doubts, 2))
    first = windows[0]
    return figure(
        [
            image,
            layers.lines(rules, "#FFFFFF", 0.7, alpha=0.4),
            layers.boxes(0, bottoms, 24, tops, SKIPPED),
            layers.texts(text_x, text_y, texts, size=10, colour=layers.GREY),
            *sun,
            layers.dots(change_x, change_y, "#FFFFFF", "up", 11, change_texts),
            doubt_layer,
        ],
        first.title,
        first.x,
        first.y,
        (WIDTH, first.height),
        [*keys, *sun_keys, *doubt_keys, *([CHANGED] if changes else [])],
        scale,
        fitting=Fitting(windows=windows if len(windows) > 1 else ()),
    )


def _columns(rows: list[tuple[Any, ...]], count: int) -> list[list[Any]]:
    return [[row[n] for row in rows] for n in range(count)]
