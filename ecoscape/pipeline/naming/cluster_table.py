"""The list of clusters that `names` gives, and the sounds that are no cluster's class."""

import json
from typing import cast

import pandas as pd

from ecoscape.pipeline.naming import names as naming
from ecoscape.pipeline.naming.heard import read_heard, split_answers, tally
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.pipeline.naming.proposals import label_shares
from ecoscape.results.outputs import ClasslessSound, NamesResult
from ecoscape.store.names import TABLE_LABELS
from ecoscape.summaries.highlights.cluster_classes import CONSISTENCIES, sound_proposals
from ecoscape.summaries.highlights.descriptions import cluster_descriptions
from ecoscape.summaries.highlights.findings import found_sounds
from ecoscape.summaries.view import StudyView


def cluster_table(minutes: Minutes, view: StudyView) -> pd.DataFrame:
    """A row for each cluster: its size, what people call it, any proposal, and what was heard."""
    number, k2 = naming.current_model(minutes.folder)
    assert view.clusters is not None
    frame = naming.cluster_names(minutes.folder, number, k2)
    sizes = view.clusters["minutes"].to_numpy()
    frame.insert(0, "minutes", sizes)
    frame.insert(1, "share", sizes / max(sizes.sum(), 1))
    from_sounds = naming.proposal_texts(sound_proposals(view)).reindex(frame.index, fill_value="")
    is_open = (frame["proposal"] == "") & ~naming.is_named(frame)
    frame["proposal"] = frame["proposal"].mask(is_open, from_sounds)
    frame = frame.join(tally(read_heard(minutes))).fillna({"listened": 0, "heard": ""})
    frame["description"] = cluster_descriptions(view)
    return frame.astype({"listened": int, "heard": "str"})


def names_result(
    minutes: Minutes, view: StudyView, steps: dict[str, object], changed: bool
) -> NamesResult:
    """The clusters after `Study.edit_names`, with what each of its `steps` did."""
    frame = cluster_table(minutes, view)
    named = naming.is_named(frame)
    rows = frame.rename(columns={"category": "class", "second_category": "second_class"})
    result = NamesResult(
        study=str(minutes.folder),
        changed=changed,
        named_clusters=int(named.sum()),
        named_share=float(frame["share"][named].sum()),
        clusters=json.loads(rows.reset_index().to_json(orient="records")),
    )
    if "accepted" in steps:
        steps = steps | {"classless_sounds": _classless_sounds(minutes, view, frame["category"])}
    return cast(NamesResult, result | steps)


def _classless_sounds(
    minutes: Minutes, view: StudyView, classes: pd.Series
) -> list[ClasslessSound]:
    """Sounds that people labelled or the model found, which figures by class would never show."""
    heard = read_heard(minutes)["heard"]
    found = {one.sound.name: one.total.share for one in found_sounds(view)}
    sources = {
        "table": TABLE_LABELS.read(minutes.folder).set_index("label")["share"],
        "answers": label_shares(split_answers(heard), len(heard)),
        "model": pd.Series(found, dtype=float),
    }
    taken = classes.map(naming.plain_class)
    sounds: dict[str, ClasslessSound] = {}
    for source, shares in sources.items():
        for name, share in shares.drop([*taken, *CONSISTENCIES], errors="ignore").items():
            sounds.setdefault(name, ClasslessSound(sound=name, share=share, source=source))
    return sorted(sounds.values(), key=lambda sound: -sound["share"])
