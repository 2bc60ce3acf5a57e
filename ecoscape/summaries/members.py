"""Random minutes of a study or of its clusters, drawn so that reading them stays cheap."""

import numpy as np
import pandas as pd
import xarray as xr

from ecoscape.errors import EcoscapeError
from ecoscape.summaries.selection import BLOCK_DAYS, Selection, read_days, select, spread
from ecoscape.summaries.view import StudyView

MOST_DAYS = 48
_SAMPLE_BLOCKS = 8
_SAMPLE_ROWS = 25_000


def draw_members(
    selection: Selection, numbers: np.ndarray, count: int, most_days: int = MOST_DAYS
) -> pd.DataFrame:
    """Up to `count` minutes of each cluster, the same every time, from at most `most_days` days.

    Clusters take turns to add a site's day, chosen in proportion to their minutes on it. Columns:
    `cluster`, `member` (from 0), `site`, `day`, `minute`, and the day's `place` and `block` on the
    cube's axis.
    """
    rng = np.random.default_rng(0)
    held = {site: selection.minutes(site) for site in selection.recording}
    days = [(site, row) for site, minutes in held.items() for row in range(len(minutes.days))]
    width = numbers.max() + 1
    sizes = np.array([np.bincount(held[s].cluster[r], minlength=width)[numbers] for s, r in days])
    # Sorting on these keys draws without replacement, in proportion to size.
    keys = np.where(sizes > 0, rng.exponential(size=sizes.shape) / np.maximum(sizes, 1), np.inf)
    turns = keys.argsort(axis=0)
    wanted = turns[np.isfinite(np.take_along_axis(keys, turns, axis=0))]
    axis = selection.view.cube["day"].to_numpy()
    chosen = [days[n] for n in sorted(pd.unique(wanted)[:most_days])]
    cluster = np.array([held[site].cluster[row] for site, row in chosen]).reshape(-1, 1440)
    at, minute = np.nonzero(np.isin(cluster, numbers))
    frame = pd.DataFrame(
        {
            "cluster": cluster[at, minute].astype(int),
            "site": np.array([site for site, _ in chosen], object)[at],
            "day": np.array([held[site].days[row] for site, row in chosen], "datetime64[D]")[at],
            "minute": minute,
        }
    )
    frame = frame.sample(frac=1, random_state=0).groupby("cluster").head(count).sort_index()
    place = np.searchsorted(axis, frame["day"].to_numpy())
    member = frame.groupby("cluster").cumcount()
    return frame.assign(member=member, place=place, block=place // BLOCK_DAYS)


def sample_rows(view: StudyView, indices: xr.DataArray) -> pd.DataFrame:
    """Minutes from blocks spread over sites and time, on the indices that most minutes have."""
    everything = select(view)
    sites = spread(everything.recording, _SAMPLE_BLOCKS)
    blocks = [(site, block) for site in sites for block in everything.blocks(site)]
    parts = []
    for site, block in spread(blocks, _SAMPLE_BLOCKS):
        rows = read_days(indices, site, block).reshape(-1, indices.sizes["index"])
        rows = rows[np.isfinite(rows).any(axis=1)]
        parts.append(rows[np.random.default_rng(0).permutation(len(rows))[:_SAMPLE_ROWS]])
    frame = pd.DataFrame(np.concatenate(parts), columns=indices["index"].to_numpy())
    frame = frame.where(np.isfinite(frame))
    frame = frame.loc[:, frame.notna().mean() > 0.5]
    if frame.empty:
        raise EcoscapeError("No minute has index values. `ecoscape status` gives the reasons.")
    return frame
