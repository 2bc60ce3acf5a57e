"""Propose names: from minutes that people have labelled, and from an earlier model's names."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pandas as pd

from ecoscape.arguments import Location
from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.models.labelling import SiteDays, batches, load_model
from ecoscape.pipeline.naming import names as naming
from ecoscape.pipeline.naming.classes import Spellings
from ecoscape.pipeline.naming.heard import read_labelled, split_answers
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.work import Work
from ecoscape.results.outputs import ProposalResult
from ecoscape.store import models, names
from ecoscape.store.cube import Cube
from ecoscape.store.ledger import DAYS
from ecoscape.summaries.highlights.cluster_classes import typical_labels

FEWEST_MINUTES = 3
# The overlap is a share, which this many minutes give to well within a point or two.
_OVERLAP_MINUTES = 200_000
_SECOND_SHARE = 0.25


def propose_from_previous(work: Work, old_number: int | None, new_number: int) -> int:
    """Propose to each new cluster what its minutes were called before, and count the proposals.

    Call it once the cube has the new labels. A fault in names.csv does not undo a fit.
    """
    folder = work.folder
    if old_number in (None, new_number) or not names.has_names(folder):
        return 0
    assert old_number is not None
    old_k2, new_k2 = (models.read_record(folder, n)["k2"] for n in (old_number, new_number))
    try:
        if models.model_numbers(folder) == [old_number, new_number]:
            naming.pin_to_model(folder, old_number)
        old = naming.cluster_names(folder, old_number, old_k2)
    except EcoscapeError as error:
        work.runner.progress.say(f"No names were proposed. {error}")
        return 0
    if not naming.is_named(old).any():
        return 0
    days = DAYS.read(folder)
    step = max(int(days["labelled"].sum()) // _OVERLAP_MINUTES, 1)
    count = partial(_overlap, work.cube(), old_number, (new_k2, old_k2), step)
    tasks = list(batches(days[days["labelled"] > 0]))
    overlap = np.zeros((new_k2, old_k2), np.int64)
    # Only a sample of the minutes is compared, which is never worth starting workers for.
    for part in work.runner.map(
        count, tasks, "Comparing with the old clusters", seconds=0, paths=[folder.location]
    ):
        overlap += part
    proposed = by_overlap(overlap, old, f"model {old_number}")
    names.add_proposals(folder, new_number, proposed)
    return len(proposed)


def _overlap(
    cube: Cube, old_number: int, shape: tuple[int, int], step: int, task: SiteDays
) -> np.ndarray:
    """Minutes by new and old cluster, of one in `step` at random."""
    site, days = task
    model, new = load_model(cube.folder, old_number), cube.read("cluster", site, days)
    taken = (new > 0) & (np.random.default_rng(len(days)).random(new.shape) * step < 1)
    counts = np.zeros((shape[0] + 1, shape[1] + 1), np.int64)
    if taken.any():
        old, _ = model.label(cube.read_indices(model.names, site, days)[taken])
        np.add.at(counts, (new[taken], old), 1)
    return counts[1:, 1:]


def by_overlap(overlap: np.ndarray, old: pd.DataFrame, whose: str) -> pd.DataFrame:
    """Proposals from minutes by (new, old) cluster, and the old clusters' names.

    A name or class is proposed if over half of the new cluster's minutes had it. Where they had
    classes but none had half, "inconsistent" is.
    """
    rows = []
    for cluster, minutes in enumerate(overlap, 1):
        shares = pd.Series(minutes / max(minutes.sum(), 1), old.index)
        name, category, second = (
            shares.groupby(old[field]).sum().drop("", errors="ignore").nlargest(2)
            for field in ("name", "category", "second_category")
        )
        row = {"name": _over_half(name), "category": _over_half(category)}
        if row["category"]:
            runner_up = category.index[1:][category.iloc[1:] >= _SECOND_SHARE]
            other = _over_half(second.drop(row["category"], errors="ignore"))
            row["second_category"] = next(iter(runner_up), other)
            evidence = f"{category.iloc[0]:.0%} of its minutes were {row['category']}"
        elif row["name"]:
            evidence = f"{name.iloc[0]:.0%} of its minutes had that name"
        elif (
            shares[old["category"] != ""].sum() > 0.5 and shares[old["category"] == ""].sum() < 0.2
        ):
            row["category"] = naming.INCONSISTENT
            evidence = " and ".join(f"{share:.0%} {c}" for c, share in category.items())
        else:
            continue
        rows.append(row | {"cluster": cluster, "evidence": f"{evidence} in {whose}"})
    return names.PROPOSALS.frame(rows)


def _over_half(shares: pd.Series) -> str:
    return str(shares.index[0]) if len(shares) and shares.iloc[0] > 0.5 else ""


def by_labels(clusters: pd.Series, answers: pd.Series, whose: str) -> pd.DataFrame:
    """Proposals from each minute's cluster and its labels, both indexed by minute.

    The classes are the cluster's `typical_labels`. With none, it is "inconsistent".
    """
    labels = pd.DataFrame({"minute": answers.index, "label": answers.array}).drop_duplicates()
    overall = label_shares(answers, len(clusters))
    sizes, rows = clusters.value_counts(), []
    for cluster, mine in labels.groupby(labels["minute"].map(clusters))["label"]:
        if (size := sizes[cluster]) < FEWEST_MINUTES:
            continue
        counts = mine.value_counts().sort_index()
        best = typical_labels(counts / size, overall)
        shown = best or counts.nlargest(2).index
        found = " and ".join(f"{label} in {counts[label]}" for label in shown)
        category, second = [*(best or [naming.INCONSISTENT]), ""][:2]
        evidence = f"{found} of {size} {whose}"
        rows.append(
            {"cluster": cluster, "category": category, "second_category": second}
            | {"evidence": evidence}
        )
    return names.PROPOSALS.frame(rows)


def label_shares(labels: pd.Series, minutes: int) -> pd.Series:
    """The share of the `minutes` that have each label. `labels` is indexed by minute."""
    once = pd.DataFrame({"minute": labels.index, "label": labels.array}).drop_duplicates()
    return once["label"].value_counts() / max(minutes, 1)


def from_heard(heard: pd.DataFrame) -> pd.DataFrame:
    """Proposals from rows of `read_heard`."""
    heard = heard[heard["cluster"] > 0]
    return by_labels(heard["cluster"], split_answers(heard["heard"]), "minutes listened to")


def propose_from_table(
    minutes: Minutes,
    path: Location,
    column: str | None = None,
    classes: Mapping[str, str] | None = None,
) -> ProposalResult:
    """Store the proposals of a table of labelled minutes or annotations, and account for it."""
    number, _ = naming.current_model(minutes.folder)
    rows, labels = read_labelled(minutes, path, column, classes)
    found = rows[rows["cluster"] > 0]
    if found.empty:
        raise EcoscapeError(
            f"None of the {len(rows):,} rows of {path} is a clustered minute of the study. Check "
            "that its sites and times are as `ecoscape export` writes them."
        )
    minute = found.groupby(["site", "time"]).ngroup()
    labels = labels[labels.index.isin(found.index)]
    clusters = found["cluster"].groupby(minute).first()
    labels = labels.set_axis(minute[labels.index])
    proposed = by_labels(clusters, labels, "labelled minutes")
    spelt = Spellings((classes or {}).values())
    for field in ("category", "second_category"):
        proposed[field] = proposed[field].map(spelt)
    names.keep_table_labels(minutes.folder, label_shares(labels, len(clusters)))
    names.add_proposals(minutes.folder, number, proposed)
    return {
        "rows": len(rows),
        "unmatched_rows": len(rows) - len(found),
        "minutes": len(clusters),
        "proposed": len(proposed),
    }
