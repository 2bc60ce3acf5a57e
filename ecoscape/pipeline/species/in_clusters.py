"""The commonest species of each cluster, for its card."""

from collections.abc import Callable, Iterable

import pandas as pd

from ecoscape.events.species.counting import Validation
from ecoscape.events.summaries.activity import rows_by_site
from ecoscape.events.summaries.spans import whole_days
from ecoscape.pipeline.events.judging import Detections
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.species.surveys import species_of
from ecoscape.store.ledger import rows_in
from ecoscape.words import counted

_NAMED = 4
_KEY = ["time", "label"]


def species_by_cluster(minutes: Minutes, detections: Detections) -> pd.DataFrame:
    """`cluster`, `label`, its `minutes` and their `weight` under a budget, the commonest first."""
    labels, events = species_of(detections), detections.events
    files = detections.recordings.rows.drop_duplicates("recording").set_index("recording")[
        "seconds"
    ]
    events = events[["site", "start", "offset", "recording", "label", "chance", "counted"]]
    species = labels.index[labels["is_chosen"]]
    counts = [_counts(minutes, "", _minutes_heard(events[:0], files))]
    for site, rows in rows_by_site(events).items():
        earlier = _minutes_heard(events[:0], files)
        for block in whole_days(events.iloc[rows]) if site in minutes.site_days else ():
            heard = _minutes_heard(block[block["counted"] & block["label"].isin(species)], files)
            # A file's minute may run on past midnight, into the next block.
            shared = earlier[earlier["time"] >= heard["time"].min()]
            counts.append(_counts(minutes, site, heard[~rows_in(heard, shared, _KEY)]))
            earlier = heard
    heard = pd.concat(counts)
    rows = heard.groupby(["cluster", "label"], as_index=False).sum()
    rows = rows.join(labels["validation"], "label")
    return rows.sort_values(["cluster", "weight", "label"], ascending=[True, False, True])


def _minutes_heard(events: pd.DataFrame, file_seconds: pd.Series) -> pd.DataFrame:
    # A file is cut into minutes from its own start, and each goes to the minute of its midpoint.
    into_segment = events["offset"] % 60
    rest = events["recording"].map(file_seconds) - events["offset"] + into_segment
    to_middle = pd.to_timedelta(rest.clip(upper=60).fillna(60) / 2 - into_segment, unit="s")
    times = (events["start"] + to_middle).dt.floor("min")
    return events[["label", "chance"]].assign(time=times).drop_duplicates(_KEY)


def _counts(minutes: Minutes, site: str, heard: pd.DataFrame) -> pd.DataFrame:
    places, times = pd.factorize(heard["time"])
    clusters = minutes.values("cluster", pd.Series(site, range(len(times))), pd.Series(times))
    heard = heard.assign(cluster=clusters[places], weight=1 / heard["chance"])
    counts = heard[heard["cluster"] > 0].groupby(["cluster", "label"], as_index=False)["weight"]
    return counts.agg(minutes="size", weight="sum").astype({"label": "str"})


def cluster_sentences(
    minutes: Minutes, sources: Iterable[Detections], shown: Callable[[str], str] = str
) -> dict[int, str]:
    """From the first source that has species in the cluster. `shown` may hide part of a name."""
    sentences: dict[int, str] = {}
    for detections in sources if minutes.settings.model else ():
        rows = species_by_cluster(minutes, detections)
        for cluster, own in rows.groupby("cluster"):
            first = own.head(_NAMED)
            doubtful = first["validation"] == Validation.UNVALIDATED
            amounts = [counted(first["minutes"].iloc[0], "minute")]
            amounts += [f"{count:,}" for count in first["minutes"].iloc[1:]]
            marks = [", unvalidated" if one and not doubtful.all() else "" for one in doubtful]
            named = map("{} ({}{})".format, map(shown, first["label"]), amounts, marks)
            more = f" and {len(own) - _NAMED:,} more" if len(own) > _NAMED else ""
            origin = shown(detections.source.name) + (", unvalidated" if doubtful.all() else "")
            sentences.setdefault(int(cluster), f"Species ({origin}): {', '.join(named)}{more}.")
    return sentences
