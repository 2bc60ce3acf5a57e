"""Find the audio that has not been measured, and have it measured."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd

from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.measure.index_sets import MIXED, load_function
from ecoscape.pipeline.measure.outdated import outdated_pieces
from ecoscape.pipeline.measure.pieces import PIECE_KEY, cut_into_pieces, run_on_pieces
from ecoscape.pipeline.measure.sounds_set import SOUNDS_SET, can_score, keep_installed_model
from ecoscape.pipeline.work import Work
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import PIECES, WAITING, rows_in
from ecoscape.store.settings import Settings
from ecoscape.store.variables import LEVELS_SET


@dataclass
class Outcome:
    pieces: pd.DataFrame
    waiting: pd.DataFrame
    # The keys of the recordings that were decoded.
    decoded: set[int]


def measure_missing(
    work: Work, recordings: pd.DataFrame, pieces: pd.DataFrame, rules: Rules, present: pd.DataFrame
) -> Outcome:
    """`present` lists files known to be there; any others that are needed are looked for."""
    folder, settings = work.folder, work.settings
    outdated = outdated_pieces(folder, settings.profile, recordings, pieces, present)
    current = pieces[~rows_in(pieces, outdated, list(outdated))]
    missing = missing_pieces(folder, settings, recordings, current, rules)
    if missing.empty:
        return Outcome(pieces, WAITING.frame(), set())
    from ecoscape.pipeline.measure.audio_task import Measurer

    needed = set().union(*missing["layers"])
    for name, added in settings.sets.items():
        if name not in (MIXED, SOUNDS_SET, LEVELS_SET) and name in needed:
            load_function(added.function, folder)  # Fail here, and not in every task.
    keep_installed_model(folder, settings)
    task = Measurer(folder, settings.profile, settings.sets, settings.lead_in).measure_audio
    done = run_on_pieces(work, task, "Measuring audio", missing, recordings, present=present)
    measured = PIECES.join(*(batch.pieces for batch in done.results))
    unread = [row for batch in done.results for row in batch.unread]
    return Outcome(
        PIECES.join(pieces, measured),
        WAITING.join(done.waiting, WAITING.frame(unread)),
        set(measured["recording"].tolist()),
    )


def missing_pieces(
    folder: Folder, settings: Settings, recordings: pd.DataFrame, pieces: pd.DataFrame, rules: Rules
) -> pd.DataFrame:
    """The rows of `cut_into_pieces` that are not wholly measured, with the `layers` they lack."""
    rows = cut_into_pieces(folder, settings, recordings, rules)
    sets = (name for name in settings.sets if name != SOUNDS_SET or can_score(folder, settings))
    layers = [settings.profile, *sets]
    lacks = np.column_stack(
        [~rows_in(rows, pieces[pieces["layer"] == layer], PIECE_KEY) for layer in layers]
    )
    missing = lacks.any(axis=1)
    lacking = [tuple(compress(layers, flags)) for flags in lacks[missing].tolist()]
    return rows[missing].assign(layers=pd.Series(lacking, rows.index[missing], object))
