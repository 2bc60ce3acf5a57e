"""The study's books: small Parquet tables that say what has been read and written."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecoscape.flags import Status
from ecoscape.results.status import ClockProposal
from ecoscape.store import checksums
from ecoscape.store.damage import Fault, damaged
from ecoscape.store.folder import Folder
from ecoscape.store.migration import converted

TIME = "datetime64[us]"
TABLE = "table"
# The signature of a day that is in the cube, and is to be laid out again.
STALE = 2
STATUS_COUNTS = [status.name.lower() for status in Status if status != Status.NOT_RECORDED]
# What can become of a second of stored audio.
AUDIO_USES = (
    *("used", "overlap", "lead_in", "silent", "damaged"),
    *("excluded", "faulty_microphone", "outside_deployment"),
)


def _typed(cells: pd.Series, kind: str) -> Any:
    typed = cells.array if cells.dtype == kind else cells.astype(kind).array
    return typed.fillna("") if kind == "str" and typed.isna().any() else typed


def _blank(length: int, kind: str) -> Any:
    if kind == "str":
        return pd.array([""], "str").take(np.zeros(length, int))
    return np.full(length, {"float64": np.nan, TIME: "NaT"}.get(kind, 0), kind)


@dataclass(frozen=True)
class Book:
    name: str
    columns: dict[str, str]
    # Some books have further columns, of floats, whose names are not fixed.
    open_ended: bool = False
    # Files that are written only after this book. If one is there, the book must be too.
    needed_beside: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return f"ledger/{self.name}.parquet"

    def frame(self, rows: pd.DataFrame | list[dict] | None = None) -> pd.DataFrame:
        """These rows with every column, in its type. Absent cells are "", 0, False or NaN."""
        frame = pd.DataFrame(rows)
        kinds = self.columns
        if self.open_ended:
            kinds = kinds | {column: "float32" for column in frame if column not in kinds}
        if frame.dtypes.to_dict() == kinds:
            return frame[list(kinds)].reset_index(drop=True)
        cells = {
            column: _typed(frame[column], kind) if column in frame else _blank(len(frame), kind)
            for column, kind in kinds.items()
        }
        return pd.DataFrame(cells)

    def join(self, *frames: pd.DataFrame) -> pd.DataFrame:
        filled = [self.frame(frame) for frame in frames if len(frame)]
        return pd.concat(filled, ignore_index=True) if filled else self.frame()

    def read(self, folder: Folder) -> pd.DataFrame:
        data = checksums.read_verified(folder, self.file)
        if data is None and any(map(folder.exists, self.needed_beside)):
            raise damaged(folder, self.file, Fault.MISSING)
        return self.parse(folder, self.file, data)

    def parse(self, folder: Folder, name: str, data: bytes | None) -> pd.DataFrame:
        if data is None:
            return self.frame()
        return self.current(*checksums.parse_frame(folder, name, data))

    def current(self, rows: pd.DataFrame | None, written_in: int) -> pd.DataFrame:
        """Stored rows as the present format has them."""
        return self.frame(converted(self.name, self.frame(rows), written_in))

    def write(self, folder: Folder, rows: pd.DataFrame) -> None:
        checksums.write_verified(folder, self.file, checksums.frame_bytes(self.frame(rows)))


# A row for each audio file, and for each site and day of an imported table.
RECORDINGS = Book(
    "recordings",
    {
        "source": "str",
        "path": "str",
        "size": "int64",
        "modified": "int64",
        "seen": TIME,
        # The size and date of a worse file that has taken its place, and is not read.
        "refused_copy": "str",
        # The key of its segments. Identical files at the same relative path share one.
        "recording": "int64",
        "fingerprint": "int64",
        "format": "str",
        "sample_rate": "int64",
        "channels": "int64",
        "seconds": "float64",
        "seekable": "bool",
        # A `SkipReason` and a `Repair`, or "", each with the values that its sentence needs.
        "problem": "str",
        "problem_detail": "str",
        "repair": "str",
        "repair_detail": "str",
        "header_time": TIME,
        "header_offset": "float64",
        "header_from": "str",
        "latitude": "float64",
        "longitude": "float64",
        "recorder": "str",
        "gain": "str",
        # Filters, gain range and microphone: "standard" if the header has none, "" if unknown.
        "signal_path": "str",
        "triggered": "bool",
        # The name of the file that the AudioMoth app cut this one from.
        "cut_from": "str",
        # Of an imported block that has sound levels: their unit, or "?" if its table gave none.
        "level_unit": "str",
        # The `READER_VERSION` that read the header.
        "reader_version": "int64",
        # As the file gives them, by its header, its path and the source's pattern.
        "given_site": "str",
        "stamp": TIME,
        "utc_offset": "float64",
        "time_from": "str",
        "name_time": TIME,
        "name_offset": "float64",
        # A `Disagreement`, or "".
        "disagreement": "str",
        # The name under which the study's renames know the file, where that is not `given_site`.
        "recorded_as": "str",
        # As placed by the study's clocks, zones and names. `skipped` is a `SkipReason`, or "".
        "site": "str",
        "start": TIME,
        "skipped": "str",
    },
    needed_beside=("ledger/pieces.parquet", "cube.zarr/zarr.json"),
)

# A row for each stretch of a recording that has been measured, and the part file that holds it.
PIECES = Book(
    "pieces",
    {
        "recording": "int64",
        "first": "int64",
        "layer": "str",
        "channel": "int64",
        "part": "str",
        # The part that held it before small parts were joined; "" if it has never moved.
        "origin": "str",
        # How often it has been copied into a joined part. The latest copy is the one that is kept.
        "joins": "int64",
        # Of the part's file; 0 until it has been verified.
        "checksum": "int64",
        # Its recording has never been listed. It is kept, since the right list may be on its way.
        "unclaimed": "bool",
        # It stands in until its audio is measured again: it was rescued from the cube after its
        # part was lost, or its file has been written again.
        "rescued": "bool",
        "segments": "int64",
        # Seconds from the recording's start to the midpoints of its first and last segment.
        "low": "float64",
        "high": "float64",
        "problem": "str",
        # Of the code that measured it. A later one takes the place of an earlier.
        "revision": "int64",
        # When the pure tones that open the file end; 0 if there are none, NaN if not examined.
        "tone_seconds": "float64",
    },
)

# A row for each site and day in the cube. A signature of 0 means "not yet written".
DAYS = Book(
    "days",
    {
        "site": "str",
        "day": TIME,
        "signature": "uint64",
        # Groups whose chunk for this day is still to be written again, each followed by a comma.
        "unwritten": "str",
        "model": "int64",
        "labelled": "int64",
        "novel": "int64",
        "channel": "int64",
        **dict.fromkeys(STATUS_COUNTS, "int64"),
        **{f"{use}_seconds": "float64" for use in AUDIO_USES},
        # The usual length of the day's imported rows; NaN if it has none.
        "row_seconds": "float64",
        # Segments that an earlier version called silent although they hold faint sound.
        "faint_segments": "float64",
        # A digest of what the scores of the study's own sounds were made from; 0 if there are none.
        "scored_from": "uint64",
    },
)

# The segments of each minute that is made of more than one. The cube names only the leading one.
COMBINED = Book(
    "combined",
    {
        "site": "str",
        "day": TIME,
        "minute": "int64",
        # Its place in the minute, by time.
        "position": "int64",
        "recording": "int64",
        "offset": "float64",
        "channel": "int64",
    },
)

# Imported blocks that were cut where a clock changes: from this offset on, a block is that piece.
CUT_BLOCKS = Book("cut_blocks", {"recording": "int64", "offset": "float64", "piece": "int64"})

# Segments that lost to another which they overlap.
OVERLAPS = Book(
    "overlaps",
    {"site": "str", "day": TIME, "minute": "int64", "recording": "int64", "offset": "float64"},
)

# Each channel's daily measures of health, and the verdict on them.
VERDICTS = {"fault": "str", "doubt": "str", "judged": "bool"}
HEALTH = Book(
    "health",
    {
        "site": "str",
        "day": TIME,
        "channel": "int64",
        "segments": "int64",
        **VERDICTS,
        # A digest of all that the verdicts were reached from, the same in every row.
        "judged_from": "uint64",
    },
    open_ended=True,
)

# Files and folders that could not be read this time, and are tried again on the next run.
WAITING = Book("waiting", {"source": "str", "path": "str", "reason": "str", "detail": "str"})

_PROPOSALS = "ledger/clock_proposals.json"


def is_usable(recordings: pd.DataFrame) -> pd.Series:
    """Whether each recording has a place in the study: it is not skipped for any reason."""
    return recordings["skipped"] == ""


def usable(recordings: pd.DataFrame) -> pd.DataFrame:
    return recordings[is_usable(recordings)]


def read_proposals(folder: Folder) -> dict:
    """Proposed clock corrections, and a digest of what they were based on."""
    return dict(checksums.read_json(folder, _PROPOSALS) or {"basis": "", "proposals": []})


def write_proposals(folder: Folder, basis: str, proposals: list[ClockProposal]) -> None:
    checksums.write_json(folder, _PROPOSALS, {"basis": basis, "proposals": proposals})


def rows_in(rows: pd.DataFrame, others: pd.DataFrame, keys: list[str]) -> pd.Series:
    """Whether each row has its like in `others`."""
    if rows.empty or others.empty:
        return pd.Series(False, index=rows.index)
    matched = rows[keys].merge(others[keys].drop_duplicates(), how="left", indicator=True)
    return pd.Series((matched["_merge"] == "both").to_numpy(), index=rows.index)
