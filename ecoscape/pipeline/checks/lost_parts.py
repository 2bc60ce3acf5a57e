"""When a file of segments is lost: measure its audio again, or rescue its values from the cube."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from ecoscape.flags import WITH_VALUES, Status
from ecoscape.pipeline.catalog.rules import Rules, read_tables
from ecoscape.pipeline.catalog.site_and_start import place
from ecoscape.pipeline.measure.audio_plan import measure_missing
from ecoscape.pipeline.measure.pieces import cut_into_pieces, reachable
from ecoscape.pipeline.work import Work
from ecoscape.recordings.access import Source, Unavailable
from ecoscape.recordings.finding import locate
from ecoscape.recordings.probing import fingerprint_of
from ecoscape.store.cube import Cube, day_number, site_days
from ecoscape.store.damage import Damaged, Fault, Outcome, damaged
from ecoscape.store.ledger import COMBINED, DAYS, PIECES, RECORDINGS, TABLE, WAITING, rows_in
from ecoscape.store.segments import (
    PIECE_KEY,
    Columns,
    is_copy,
    list_pieces,
    part_file,
    read_pieces,
    verified_pieces,
    write_part,
)
from ecoscape.store.upkeep.opening import set_aside
from ecoscape.store.variables import EXTRA, LEVEL_BANDS, LEVELS_SET, SPECTRA

_UNKNOWN_PART = "unknown"
_MINUTE = ["site", "day", "minute"]
_ORIGIN = ["recording", "offset", "channel"]
# Flags that the layout gives afresh, from people's tables and the file's header.
_GIVEN_BY_LAYOUT = (Status.EXCLUDED, Status.TRIGGERED)


def mend_lost_parts(
    work: Work, *, decode: bool, thorough: bool = False, rescue: bool = False
) -> tuple[pd.DataFrame, dict[str, Outcome]]:
    """All pieces, each in a good part, and what became of each part that was not good.

    Without `rescue`, a loss that the audio cannot make good stops the run. Going on would erase
    those minutes from the cube, which may by now be the only place that has them.
    """
    folder = work.folder
    if thorough and not work.settings.unfinished:
        with suppress(Damaged):
            _list_unknown_part(work)
    pieces, faults = verified_pieces(folder, thorough=thorough)
    if not faults:
        return pieces, {}
    recordings, rules = place(RECORDINGS.read(folder), read_tables(folder), work.settings.renames)
    in_bad_part = pieces["part"].isin(faults)
    good = pieces[~in_bad_part]
    lost = pieces[in_bad_part & pieces["recording"].isin(recordings["recording"])]
    # These may be on their way from another machine, where they are the only copy.
    bad = pieces[in_bad_part]
    arriving = bad.loc[bad["unclaimed"] | is_copy(bad, good), "part"]
    if not rescue and (cut := sorted(p for p in set(arriving) if faults[p] != Fault.MISSING)):
        raise damaged(folder, part_file(cut[0]), faults[cut[0]])
    if decode:
        with suppress(Damaged):
            good = _measured_again(work, recordings, rules, good, lost)
    lost = lost[~rows_in(lost, good, PIECE_KEY)]
    # Nothing says what an unlisted part held.
    unknown = set(faults).difference(pieces["part"], good["part"])
    if not rescue and (unmended := sorted({*lost["part"], *unknown})):
        raise damaged(folder, part_file(unmended[0]), faults[unmended[0]])

    outcomes = {part: Outcome.LOST if part in unknown else Outcome.MADE_AGAIN for part in faults}
    for part, rescued in _rescued(work, lost):
        is_all = rescued["segments"].sum() == lost.loc[lost["part"] == part, "segments"].sum()
        outcomes[part] = (
            Outcome.RESCUED if is_all else Outcome.PARTLY_RESCUED if len(rescued) else Outcome.LOST
        )
        good = PIECES.join(good, rescued)
    # Measuring again may have written the very same file.
    # A missing one is not removed, in case a sync has brought it meanwhile.
    unused = set(faults).difference(good["part"])
    given_up = [part_file(part) for part in unused if faults[part] != Fault.MISSING]
    for name in given_up:
        set_aside(folder, name)
    good = list_pieces(folder, good)
    folder.remove(given_up)
    return good, {part_file(part): outcome for part, outcome in outcomes.items()}


def _list_unknown_part(work: Work) -> None:
    """If the cube shows segments that no piece holds, a part was lost along with its ledger.

    They are listed under a made-up name, and from then on are treated like any other lost part.
    """
    folder, settings = work.folder, work.settings
    recordings, rules = place(RECORDINGS.read(folder), read_tables(folder), settings.renames)
    pieces, wanted = read_pieces(folder), cut_into_pieces(folder, settings, recordings, rules)
    measured = pieces[pieces["layer"] == settings.profile]
    wanted = wanted[~rows_in(wanted, measured, ["recording", "first"])]
    if wanted.empty:
        return
    last = (wanted["seconds"] // 60 - (wanted["seconds"] % 60 < 30)).clip(lower=0) * 60
    high = wanted["first"] * 60 + (last + wanted["seconds"].clip(upper=last + 60)) / 2
    lost = PIECES.frame(wanted.assign(part=_UNKNOWN_PART, layer=settings.profile, high=high))
    shown = _segments_in_cube(work.cube(), lost)
    shown = shown.groupby(PIECE_KEY).size().rename("segments")
    if len(shown):
        lost = lost.drop(columns="segments").merge(shown.reset_index())
        list_pieces(folder, PIECES.join(pieces, lost))


def _measured_again(
    work: Work, recordings: pd.DataFrame, rules: Rules, good: pd.DataFrame, lost: pd.DataFrame
) -> pd.DataFrame:
    """Only from files that are still the ones which were measured."""
    files = reachable(recordings, lost["recording"])
    files = files.merge(recordings[["recording", "fingerprint"]].drop_duplicates("recording"))
    same = []
    for file in files.itertuples():
        with suppress(Unavailable), Source(locate(file.source, file.path)) as source:
            if fingerprint_of(source) == file.fingerprint:
                same.append(file.fingerprint)
    wanted = recordings[recordings["fingerprint"].isin(same)]
    return measure_missing(work, wanted, good, rules, WAITING.frame()).pieces if same else good


def _rescued(work: Work, lost: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """For each lost part, the pieces of a new one that holds what the cube has of it."""
    found = None
    if len(lost):
        with suppress(Damaged):
            cube = work.cube()
            found = _segments_in_cube(cube, lost)
    for part, pieces in lost.groupby("part"):
        rows = []
        if found is not None:
            with suppress(Damaged):
                rows = _write_rescued(work, cube, pieces, found)
        yield str(part), PIECES.frame(rows)


def _segments_in_cube(cube: Cube, lost: pd.DataFrame) -> pd.DataFrame:
    """The minute of each lost segment that the cube shows, with its piece's `part` and `first`."""
    keys, frames = lost["recording"].unique(), []
    for site, day in site_days(DAYS.read(cube.folder)):
        with suppress(Damaged):
            minutes = np.flatnonzero(np.isin(cube.read("recording", site, [day])[0], keys))
            if len(minutes):
                origins = {name: cube.read(name, site, [day])[0, minutes] for name in _ORIGIN}
                frames.append(
                    pd.DataFrame({"site": site, "day": day, "minute": minutes, **origins})
                )
    combined = COMBINED.read(cube.folder)[[*_MINUTE, *_ORIGIN]]
    combined["day"] = day_number(combined["day"])
    alone = [frame[~rows_in(frame, combined, _MINUTE)] for frame in frames]
    every = pd.concat([combined, *alone]).astype(combined.dtypes)
    every["members"] = every.groupby(_MINUTE)["offset"].transform("size")
    found = every.merge(lost[["part", "layer", "recording", "channel", "first", "high"]])
    found = found[found["offset"].between(found["first"] * 60, found["high"])]
    # A minute's mean can stand for each of its segments only if it stands for them all.
    together = found.groupby([*_MINUTE, "layer"])
    found = found.assign(span=np.minimum(2 * (found["high"] - found["offset"]), 60))
    found["share"] = found["span"] / found.groupby([*_MINUTE, "layer"])["span"].transform("sum")
    found = found[together["offset"].transform("size") == found["members"]]
    return found.drop_duplicates([*_ORIGIN, "layer"]).sort_values(_MINUTE)


def _write_rescued(work: Work, cube: Cube, pieces: pd.DataFrame, found: pd.DataFrame) -> list[dict]:
    part, layer = pieces.iloc[0][["part", "layer"]]
    rows = found[found["part"] == part]
    paths = {"values": f"{layer}/indices" if layer in work.settings.sets else "indices"}
    if layer == work.settings.profile:
        paths |= {"extras": f"{EXTRA}/indices", SPECTRA: f"{SPECTRA}/{SPECTRA}"}
    if layer == LEVELS_SET:
        paths["bands"] = f"{LEVEL_BANDS}/indices"
    paths |= {"seconds": "seconds", "status": "status"}
    columns: Columns = {name: _at(cube, path, rows) for name, path in paths.items()}
    seconds = np.nan_to_num(columns["seconds"].astype(float)) * rows["share"].to_numpy()
    status = np.where(np.isin(columns["status"], _GIVEN_BY_LAYOUT), Status.OK, columns["status"])
    columns |= {name: rows[name].to_numpy() for name in (*_ORIGIN, "first", "span")}
    columns |= {"seconds": seconds, "status": status.astype(np.int64)}
    if layer == TABLE:
        columns["span"] = np.minimum(seconds, columns["span"])
    # Outside a deployment the cube has no values.
    shown = np.isin(status, (*WITH_VALUES, Status.SILENT, Status.DAMAGED))
    columns, rows = {name: cells[shown] for name, cells in columns.items()}, rows[shown]

    key = ["recording", "first", "channel"]
    midpoints = pd.Series(columns["offset"] + columns["span"] / 2, rows.index)
    counted = rows[key].assign(at=midpoints).groupby(key, as_index=False)["at"]
    counted = counted.agg(segments="size", low="min", high="max")
    described = pieces.drop(columns=["segments", "low", "high"]).merge(counted)
    described = PIECES.join(described, pieces[pieces["segments"] == 0]).assign(rescued=True)
    if described.empty:
        return []
    described = described.drop(columns=["part", "origin", "joins", "checksum", "unclaimed"])
    return write_part(work.folder, layer, columns, described.to_dict("records"))


def _at(cube: Cube, path: str, rows: pd.DataFrame) -> np.ndarray:
    """A variable at these minutes, which are in order."""
    variable = cube.variables[path]
    days = [
        cube.read(path, site, [day])[0, minutes.to_numpy()]
        for (site, day), minutes in rows.groupby(["site", "day"])["minute"]
    ]
    return np.concatenate([np.empty((0, *variable.day_shape[1:]), variable.dtype), *days])
