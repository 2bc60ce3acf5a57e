"""Put damaged files back from their spare copies, and move aside those that have none."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ecoscape.store import checksums, inputs, models, own_sounds, runs
from ecoscape.store.checksums import LAYOUT_LEDGERS, RECORDINGS, SETTINGS, SOURCES, spare_of
from ecoscape.store.cube import CUBE, Cube, site_days
from ecoscape.store.cube.metadata import forget_metadata
from ecoscape.store.damage import Damaged, Fault, Outcome
from ecoscape.store.events import CONTENTS
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS, PIECES, TIME, WAITING
from ecoscape.store.lock import input_lock
from ecoscape.store.segments import HOME, read_pieces
from ecoscape.store.settings import OUTDATED, read_settings, write_settings
from ecoscape.store.upkeep.older_copies import as_the_ledgers_show, keep_unclaimed, layers_of
from ecoscape.store.upkeep.opening import mark_stale, set_aside
from ecoscape.store.upkeep.verifying import verify_cube

# Mending these takes the pipeline.
_BY_A_RUN = (f"{CUBE}/", f"{HOME}/", *LAYOUT_LEDGERS, *checksums.LISTS)


def mend_files(folder: Folder, faults: Mapping[str, Fault]) -> dict[str, Outcome]:
    """Mend all that needs no run. The caller holds the study's lock."""
    names = [name for name in faults if not name.startswith(_BY_A_RUN)]
    outcomes = {name: Outcome.RESTORED for name in names if _restore(folder, name)}
    if faults.get(SETTINGS) == Fault.OLDER and SETTINGS not in outcomes:
        outcomes |= _bring_settings_up_to_date(folder)
    left = [name for name in names if name not in outcomes]
    if SETTINGS in left or RECORDINGS in left:
        return outcomes  # Without these, nothing can say what the study needs.
    # An empty list of sources would hide all events, and refuse the right list when it came back.
    return outcomes | {name: _give_up(folder, name) for name in left if name != SOURCES}


def strike_damaged_days(cube: Cube, most_bytes: float = float("inf")) -> bool:
    """Have the next layout write whatever is wrong in the cube, and say if anything is."""
    found, folder = verify_cube(cube, most_bytes), cube.folder
    if not any(found.files.values()):
        return False
    forget_metadata(folder)
    days = DAYS.read(folder)
    mark_stale(folder, days, pd.Series([key in found.days for key in site_days(days)], dtype=bool))
    folder.remove(name for name, fault in found.files.items() if fault == Fault.UNEXPECTED)
    return True


def _restore(folder: Folder, name: str) -> bool:
    if name.startswith(spare_of("")):  # Only told of where the file itself is good.
        folder.write(name, folder.read(name.removeprefix(spare_of(""))) or b"")
        return True
    entry = checksums.read_list(folder, checksums.list_of(name)).get(name)
    spare = checksums.good_spare(folder, name, entry)
    if not spare or not (name in inputs.TABLES or checksums.is_whole(folder, name, spare)):
        return False
    with input_lock(folder):
        set_aside(folder, name)
        folder.write(name, spare)
    return True


def _bring_settings_up_to_date(folder: Folder) -> dict[str, Outcome]:
    """Format 1 has no spare copy, but its ledgers show most of what an older copy lacks."""
    if SETTINGS in checksums.read_list(folder):
        return {}
    settings = as_the_ledgers_show(folder, read_settings(folder))
    of_lost_sets = ~read_pieces(folder)["layer"].isin(layers_of(settings))
    set_aside(folder, SETTINGS)
    keep_unclaimed(folder, of_lost_sets)
    write_settings(folder, replace(settings, applied=None))
    return {SETTINGS: Outcome.WITHOUT_SETS if of_lost_sets.any() else Outcome.MADE_AGAIN}


def _give_up(folder: Folder, name: str) -> Outcome:
    if (number := models.number_of(name)) is not None:
        settings = read_settings(folder)
        settings.earlier_models = [other for other in settings.earlier_models if other != number]
        if settings.model == number:
            with suppress(Damaged):
                _set_labels_aside(Cube.open(folder, settings), number)
            settings.model, settings.applied = None, settings.applied and OUTDATED
        write_settings(folder, settings)
        models.give_up(folder, number)
        return Outcome.LOST
    set_aside(folder, name)
    own = read_settings(folder).own_sounds if own_sounds.FILE_NAME.fullmatch(name) else None
    if own and name in own_sounds.files_of(own.key):
        own_sounds.forget_model(folder, read_settings(folder))
    if name in (inputs.REPORT, *runs.record_files(folder)):
        folder.remove([name])
        return Outcome.REMOVED
    checksums.remove_verified(folder, [name])
    if name in (PIECES.file, WAITING.file) or name.endswith(f"/{CONTENTS.name}.parquet"):
        return Outcome.MADE_AGAIN
    return Outcome.LOST


def _set_labels_aside(cube: Cube, number: int) -> None:
    """Without its model, the labels are all that shows what people's names were given to."""
    days, frames = DAYS.read(cube.folder), []
    for site, day in site_days(days[days["model"] == number]):
        labels = cube.read("cluster", site, [day])[0]
        minutes = np.flatnonzero(labels)
        times = (np.datetime64(day, "D") + minutes.astype("timedelta64[m]")).astype(TIME)
        frames.append(pd.DataFrame({"site": site, "time": times, "cluster": labels[minutes]}))
    if frames:
        table = pd.concat(frames).to_parquet(index=False)
        cube.folder.write(f"set-aside/labels-of-model-{number}.parquet", table)
