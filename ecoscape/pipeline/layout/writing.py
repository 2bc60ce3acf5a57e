"""Lay the stored segments out in the cube, writing only the days that have changed.

The order makes a kill harmless. Days are struck from the ledger, then erased, then the axes change,
then days are written and entered again: the cube may lack a minute for a while, but never shows a
wrong one. Nothing is erased until the segments that will replace it have been verified.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.layout import plan as layout_plan
from ecoscape.pipeline.layout.label_changes import LabelsBefore
from ecoscape.pipeline.layout.task import DaysToWrite, Written, write_days
from ecoscape.pipeline.work import Work
from ecoscape.store.cube import Cube, day_number, site_days
from ecoscape.store.cube.chunks import enter_chunks
from ecoscape.store.cube.metadata import describe
from ecoscape.store.ledger import COMBINED, DAYS, HEALTH, OVERLAPS, VERDICTS, Book, rows_in
from ecoscape.store.segments import require_parts
from ecoscape.store.variables import OWN_SOUNDS, ROOT, SPECTRA

_KEY = ["site", "day"]
_DAYS_PER_TASK = 128
# Per-bin indices take 3.6 kB a minute, which bounds how many a task may hold.
_SEGMENTS_WITH_SPECTRA, _SEGMENTS_WITHOUT = 12_000, 60_000
_SECONDS_PER_DAY = 0.01


def lay_out(
    work: Work, recordings: pd.DataFrame, pieces: pd.DataFrame, rules: Rules, before: LabelsBefore
) -> None:
    folder, cube = work.folder, work.cube()
    rows = layout_plan.placements(recordings, pieces, rules, work.settings, HEALTH.read(folder))
    wanted = layout_plan.signatures(rows, rules)
    axes, moved = layout_plan.new_axes(cube, wanted)
    wanted["day"] = _dates(wanted["day"])
    listed = DAYS.read(folder)
    current = rows_in(listed, wanted, [*_KEY, "signature"])
    before.remember(cube, listed[~current])

    kept = listed[current].copy()
    for group in moved:
        if group == OWN_SOUNDS:  # It is made from the cube, and not from the segments.
            kept["scored_from"] = np.uint64(0)
        else:
            kept["unwritten"] += f"{group},"
    if ROOT in moved:
        kept["model"] = 0
    # A sync can bring the book of days without the axes, and those days' chunks then have no place.
    for group in sorted(set(axes) - {*moved, OWN_SOUNDS}):
        old = cube.axes_of(group)
        outside = ~(kept["site"].isin(old.sites) & np.isin(day_number(kept["day"]), old.days))
        kept.loc[outside, "unwritten"] += f"{group},"
        if group == ROOT:
            kept.loc[outside, "model"] = 0
    fresh = wanted[~rows_in(wanted, kept, _KEY)].assign(signature=0)
    stale = listed[~current].assign(signature=0, model=0)
    todo = DAYS.join(kept[kept["unwritten"] != ""], fresh)
    if cube.axes and (len(stale) or (set(moved) - {OWN_SOUNDS} and len(kept))):
        needed = rows[rows_in(rows, todo.assign(day=day_number(todo["day"])), _KEY)]
        parts = needed.filter(regex="^part( |$)").to_numpy().ravel()
        require_parts(folder, pieces[pieces["part"].isin(parts)])
    if len(stale) or len(todo) or moved:
        DAYS.write(folder, DAYS.join(kept, stale, fresh[~rows_in(fresh, stale, _KEY)]))
    cube.erase(cube.variables, site_days(stale))
    cube.erase_groups(moved)
    cube = replace(cube, axes=axes)
    describe(cube, work.settings.profile, rules.sites())

    if len(todo) or len(stale):
        done = _write(work, cube, rules, rows, todo.merge(wanted[[*_KEY, "segments"]]))
        _enter(work, kept, todo, wanted, done)


def _dates(numbers: pd.Series) -> np.ndarray:
    return numbers.to_numpy(np.int64).astype("datetime64[D]").astype("datetime64[us]")


def _write(
    work: Work, cube: Cube, rules: Rules, rows: pd.DataFrame, todo: pd.DataFrame
) -> list[Written]:
    limit = _SEGMENTS_WITH_SPECTRA if SPECTRA in cube.axes else _SEGMENTS_WITHOUT
    sets, lead_in = list(work.settings.sets), work.settings.lead_in
    rows_at, tasks, weights = rows.groupby("site").indices, [], []
    for site, days in todo.sort_values(_KEY).groupby("site"):
        mine, masks = rows.iloc[rows_at[site]], layout_plan.masks_at(rules, site)
        load = np.maximum(days["segments"].clip(upper=3000) / limit, 1 / _DAYS_PER_TASK)
        for _, batch in days.groupby((load.cumsum() - load).astype(int)):
            groups = {
                day: unwritten.split(",")[:-1] if signature else list(cube.axes)
                for day, unwritten, signature in zip(
                    day_number(batch["day"]).tolist(),
                    batch["unwritten"],
                    batch["signature"],
                    strict=True,
                )
            }
            placed = mine[mine["day"].isin(groups)].drop(columns="site")
            tasks.append(DaysToWrite(cube, site, groups, placed, masks, sets, lead_in))
            weights.append(len(batch))
    return list(
        work.runner.map(
            write_days,
            tasks,
            "Writing the cube",
            weights=weights,
            seconds=len(todo) * _SECONDS_PER_DAY,
            paths=[work.folder.location],
        )
    )


def _enter(
    work: Work, kept: pd.DataFrame, todo: pd.DataFrame, wanted: pd.DataFrame, done: list[Written]
) -> None:
    """Record the written days. The days' own book goes last, since it is what says "done"."""

    def gathered(book: Book) -> pd.DataFrame:
        frames = [pd.DataFrame(getattr(one, book.name)).assign(site=one.site) for one in done]
        frames = [frame for frame in frames if len(frame)]
        if not frames:
            return book.frame()
        frame = pd.concat(frames)
        return book.frame(frame.assign(day=_dates(frame["day"])))

    enter_chunks(work.folder, [chunk for one in done for chunk in one.chunks])
    untouched = kept[~rows_in(kept, todo, _KEY)]
    for book in (OVERLAPS, COMBINED, HEALTH):
        old, new = book.read(work.folder), gathered(book)
        if book is HEALTH:  # The verdicts stand until the days are judged again.
            verdicts = old[[*_KEY, "channel", *VERDICTS]]
            new = new.drop(columns=list(VERDICTS)).merge(verdicts, how="left")
            new["judged"] = new["judged"].eq(True)
        joined = book.join(old[rows_in(old, untouched, _KEY)], new)
        book.write(work.folder, joined.sort_values(list(book.columns)[:4]))
    written = gathered(DAYS).drop(columns=["signature", "model", "labelled", "novel"])
    written = written.merge(wanted[[*_KEY, "signature"]])
    written = written.merge(todo[[*_KEY, "model", "labelled", "novel"]])
    DAYS.write(work.folder, DAYS.join(untouched, written).sort_values(_KEY))
