"""From a minute of the cube to its values and its file, and from a cluster to minutes to hear."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.flags import Status
from ecoscape.pipeline.measure.index_sets import MIXED
from ecoscape.pipeline.models.labelling import SiteDays, batches
from ecoscape.recordings.finding import locate
from ecoscape.store import models
from ecoscape.store.cube import Cube, day_number, revision
from ecoscape.store.folder import Folder
from ecoscape.store.inputs import DEMO_AUDIO
from ecoscape.store.ledger import COMBINED, CUT_BLOCKS, DAYS, RECORDINGS, TABLE, usable
from ecoscape.store.settings import read_settings
from ecoscape.store.variables import MINUTES
from ecoscape.summaries.selection import Selection

RANDOM_MINUTES = 20
_CHUNKS_KEPT = 6000
# Recorders lose up to this much between two files.
SEAM_SECONDS = 1


@dataclass(frozen=True)
class Span:
    """A stretch of one channel. `locations` are copies of one file; none for imported minutes."""

    locations: tuple[str, ...]
    fingerprint: int
    offset: float
    seconds: float
    channel: int
    # The further segments of a minute that has several, to be heard after this one.
    followed_by: tuple["Span", ...] = ()


NO_AUDIO = Span((), 0, 0.0, 0.0, 0)


@dataclass(frozen=True)
class Minute:
    site: str
    time: pd.Timestamp
    status: Status
    cluster: int
    novelty: float
    indices: dict[str, float]
    # Its recording and offset, which stay the same when clocks and site names change.
    segment: str
    # Its first file or its imported table, relative to its source.
    path: str
    span: Span


class Minutes:
    """The study as it is now. Make another when `revision` changes.

    `audio` are folders that take the place of those which were indexed, if the audio has moved.
    """

    def __init__(self, folder: Folder, audio: Sequence[str] = ()) -> None:
        self._elsewhere = list(audio)
        self.folder, self.revision = folder, revision(folder)
        self.settings = read_settings(folder)
        self.cube = cube = Cube.open(folder, self.settings)
        days = DAYS.read(folder)
        self.days = days[days["signature"] != 0]
        self.recordings = RECORDINGS.read(folder)
        used = usable(self.recordings)
        self._used = used.drop_duplicates("recording").set_index("recording")
        self._day = lru_cache(_CHUNKS_KEPT)(lambda name, site, day: cube.read(name, site, [day])[0])
        self._listening_sets: dict[tuple[int, int], pd.DataFrame] = {}

    @cached_property
    def site_days(self) -> dict[str, np.ndarray]:
        """The day numbers on which each site recorded."""
        return {str(site): np.sort(day_number(d)) for site, d in self.days.groupby("site")["day"]}

    @cached_property
    def index_names(self) -> list[str]:
        added = [one.names for name, one in self.settings.sets.items() if name != MIXED]
        return [name for names in (self.settings.indices, *added) for name in names]

    @cached_property
    def recording_at(self) -> dict[str, int]:
        """The key of the recording at each location that the study lists."""
        rows = self.recordings
        return dict(zip(map(locate, rows["source"], rows["path"]), rows["recording"], strict=True))

    def at(self, site: str, time: pd.Timestamp) -> Minute:
        day, minute = divmod(int(minute_numbers([time])[0]), MINUTES)

        def read(name: str) -> float:
            return self.cube.read(name, site, [day])[0, minute].item()

        values = self.cube.read_indices(self.index_names, site, [day])[0, minute].tolist()
        key, offset = int(read("recording")), read("offset")
        known = key in self._used.index and np.isfinite(offset)
        path, span = "", NO_AUDIO
        if known:
            path, span = self._audio(site, time, (key, offset, int(read("channel"))))
        return Minute(
            site,
            time.floor("min"),
            Status(int(read("status"))),
            int(read("cluster")),
            read("novelty"),
            dict(zip(self.index_names, values, strict=True)),
            segment_name(key, offset) if known else "",
            path,
            span,
        )

    @cached_property
    def _combined(self) -> pd.DataFrame:
        rows = COMBINED.read(self.folder).sort_values("position")
        rows = rows[rows["recording"].isin(self._used.index)]
        return rows.assign(time=rows["day"] + pd.to_timedelta(rows["minute"], unit="min"))

    def _audio(
        self, site: str, time: pd.Timestamp, leading: tuple[int, float, int]
    ) -> tuple[str, Span]:
        """The first file's path, and all the audio that was measured for the minute."""
        rows = self._combined[self._combined["time"] == time.floor("min")]
        rows = rows.loc[rows["site"] == site, ["recording", "offset", "channel"]]
        segments, spans = list(rows.itertuples(index=False)) or [leading], []
        for key, offset, channel in segments:
            skipped = 0.0 if offset else self.settings.lead_in
            spans.append(self.span(key, offset + skipped, 60 - skipped, channel))
        path = self._used.at[segments[0][0], "path"]
        return path, replace(spans[0], followed_by=tuple(spans[1:]))

    def span(self, recording: int, offset: float, seconds: float, channel: int) -> Span:
        rows = self.recordings
        file = rows[rows["recording"] == recording].sort_values("skipped").iloc[0]
        if file["format"] == TABLE:
            return NO_AUDIO
        rows = rows[rows["fingerprint"] == file["fingerprint"]]
        rows = rows[(rows["site"] == file["site"]) & (rows["start"] == file["start"])]
        rows = rows.sort_values("skipped", kind="stable")
        # The demo's audio moves with its study.
        homes = list(self._elsewhere)
        if self.settings.synthetic:
            homes.append(self.folder.path(DEMO_AUDIO))
        locations = [locate(home, path) for home in homes for path in rows["path"]]
        locations += map(locate, rows["source"], rows["path"])
        locations += (found for path in rows["path"] for found in self._in_renamed_folders(path))
        return Span(tuple(locations), int(file["fingerprint"]), offset, seconds, channel)

    def _in_renamed_folders(self, path: str) -> Iterator[str]:
        """Files that may be this one, if its first folder has another name. Fingerprints decide."""
        inner = path.partition("/")[2] or path
        for home in filter(os.path.isdir, self._elsewhere):
            with suppress(OSError):
                folders = [home, *(entry.path for entry in os.scandir(home) if entry.is_dir())]
                yield from filter(os.path.isfile, (locate(folder, inner) for folder in folders))

    def span_across_files(
        self, recording: int, offset: float, seconds: float, channel: int
    ) -> Span:
        """As `span`, running on into the site's next files for as long as they follow at once."""
        spans, used = [self.span(recording, offset, seconds, channel)], self._used
        while recording in used.index:
            file = used.loc[recording]
            seconds -= file["seconds"] - offset
            pause = (used["start"] - file["start"]).dt.total_seconds() - file["seconds"]
            following = (used["site"] == file["site"]) & (used["start"] > file["start"])
            following &= (pause.abs() <= SEAM_SECONDS) & (used["format"] != TABLE)
            if not seconds > 0 or not following.any():
                break
            recording, offset = following.idxmax(), 0.0
            spans.append(self.span(recording, offset, seconds, channel))
        return replace(spans[0], followed_by=tuple(spans[1:]))

    def of_segment(self, segment: str) -> Minute | None:
        """The minute in which a named segment lies now."""
        site, time, _ = self.find(pd.Series([segment])).iloc[0]
        return self.at(site, time) if site else None

    def step(self, site: str, time: pd.Timestamp, by: int, *, days: bool = False) -> pd.Timestamp:
        """The recorded minute before (-1) or after (1), or the nearest on the day before or after.

        At either end of the recordings it is `time` itself.
        """
        today, minute = divmod(int(minute_numbers([time])[0]), MINUTES)
        recorded = self.site_days.get(site, np.array([], int))
        for day in recorded[by * (recorded - today) >= days][::by].tolist():
            found = np.flatnonzero(self.cube.read("status", site, [day])[0])
            distance = (0 if days else (day - today) * MINUTES) + found - minute
            allowed = np.flatnonzero(days | (by * distance > 0))
            if len(allowed):
                nearest = found[allowed[np.abs(distance[allowed]).argmin()]]
                return pd.Timestamp(np.datetime64(day * MINUTES + int(nearest), "m"))
        return time

    def lacking(self, minute: Minute, what: str) -> EcoscapeError:
        """The error for a minute that a person named and that has `what`, such as "no audio"."""
        near = {self.step(minute.site, minute.time, by) for by in (-1, 1)} - {minute.time}
        others = " or ".join(f"{time:%Y-%m-%d %H:%M}" for time in sorted(near))
        return EcoscapeError(
            f"{minute.site} at {minute.time:%Y-%m-%d %H:%M} has {what} "
            f"({minute.status.name.lower().replace('_', ' ')}). Give another minute on the study's "
            f"clock{', such as ' if near else ''}{others}."
        )

    def values(self, name: str, sites: pd.Series, times: pd.Series) -> np.ndarray:
        """One of the cube's variables at these minutes; its fill value where there is none."""
        variable = self.cube.variables[name]
        values = np.full(len(sites), variable.fill, variable.dtype)
        day, minute = np.divmod(minute_numbers(times), MINUTES)
        places = pd.DataFrame({"site": np.asarray(sites), "day": day})
        for (site, number), rows in places.groupby(["site", "day"]).indices.items():
            values[rows] = self._day(name, site, int(number))[minute[rows]]
        return values

    def find(self, segments: pd.Series) -> pd.DataFrame:
        """The `site` and `time` at which each named segment lies now; "" and NaT if nowhere.

        `listed` is whether the study still has its recording, which a file that grew replaces.
        """
        parts = segments.astype("str").str.lower().str.extract(r"^s([0-9a-f]{16})-(\d{1,9})$")
        keys = np.array([int(text, 16) for text in parts[0].fillna("0")], np.uint64).view(np.int64)
        keys, offsets = self._after_cuts(keys, parts[1].astype(float).to_numpy(copy=True))
        files = self._used[["site", "start"]].reindex(keys).set_axis(segments.index)
        sites = files["site"].fillna("")
        begins = (files["start"] + pd.to_timedelta(offsets, unit="s")).dt.floor("min")
        times = pd.Series(pd.NaT, segments.index, begins.dtype)
        # A segment's midpoint is in the minute of its start, or in the next.
        for tried in (begins, begins + pd.Timedelta(minutes=1)):
            there = self.values("recording", sites, tried) == keys
            there &= self.values("offset", sites, tried).round() == offsets
            times = times.mask(there, tried)
        asked = pd.DataFrame({"recording": keys, "offset": offsets})
        further = self._combined.drop_duplicates(list(asked))
        times = times.fillna(asked.merge(further, how="left")["time"].set_axis(times.index))
        listed = np.isin(keys, self.recordings["recording"])
        return pd.DataFrame(
            {"site": sites.where(times.notna(), ""), "time": times, "listed": listed}
        )

    def _after_cuts(self, keys: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same segments in the pieces of any imported block that has since been cut."""
        cuts = self._cuts
        for _ in range(len(cuts)):  # A piece may have been cut again.
            rows = np.flatnonzero(np.isin(keys, cuts["recording"]) & (offsets >= 0))
            if not len(rows):
                break
            asked = pd.DataFrame({"recording": keys[rows], "at": offsets[rows], "row": rows})
            found = asked.merge(cuts).query("offset <= at + 0.5")
            found = found.sort_values("offset").drop_duplicates("row", keep="last")
            keys[found["row"]] = found["piece"]
            offsets[found["row"]] = (found["at"] - found["offset"]).round()
        return keys, offsets

    @cached_property
    def _cuts(self) -> pd.DataFrame:
        cuts = CUT_BLOCKS.read(self.folder)
        return cuts[~cuts["recording"].isin(self.recordings["recording"])]

    def segments(self, sites: pd.Series, times: pd.Series) -> pd.Series:
        """The name of the segment behind each of these minutes, or "" where there is none."""
        keys, offsets = (self.values(name, sites, times) for name in ("recording", "offset"))
        known = np.isin(keys, self._used.index) & np.isfinite(offsets)
        names = list(map(segment_name, keys.tolist(), offsets.tolist()))
        return pd.Series(names, sites.index, "str").where(known, "")

    def sizes(self, k2: int) -> np.ndarray:
        """The minutes of clusters 1 to k2."""
        counts = np.zeros(k2 + 1, np.int64)
        for site, days in self._labelled():
            counts += np.bincount(self.cube.read("cluster", site, days).ravel(), minlength=k2 + 1)
        return counts[1:]

    def _labelled(self) -> Iterator[SiteDays]:
        return batches(self.days[self.days["model"] == self.settings.model])

    def listening_set(
        self, count: int = RANDOM_MINUTES, seed: int = 0, selection: Selection | None = None
    ) -> pd.DataFrame:
        """`cluster`, `number`, `site`, `time`: each medoid as number 0, then random minutes.

        Every minute has a fixed lot, and those with the lowest are taken. So the draw is uniform,
        and new audio displaces only its fair share of the minutes that someone has listened to.
        With a `selection`, all are selected minutes, so a cluster may lack its medoid.
        """
        if selection is not None:
            return self._draw(count, seed, selection)
        if (count, seed) not in self._listening_sets:
            self._listening_sets[count, seed] = self._draw(count, seed, None)
        return self._listening_sets[count, seed]

    def _draw(self, count: int, seed: int, selection: Selection | None) -> pd.DataFrame:
        medoids = self._medoids()
        if selection is not None:
            days, minutes = np.divmod(minute_numbers(medoids["time"]), MINUTES)
            places = zip(medoids["site"], days.tolist(), minutes, strict=True)
            selected = [self._clusters(s, [day], selection)[0, at] > 0 for s, day, at in places]
            medoids = medoids[np.array(selected, bool)]
        drawn = self._lowest_lots(count + 1, seed, selection)
        rows = pd.concat([medoids, drawn], ignore_index=True).drop_duplicates(["site", "time"])
        random = rows["lot"].notna()
        rows["number"] = random.groupby(rows["cluster"]).cumsum() * random
        rows = rows[rows["number"] <= count].sort_values(["cluster", "number"])
        return rows[["cluster", "number", "site", "time"]].reset_index(drop=True)

    def _clusters(self, site: str, days: list[int], selection: Selection | None) -> np.ndarray:
        """The cluster of each (day, minute), and 0 where it is not selected."""
        cluster = self.cube.read("cluster", site, days)
        if selection is None:
            return cluster
        status = self.cube.read("status", site, days)
        return cluster * selection.chosen(site, np.array(days, "datetime64[D]"), cluster, status)

    def _medoids(self) -> pd.DataFrame:
        record = models.read_record(self.folder, self.settings.model or 0)
        segments = map(segment_name, record["medoid_recordings"], record["medoid_offsets"])
        found = self.find(pd.Series(list(segments))).assign(cluster=range(1, record["k2"] + 1))
        return found[self.values("cluster", found["site"], found["time"]) == found["cluster"]]

    def _lowest_lots(self, count: int, seed: int, selection: Selection | None) -> pd.DataFrame:
        tables = self._used.index[self._used["format"] == TABLE]
        kept = pd.DataFrame({"cluster": 0, "site": "", "minute": 0, "lot": 0.0}, index=[])
        highest = np.ones(np.iinfo(np.int16).max + 1)
        for site, days in self._labelled():
            cluster = self._clusters(site, days, selection)
            key = int.from_bytes(hashlib.blake2b(site.encode(), digest_size=8).digest())
            lots = np.array(
                [np.random.default_rng([seed, key, day % 2**32]).random(MINUTES) for day in days]
            )
            if 0 < len(tables) < len(self._used):  # Minutes that can be heard come first.
                lots = (lots + np.isin(self.cube.read("recording", site, days), tables)) / 2
            row, minute = np.nonzero((cluster > 0) & (lots < highest[cluster]))
            new = {"cluster": cluster[row, minute], "site": site, "lot": lots[row, minute]}
            new["minute"] = np.array(days)[row] * MINUTES + minute
            kept = pd.concat([kept, pd.DataFrame(new)]).sort_values("lot")
            kept = kept.groupby("cluster").head(count)
            last = kept.groupby("cluster").nth(count - 1)
            highest[last["cluster"]] = last["lot"]
        return kept.assign(time=kept["minute"].to_numpy().astype("datetime64[m]"))


def segment_name(recording: int, offset: float) -> str:
    """Text that no spreadsheet takes for a number, and so rounds."""
    return f"s{recording % 2**64:016x}-{offset:.0f}"


def minute_numbers(times: object) -> np.ndarray:
    return pd.DatetimeIndex(times).to_numpy().astype("datetime64[m]").astype(np.int64)
