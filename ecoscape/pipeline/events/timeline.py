"""Put a source's stored events and examined spans on the study's sites and clock."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from ecoscape.detectors import model_named
from ecoscape.events.sound_groups import groups_of
from ecoscape.events.summaries import spans
from ecoscape.events.summaries.spans import DAY, MINUTE, SECOND, TIME
from ecoscape.pipeline.catalog.channels import choose_channels, is_faulty
from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.events.chances import with_chances
from ecoscape.pipeline.events.compact import TEXT, Pile, categories, take_out
from ecoscape.pipeline.events.event_recordings import EventRecordings
from ecoscape.pipeline.events.imported_rows import ImportedRows
from ecoscape.pipeline.events.sieves import Sieve
from ecoscape.pipeline.events.species_filter import read_filter
from ecoscape.pipeline.layout.plan import masks_at
from ecoscape.recordings.finding import locate
from ecoscape.recordings.reasons import SkipReason
from ecoscape.store import events as stored
from ecoscape.store.events import CLASSIFIER, DETECTOR, IMPORTED, ROWS, EventSource
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import HEALTH, rows_in
from ecoscape.store.settings import Settings
from ecoscape.summaries.selection import Selection

EVENT_COLUMNS = {
    "site": "str",
    "start": TIME,
    "end": TIME,
    "label": "str",
    "probability": "float64",
    "source": "str",
    "file": "str",
    "offset": "float64",
    "seconds": "float64",
    "channel": "int64",
    "scientific_name": "str",
    "sound_group": "str",
    "chance": "float64",
    "recording": "int64",
}
_PILED = {
    **dict.fromkeys(["site", "label", "scientific_name", "sound_group"], TEXT),
    **dict.fromkeys(["start", "end"], "int64"),
    **dict.fromkeys(["probability", "offset", "chance"], "float64"),
    "channel": "int16",
    "file_row": "int32",
}
_OF_FILES = ["recording", "site", "channels", "source", "path", "fingerprint", "start"]
_OF_SPANS = ["recording", "first", "minute", "channel", "start", "end"]
_NEVER = np.iinfo(np.int64).max
_PIECE = ["file_row", "first", "channel"]
# Recorders lose a moment between files. Events run on across it.
_SEAM = SECOND


class Placed(NamedTuple):
    """`events` has `EVENT_COLUMNS`, with categories for text, in order of site and time.

    `examined` has `site`, `start`, `end` and `chance`, which is how likely that time was to be
    examined. It is 1 unless a budget picked the time.
    """

    events: pd.DataFrame
    examined: pd.DataFrame


class _Cover(NamedTuple):
    """A site's examined spans with their chances, and the stretches that an event may run on in."""

    spans: np.ndarray
    chances: np.ndarray
    stretches: np.ndarray


class Timeline:
    """When a source listened, which decides the site and the time of each of its events.

    It leaves out excluded and dropped time, time outside deployments, and faulty microphones.
    A detector's events in a file's lead-in are left out too, and so are a classifier's scores of
    species that its filter does not allow at that site in that week.
    Where recordings overlap, the one that began first speaks for the time that they share.
    """

    def __init__(
        self, folder: Folder, source: EventSource, known: EventRecordings, settings: Settings
    ) -> None:
        self._folder, self._source = folder, source
        recordings, rules, from_audio = known.rows, known.rules, source.kind != IMPORTED
        usable = recordings["skipped"].isin([""] if from_audio else ["", SkipReason.COPY])
        files = recordings.loc[usable, _OF_FILES].reset_index(drop=True)
        self._files = files = files.assign(
            site=files["site"].astype(TEXT),
            begin=files.pop("start").to_numpy(TIME).astype(np.int64),
            file_row=files.index,
        )
        self._species = read_filter(folder, source, rules.sites())
        self._lead_in = _lead_in(source, settings)
        self._stored_twice = np.empty(0, np.int64)
        # Whether its events may be too many to hold, with the scores that do not count.
        self.is_large = source.kind == CLASSIFIER
        picks = stored.read_picks(folder, source)
        if source.kind == CLASSIFIER:
            rows = _classifiers_spans(folder, source, joined=picks.empty)
            self._stored_twice = _recordings_with_repeats(rows)
        elif source.kind == DETECTOR:
            parts = stored.read_each_part(folder, source, events=False)
            rows = pd.concat([ROWS.frame()[_OF_SPANS], *(part[_OF_SPANS] for part in parts)])
        else:
            self._imported = ImportedRows(folder, source, known, files)
            rows, self.is_large = self._imported.spans, self._imported.is_large
        rows = rows[_OF_SPANS].drop_duplicates(ignore_index=True)
        rows = with_chances(rows, picks, files)
        rows = rows.assign(start=rows["start"].clip(lower=self._lead_in))
        rows = _on_the_clock(rows.merge(files.drop(columns=["source", "path"]), on="recording"))
        if from_audio:
            rows = _in_the_right_channel(rows, HEALTH.read(folder), rules, settings.channel)
        rows = rows[rows["end"] > rows["start"]]
        rows = rows.assign(own_from=_own_from(rows))
        self._keys = ["recording", "first", "channel"] if from_audio else ["recording"]
        self._pieces = rows[
            [*self._keys, "file_row", "site", "begin", "own_from"]
        ].drop_duplicates()
        self._covers = {
            str(site): _cover(own, masks_at(rules, str(site))) for site, own in rows.groupby("site")
        }

    @property
    def examined(self) -> pd.DataFrame:
        covers = self._covers.values()
        times = np.concatenate([np.empty((0, 2), np.int64), *(one.spans for one in covers)])
        sites = pd.Index(list(self._covers), "str").repeat([len(one.spans) for one in covers])
        chances = np.concatenate([[], *(one.chances for one in covers)])
        start, end = times.T.astype(TIME)
        return pd.DataFrame({"site": sites, "start": start, "end": end, "chance": chances})

    def events(self, sieve: Sieve) -> pd.DataFrame:
        """As `Placed` has them. They are read a batch at a time."""
        source, pile = self._source, Pile(_PILED)

        def add(events: pd.DataFrame) -> None:
            if len(events):
                pile.add(events.assign(sound_group=groups_of(events)))

        for rows in self._batches(sieve.least_score):
            placed = self._placed(sieve.before(rows.assign(offset=rows["start"])))
            # Repeats are dropped from the pile, but a sieve would count them twice.
            twice = placed["recording"].isin(self._stored_twice)
            add(placed[twice])
            add(sieve.after(placed[~twice]))
        for events in sieve.held_back():
            add(events)
        # Arrow would keep the memory of the batches for itself.
        pa.default_memory_pool().release_unused()
        events = pile.sorted_by(
            ["site", "start", "end", "label", "scientific_name"], unique=source.kind != IMPORTED
        )
        if source.kind == DETECTOR:
            events = _joined_across_edges(events)
        return self._described(events)

    def _batches(self, least_score: float) -> Iterable[pd.DataFrame]:
        if self._source.kind == CLASSIFIER:
            return stored.read_scores_in_batches(self._folder, self._source, least_score)
        if self._source.kind == DETECTOR:
            return stored.read_each_part(self._folder, self._source, events=True)
        return self._imported.events()

    def _placed(self, rows: pd.DataFrame) -> pd.DataFrame:
        rows = rows[rows["start"] >= self._lead_in].merge(self._pieces, on=self._keys)
        rows = _on_the_clock(rows)
        starts, ends = rows["start"].to_numpy(), rows["end"].to_numpy(copy=True)
        kept = self._species.allows(rows) & (starts >= rows["own_from"].to_numpy())
        chances = np.ones(len(rows))
        for site, own in rows.groupby("site").indices.items():
            cover = self._covers[site]
            stretch = np.searchsorted(cover.stretches[:, 1], starts[own], "right")
            limits = np.r_[cover.stretches, [[_NEVER, _NEVER]]][stretch]
            kept[own] &= starts[own] >= limits[:, 0]
            ends[own] = np.minimum(ends[own], limits[:, 1])
            span = np.searchsorted(cover.spans[:, 0], starts[own], "right")
            chances[own] = np.r_[1, cover.chances][span]
        rows = rows.assign(
            end=ends,
            chance=chances,
            offset=rows["offset"].round(6),
            channel=rows["channel"].clip(1),
        )
        return rows.loc[kept, [*_PILED, "recording"]]

    def _described(self, events: pd.DataFrame) -> pd.DataFrame:
        files, file_rows = self._files, events.pop("file_row").to_numpy()
        is_named = np.zeros(len(files), bool)
        is_named[file_rows] = True
        locations = list(map(locate, files["source"][is_named], files["path"][is_named]))
        start, end = events["start"].to_numpy(), events["end"].to_numpy()
        columns = dict(events.items()) | {
            "start": start.view(TIME),
            "end": end.view(TIME),
            "source": categories([self._source.name], np.zeros(len(events), np.int8)),
            "file": categories(locations, is_named.cumsum(dtype=np.int32)[file_rows] - 1),
            "seconds": (end - start) / SECOND,
            "recording": files["recording"].to_numpy()[file_rows],
        }
        return pd.DataFrame({name: columns[name] for name in EVENT_COLUMNS}, copy=False)


def within_selection(placed: Placed, selection: Selection) -> Placed:
    """The examined time that is selected, and the events that start in it, cut at its edges.

    It empties `placed.events`.
    """
    events, examined = placed.events, [placed.examined[:0]]
    starts, ends = events["start"].to_numpy(), events["end"].to_numpy(copy=True)
    kept, rows_at = np.zeros(len(events), bool), events.groupby("site").indices
    for site, mine in placed.examined.groupby("site"):
        cover = spans.spans_of(mine)
        chosen = selection.spans(str(site), spans.days_touched(cover).astype(TIME))
        if not len(chosen):
            continue
        parts, origin = spans.intersect(cover, chosen)
        start, end = parts.T.astype(TIME)
        examined.append(mine.iloc[origin].assign(start=start, end=end))
        own, chosen = rows_at.get(site, []), chosen.astype(TIME)
        limits = chosen[np.searchsorted(chosen[:, 0], starts[own], "right") - 1]
        kept[own] = (limits[:, 0] <= starts[own]) & (starts[own] < limits[:, 1])
        ends[own] = np.minimum(ends[own], limits[:, 1])
    del starts, rows_at
    events["end"] = ends
    events = take_out(events, kept)
    events["seconds"] = (events["end"] - events["start"]).to_numpy().view(np.int64) / SECOND
    return Placed(events, pd.concat(examined, ignore_index=True))


def no_events() -> pd.DataFrame:
    columns = EVENT_COLUMNS | {"answer": "str", "counted": "bool", "validation": "str"}
    return pd.DataFrame(columns=list(columns)).astype(columns)


def _classifiers_spans(folder: Folder, source: EventSource, *, joined: bool) -> pd.DataFrame:
    """There is one for each minute. If `joined`, those that adjoin in a piece become one."""
    batches = [ROWS.frame()[_OF_SPANS]]
    for rows in stored.read_spans_in_batches(folder, source):
        if joined:
            piece = rows[["recording", "first", "channel"]].to_numpy()
            goes_on = (piece[1:] == piece[:-1]).all(axis=1)
            goes_on &= rows["start"].to_numpy()[1:] == rows["end"].to_numpy()[:-1]
            ends = rows["end"].to_numpy()[np.r_[~goes_on, True]]
            rows = rows[np.r_[True, ~goes_on]].assign(end=ends)
        batches.append(rows)
    return pd.concat(batches, ignore_index=True)


def _recordings_with_repeats(examined: pd.DataFrame) -> np.ndarray:
    """A run that is killed while it joins parts leaves some rows stored twice."""
    rows = examined.sort_values(["recording", "channel", "start"])
    follows = rows.duplicated(["recording", "channel"])
    return rows["recording"][follows & (rows["start"] < rows["end"].shift())].unique()


def _lead_in(source: EventSource, settings: Settings) -> float:
    if source.kind == IMPORTED or not settings.lead_in:
        return -np.inf
    if source.classifier:  # A window is left out whole, and so is no effort either.
        window = model_named(source.classifier["model"]).window_seconds
        return np.ceil(settings.lead_in / window) * window
    return settings.lead_in


def _on_the_clock(rows: pd.DataFrame) -> pd.DataFrame:
    start, end = ((rows[c] * SECOND).round().astype(np.int64) for c in ("start", "end"))
    return rows.assign(start=rows["begin"] + start, end=rows["begin"] + end)


def _in_the_right_channel(
    rows: pd.DataFrame, health: pd.DataFrame, rules: Rules, channel: str
) -> pd.DataFrame:
    """Of each piece, the channel that the cube uses or else another, but never a faulty one."""
    pieces = rows.drop_duplicates(_PIECE)
    pieces = pieces.assign(day=(pieces["begin"] + pieces["first"] * MINUTE) // DAY)
    pieces = choose_channels(pieces, channel, health, rules)
    pieces = pieces[~is_faulty(pieces["channel"].to_numpy(), pieces["faults"].to_numpy())]
    pieces = pieces.assign(stand_in=pieces["channel"] != pieces["wanted"])
    pieces = pieces.sort_values(["stand_in", "channel"]).drop_duplicates(_PIECE[:2])
    return rows[rows_in(rows, pieces, _PIECE)]


def _own_from(rows: pd.DataFrame) -> np.ndarray:
    """For each examined span, how far the files that began before its own at that site reach."""
    ends = rows.groupby(["site", "begin", "fingerprint", "file_row"])["end"].max()
    reach = ends.groupby("site").cummax().groupby("site").shift(fill_value=-_NEVER)
    return reach.set_axis(reach.index.get_level_values("file_row"))[rows["file_row"]].to_numpy()


def _cover(rows: pd.DataFrame, masks: list) -> _Cover:
    """Of one site's examined spans."""
    owned = np.column_stack([np.maximum(rows["start"], rows["own_from"]), rows["end"]])
    is_real = owned[:, 0] < owned[:, 1]
    owned, chances = owned[is_real], rows["chance"].to_numpy()[is_real]
    allowed = spans.complement(np.array([m[:2] for m in masks], np.int64).reshape(-1, 2) * MINUTE)
    cover = spans.intersect(spans.union(owned), allowed)[0]
    stretches = spans.union(cover, _SEAM)
    if (chances == 1).all():
        return _Cover(cover, np.ones(len(cover)), stretches)
    parts, origin = spans.intersect(owned, cover)
    order = np.argsort(parts[:, 0])
    return _Cover(parts[order], chances[origin][order], stretches)


def _joined_across_edges(events: pd.DataFrame) -> pd.DataFrame:
    from ecoscape.events.detection import joined

    new_site = (events["site"] != events["site"].shift()).to_numpy()
    return joined(events, new_site, SECOND)
