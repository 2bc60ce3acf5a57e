"""Take a study's minutes away, a block at a time: as rows, as NetCDF, or as stretches of audio."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError
from ecoscape.flags import Status
from ecoscape.pipeline.measure.pieces import reachable
from ecoscape.pipeline.measure.sounds_set import VERSION_COLUMN
from ecoscape.pipeline.models.training_minutes import index_names
from ecoscape.pipeline.reading.blocks import SelectedBlocks
from ecoscape.pipeline.reading.exported_levels import ExportedLevels, with_bands
from ecoscape.pipeline.reading.sounds import sounds_version
from ecoscape.pipeline.reading.views import open_view
from ecoscape.recordings.finding import locate
from ecoscape.recordings.reasons import SkipReason
from ecoscape.results.outputs import ExportResult
from ecoscape.store.cube import Cube
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import COMBINED, RECORDINGS, TABLE, is_usable
from ecoscape.store.own_files import refuse_own_file
from ecoscape.store.settings import column_settings, read_settings
from ecoscape.summaries.labels import Choice, choose_clusters, describe_clusters
from ecoscape.summaries.selection import select
from ecoscape.summaries.sounds.record import Scorer
from ecoscape.summaries.view import StudyView
from ecoscape.tables.destinations import destination
from ecoscape.tables.writing import SUFFIXES, write_batches

_NETCDF = (".nc", ".nc4", ".netcdf")
_NAMES = {"name": "name", "class": "category", "second_class": "second_category"}
_STATUS_WORDS = [status.name.lower() for status in Status]
_ROWS_PER_WRITE = 200_000


def export(
    folder: Folder,
    to: Location | None,
    *,
    indices: str | Sequence[str] | None = None,
    files: bool = False,
    clusters: Choice = None,
    **choice: Any,
) -> ExportResult | pd.DataFrame:
    """Write the minutes or, with no file, give them as rows."""
    target = None if to is None else destination(to, SUFFIXES if files else (*SUFFIXES, *_NETCDF))
    if target is not None:
        refuse_own_file(folder, target)
    settings, view = read_settings(folder), open_view(folder)
    cube = Cube.open(folder, settings)
    own = settings.indices + [name for added in settings.sets.values() for name in added.names]
    scored = (sound for sound in view.sounds.values() if sound.scorer is not Scorer.LABELS)
    own = list(dict.fromkeys([*own, *(sound.column for sound in scored)]))
    if indices is not None and view.level_bands is not None:
        indices = with_bands(folder, indices)
    names, selection = index_names(cube, own, indices), select(view, **choice, for_sharing=files)
    levels = ExportedLevels.for_names(selection, [] if files else names, indices is not None)
    unwanted = levels.unwanted()
    names = [name for name in names if name not in unwanted]
    numbers = None if clusters is None else choose_clusters(describe_clusters(view), clusters)
    chosen = SelectedBlocks(cube, selection, levels, numbers)
    if not any(minutes.any() for *_, minutes in chosen.blocks(with_values=True)):
        raise EcoscapeError(
            " ".join(
                [
                    f"No minute of {folder} is among those chosen.",
                    *selection.notes(),
                    "Widen the choice.",
                ]
            )
        )
    described = column_settings(settings) | levels.described()
    described = {name: text for name, text in described.items() if name in names}
    notes = [*selection.notes(), *levels.notes()]
    if target is not None and target.lower().endswith(_NETCDF):
        from ecoscape.pipeline.reading.netcdf import write_netcdf

        rows = write_netcdf(chosen, view, names, described, target)
    else:
        frames = _rows(chosen, view, [] if files else names)
        if files:
            frames = _stretches(_with_further_segments(frames, folder), folder, settings.lead_in)
        if target is None:
            table = pd.concat(gathered(frames), ignore_index=True)
            table.attrs = {**selection.stated(), "notes": notes}
            return table
        rows = write_batches(gathered(frames), target, None if files else described)
    return {"file": target, "rows": rows, "notes": notes}


def _files_by_site(folder: Folder) -> dict[str, pd.Series]:
    """For each site, the location of each of its recordings, by key."""
    ledger = RECORDINGS.read(folder)
    audio = ledger[is_usable(ledger) & (ledger["format"] != TABLE)]
    # Of a file and its copies, one that is still there.
    copied = audio["fingerprint"].isin(
        ledger.loc[ledger["skipped"] == SkipReason.COPY, "fingerprint"]
    )
    there = reachable(ledger, audio.loc[copied, "recording"])
    found = audio[["recording"]].merge(there, how="left").set_axis(audio.index).fillna(audio)
    audio = audio.assign(file=list(map(locate, found["source"], found["path"])))
    return {
        site: mine.drop_duplicates("recording").set_index("recording")["file"].astype("str")
        for site, mine in audio.groupby("site")
    }


def _rows(chosen: SelectedBlocks, view: StudyView, names: list[str]) -> Iterator[pd.DataFrame]:
    cube, files = chosen.cube, _files_by_site(chosen.cube.folder)
    has_notes = view.clusters is not None and any(view.clusters["notes"].values)
    columns = _NAMES | {"cluster_notes": "notes"} if has_notes else _NAMES
    texts = {
        column: pd.array(["", *(view.clusters[name].values if view.clusters else [])], "str")
        for column, name in columns.items()
    }
    version = sounds_version(view, names)
    for site, days, minutes in chosen.blocks(with_values=True):
        plain = [path for path, v in cube.variables.items() if not v.further]
        read = {path: cube.read(path, site, days)[minutes] for path in plain}
        day, minute = np.nonzero(minutes)
        times = np.array(days, "datetime64[D]")[day] + minute.astype("timedelta64[m]")
        values = chosen.values(names, site, days)[minutes]
        file = files.get(site, pd.Series(dtype="str")).reindex(read["recording"], fill_value="")
        yield pd.DataFrame(
            {
                "site": site,
                "time": times.astype("datetime64[us]"),
                **dict(zip(names, values.T, strict=True)),
                **chosen.levels.columns(site, np.array(days, "datetime64[D]"), minutes),
                "cluster": read["cluster"],
                **{column: words.take(read["cluster"]) for column, words in texts.items()},
                "novelty": read["novelty"],
                "seconds": read["seconds"],
                "status": pd.array(_STATUS_WORDS, "str").take(read["status"]),
                "file": file.array,
                "offset": np.where(file == "", np.float32("nan"), read["offset"]),
                "channel": read["channel"],
                "utc_offset": float(view.cube["utc_offset"].sel(site=site)),
                "profile": view.settings["profile"],
                **({VERSION_COLUMN: version} if version else {}),
            }
        )


def _with_further_segments(
    frames: Iterator[pd.DataFrame], folder: Folder
) -> Iterator[pd.DataFrame]:
    """A row for each segment of a minute that has several. A frame holds one site."""
    combined, files = COMBINED.read(folder), _files_by_site(folder)
    combined["time"] = combined["day"] + pd.to_timedelta(combined["minute"], unit="min")
    by_site = dict(iter(combined.sort_values(["time", "position"]).groupby("site")))
    for rows in frames:
        site = rows["site"].iloc[0] if len(rows) else ""
        if site in by_site and site in files:
            further = by_site[site][by_site[site]["time"].isin(rows["time"])]
            further = further.assign(
                file=files[site].reindex(further["recording"], fill_value="").array
            )
            kinds = rows.dtypes[["site", "time", "file", "offset", "channel"]].to_dict()
            rows = pd.concat([rows[~rows["time"].isin(further["time"])], further])[list(kinds)]
            rows = rows.astype(kinds).sort_values("time", kind="stable", ignore_index=True)
        yield rows


def _stretches(
    frames: Iterator[pd.DataFrame], folder: Folder, lead_in: float
) -> Iterator[pd.DataFrame]:
    """Unbroken runs of chosen minutes in one file, with `start` and `end` in seconds."""
    ledger = RECORDINGS.read(folder)
    files = list(map(locate, ledger["source"], ledger["path"]))
    lengths = ledger["seconds"].groupby(files).max()
    found = False
    for rows in (frame[frame["file"] != ""] for frame in frames):
        found |= len(rows) > 0
        origin = rows[["file", "channel"]]
        runs = ((origin != origin.shift()).any(axis=1) | (rows["offset"].diff() != 60)).cumsum()
        stretches = rows.groupby(runs).agg(
            file=("file", "first"),
            start=("offset", "first"),
            end=("offset", "last"),
            channel=("channel", "first"),
            site=("site", "first"),
            time=("time", "first"),
        )
        whole = lengths.reindex(stretches["file"]).to_numpy().round(3)
        yield stretches.assign(
            start=stretches["start"].clip(lower=lead_in),
            end=np.minimum(stretches["end"] + 60.0, whole),
        )
    if not found:
        raise EcoscapeError("These minutes were imported, and have no audio. Leave out --files.")


def gathered(frames: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Join small frames, since duty-cycled sites would make very many small row groups."""
    held: list[pd.DataFrame] = []
    for frame in chain(frames, [None]):
        if held and (frame is None or sum(map(len, held)) >= _ROWS_PER_WRITE):
            yield pd.concat(held, ignore_index=True)
            held = []
        if frame is not None and len(frame):
            held.append(frame)
