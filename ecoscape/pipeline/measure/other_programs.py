"""The index tables of AnalysisPrograms and Kaleidoscope, rewritten as plain tables of minutes."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.catalog.sources import root_site
from ecoscape.recordings.names import Stamp, stamp_from_name
from ecoscape.recordings.sites import site_of
from ecoscape.tables.table import Table

LONGEST_ROW_SECONDS = 90
_LONGEST_RECORDING_SECONDS = 366 * 86_400
# Columns that must be read as text, and by which the header is found.
TEXT_COLUMNS = (
    *("FileName", "ResultStartSeconds", "StartOffset", "SegmentDuration"),
    *("INDIR", "FOLDER", "IN FILE"),
)
ANALYSIS_PROGRAMS_INDICES = {
    "BGN": "BackgroundNoise",
    "SNR": "Snr",
    "ACT": "Activity",
    "EVN": "EventsPerSecond",
    "HFC": "HighFreqCover",
    "MFC": "MidFreqCover",
    "LFC": "LowFreqCover",
    "ACI": "AcousticComplexity",
    "EAS": "EntropyOfAverageSpectrum",
    "EPS": "EntropyOfPeaksSpectrum",
    "ECV": "EntropyOfCoVSpectrum",
    "CLC": "ClusterCount",
}
# The FileName of the rows with which ConcatenateIndexFiles fills the gaps between recordings.
_MISSING_ROW = r"(?i)<missing\W+row>"


def with_whole_recordings(batches: Iterator[Table]) -> Iterator[Table]:
    """The rows of one recording are judged together, so no batch ends among them."""
    waiting = None
    for batch in batches:
        if _is_from_analysis_programs(batch):
            # Only all its recordings show where offsets count from, and it holds just one site.
            yield Table(batch.name, pd.concat([batch.frame, *(rest.frame for rest in batches)]))
        elif not (column := batch.find("IN FILE")):
            yield batch
        elif waiting is None:
            waiting = batch
        else:
            rows = waiting.frame
            of_last = rows[column].isin(rows[column].tail(1))
            yield replace(batch, frame=rows[~of_last])
            waiting = replace(batch, frame=pd.concat([rows[of_last], batch.frame]))
    if waiting:
        yield waiting


def as_plain_table(table: Table, default_site: str, notes: list[str]) -> Table:
    """A table with `site`, `time` and indices. Any other program's table is given back as it is."""
    if table.find("c000000"):
        raise EcoscapeError(
            f"{table.name} holds one of AnalysisPrograms' spectral indices. Import its summary "
            "instead, whose name ends in .Indices.csv."
        )
    if _is_from_analysis_programs(table):
        return _from_analysis_programs(table, default_site)
    if table.find("IN FILE"):
        return _from_kaleidoscope(table, default_site, notes)
    return table


def _is_from_analysis_programs(table: Table) -> bool:
    return bool(table.find("BackgroundNoise") and table.find("ResultStartSeconds", "StartOffset"))


def _from_analysis_programs(table: Table, site: str) -> Table:
    is_filler = table.text(table.find("FileName")).str.fullmatch(_MISSING_ROW)
    table = replace(table, frame=table.frame[~is_filler])
    offsets = _offsets(table, table.require("ResultStartSeconds", "StartOffset"))
    starts = _recording_starts(table, offsets)
    length = table.find("SegmentDurationSeconds", "SegmentDuration")
    plain = pd.DataFrame(
        {
            "site": site,
            "time": _as_text(starts["time"] + offsets),
            "utc_offset": starts["utc_offset"] / 3600,
            "seconds": _row_lengths(table, length, "IndexCalculationDuration: 60"),
            "status": np.where(table.numbers(table.find("ZeroSignal")) == 1, "silent", "ok"),
        }
        | {
            ours: table.numbers(table.find(theirs))
            for ours, theirs in ANALYSIS_PROGRAMS_INDICES.items()
        }
    )
    return Table(table.name, plain)


def _recording_starts(table: Table, offsets: pd.Series) -> pd.DataFrame:
    """From the table's name or, if it joins several recordings, from its FileName column."""
    in_name = stamp_from_name(PurePath(table.name).name.partition("__")[0])
    files = table.text(table.find("FileName"))
    by_file = {name: stamp_from_name(name) for name in files.unique()}
    if len(by_file) <= 1:
        by_file = {name: in_name or stamp for name, stamp in by_file.items()}
    elif offsets.is_unique:  # the parts of one recording, each with its own temporary name
        by_file = {name: stamp or in_name for name, stamp in by_file.items()}
    starts = _stamps(files, by_file)
    if starts["time"].isna().any():
        raise table.error(
            starts["time"].isna().idxmax(),
            "neither the table's name nor its FileName gives the recording's start. Put it in the "
            "name, as in SITE_20240310_050000__Towsey.Acoustic.Indices.csv.",
        )
    # Offsets that run on from one file to the next count from the start of the whole table.
    origins = starts["time"] - offsets.groupby(files).transform("min")
    if len(by_file) > 1 and origins.max() - origins.min() < pd.Timedelta(minutes=1):
        starts["time"] = origins
    return starts


def _from_kaleidoscope(table: Table, default_site: str, notes: list[str]) -> Table:
    if table.find("AUTO ID", "TOP1MATCH", "common name"):
        raise EcoscapeError(
            f"{table.name} lists detections, not indices. Index the audio, and then add them "
            "with: ecoscape events import TABLE -o STUDY"
        )
    folders = table.text(table.find("FOLDER")).str.replace("\\", "/")
    files = folders + "/" + table.text(table.find("IN FILE"))
    # Each channel of a stereo file has rows of its own.
    channels = table.numbers(table.find("CHANNEL")).fillna(0)
    first = channels == channels.groupby(files).transform("min")
    if not first.all():
        notes.append(f"{table.name}: of a recording's channels, only the first is taken.")
    table, folders, files = replace(table, frame=table.frame[first]), folders[first], files[first]

    times = _kaleidoscope_times(table, files)
    added = {
        "time": _as_text(times["time"]),
        "utc_offset": times["utc_offset"] / 3600,
        "seconds": _row_lengths(table, table.find("DURATION"), "segments of 60 seconds"),
    }
    if not table.find("site"):
        added["site"] = folders.map({f: _site_of_folder(f, default_site) for f in folders.unique()})
    replaced = [table.find(name) for name in ("DATE", "TIME", "INDIR", "FOLDER", "IN FILE")]
    frame = table.frame.drop(columns=list(filter(None, replaced)))
    return replace(table, frame=frame.assign(**added))


def _kaleidoscope_times(table: Table, files: pd.Series) -> pd.DataFrame:
    """DATE and TIME are the row's own start, unless Kaleidoscope could not date the file."""
    stated = table.joined_times(table.find("DATE"), table.find("TIME"))["time"]
    column = table.find("OFFSET")
    offsets = _offsets(table, column) if column else pd.Series(pd.Timedelta(0), files.index)
    is_file_start = stated.groupby(files).transform("nunique").eq(1) & (
        offsets.groupby(files).transform("nunique") > 1
    )
    stated = stated.mask(is_file_start, stated + offsets)

    named = _stamps(files, {file: stamp_from_name(file) for file in files.unique()})
    named["time"] += offsets
    undated = stated.isna() | (stated - offsets < pd.Timestamp("1971-01-01"))
    agrees = (stated - named["time"]).abs() < pd.Timedelta(seconds=2)
    return pd.DataFrame(
        {
            "time": stated.mask(undated, named["time"]),
            "utc_offset": named["utc_offset"].where(undated | agrees),
        }
    )


def _site_of_folder(folder: str, default: str) -> str:
    """As for audio. Song Meters keep their recordings in a folder `Data`, which is no site."""
    parts = [part for part in folder.split("/") if part not in ("", ".", "Data")]
    if folder.startswith("/") or ":" in folder:
        return root_site("/" + "/".join(parts))
    return site_of("/".join([*parts, ""]), default)


def _stamps(files: pd.Series, by_file: dict[str, Stamp | None]) -> pd.DataFrame:
    known = pd.DataFrame(
        [stamp[:2] if stamp else (None, None) for stamp in by_file.values()],
        list(by_file),
        ["time", "utc_offset"],
    ).astype({"time": "datetime64[us]", "utc_offset": float})
    return known.loc[files].set_axis(files.index)


def _seconds(table: Table, column: str | None) -> pd.Series:
    """Early versions of AnalysisPrograms wrote lengths as [days.]hours:minutes:seconds."""
    text = table.text(column)
    if not text.str.contains(":").any():
        return table.numbers(column)
    spans = text.str.replace(r"^(\d+)\.(?=\d+:)", r"\1 days ", regex=True)
    return pd.to_timedelta(spans, errors="coerce").dt.total_seconds()


def _offsets(table: Table, column: str) -> pd.Series:
    seconds = _seconds(table, column)
    if (wrong := ~seconds.between(0, _LONGEST_RECORDING_SECONDS)).any():
        raise table.error(
            wrong.idxmax(), f"{column} must be the row's start, in seconds into its recording."
        )
    return pd.to_timedelta(seconds, unit="s")


def _row_lengths(table: Table, column: str | None, setting: str) -> pd.Series:
    seconds = _seconds(table, column).fillna(60)
    if (long := seconds >= LONGEST_ROW_SECONDS).any():
        raise table.error(
            long.idxmax(),
            f"{column} is {seconds[long.idxmax()]:g} seconds, but a row must stand for a minute. "
            f"Compute the indices again with {setting}, or give the audio to `ecoscape run`.",
        )
    return seconds


def _as_text(times: pd.Series) -> pd.Series:
    text = np.datetime_as_string(times.to_numpy("datetime64[us]"))
    return pd.Series(text, times.index, "str").where(times.notna(), "")
