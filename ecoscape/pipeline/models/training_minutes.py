"""The cube's minutes that a model is fitted on."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.flags import Status
from ecoscape.pipeline.models.labelling import SiteDays, batches
from ecoscape.pipeline.work import Work
from ecoscape.store.cube import Cube
from ecoscape.store.ledger import DAYS, STATUS_COUNTS
from ecoscape.words import counted

# Beyond this a seeded sample stands for the study. It is 100 minutes for each of 25,000 centroids.
MOST_MINUTES = 2_500_000
# A minute with less than this share of the study's usual length has other indices for that alone.
SHORTEST_SHARE = 0.5
_ORIGIN = ("seconds", "recording", "offset")
_SECONDS_PER_DAY = 0.0003


@dataclass
class Sample:
    names: list[str]
    rows: np.ndarray
    # `site`, `day` (a number), `seconds`, `recording` and `offset` of each row.
    origins: pd.DataFrame
    notes: list[str]


def index_names(cube: Cube, own: Sequence[str], asked: str | Sequence[str] | None) -> list[str]:
    """The asked names as the study spells them, or else `own`."""
    if asked is None:
        return list(own)
    every = list(dict.fromkeys([*cube.index_names, *own]))
    known = {name.casefold(): name for name in every} | {name: name for name in every}
    wanted = [name.strip() for name in (asked.split(",") if isinstance(asked, str) else asked)]
    names = [known.get(name) or known.get(name.casefold()) for name in wanted if name]
    if not names or None in names:
        unknown = next((name for name in wanted if name.casefold() not in known), "")
        raise UsageError(f"The study has no index {unknown!r}. It has {', '.join(every)}.")
    return list(dict.fromkeys(filter(None, names)))


def sample_minutes(work: Work, names: list[str], seed: int) -> Sample:
    days, notes = DAYS.read(work.folder), []
    total = int(days["ok"].sum())
    if not total:
        found = ", ".join(f"{days[n].sum():,} {n}" for n in STATUS_COUNTS if days[n].sum())
        raise EcoscapeError(
            f"{work.folder} has no minute that is fit to cluster ({found or 'it is empty'}). "
            "`ecoscape status` gives the reasons."
        )
    if total > MOST_MINUTES:
        notes.append(f"The fit used a random {MOST_MINUTES / total:.0%} of {total:,} minutes.")
    task = partial(_read_sample, work.cube(), names, min(MOST_MINUTES / total, 1), seed)
    tasks, seconds = list(batches(days[days["ok"] > 0])), len(days) * _SECONDS_PER_DAY
    read = work.runner.map(
        task, tasks, "Reading minutes", seconds=seconds, paths=[work.folder.location]
    )
    parts = sorted(read, key=lambda part: part[0])
    rows = np.concatenate([part[1] for part in parts])
    origins = pd.DataFrame({c: np.concatenate([part[2][c] for part in parts]) for c in parts[0][2]})
    sites = pd.Categorical([part[0][0] for part in parts])
    origins["site"] = sites.repeat([len(part[1]) for part in parts])
    usual = origins["seconds"].median()
    short = (origins["seconds"] < SHORTEST_SHARE * usual).to_numpy()
    if short.any():
        notes.append(
            f"{counted(short.sum(), 'minute')} under half the usual {usual:.3g} s stayed out of "
            "the fit, and still got a cluster."
        )
        rows, origins = rows[~short], origins[~short].reset_index(drop=True)
    return Sample(names, rows, origins, notes)


def _read_sample(
    cube: Cube, names: list[str], share: float, seed: int, task: SiteDays
) -> tuple[SiteDays, np.ndarray, dict[str, np.ndarray]]:
    site, days = task
    chosen = cube.read("status", site, days) == Status.OK
    if share < 1:
        random = np.random.default_rng([seed, zlib.crc32(site.encode()), days[0]])
        chosen &= random.random(chosen.shape) < share
    origins = {name: cube.read(name, site, days)[chosen] for name in _ORIGIN}
    origins["day"] = np.repeat(np.array(days, np.int32), chosen.sum(axis=1))
    return task, cube.read_indices(names, site, days)[chosen], origins
