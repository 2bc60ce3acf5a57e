"""Imports in many batches and parts give what they give in one. The limits are made small here."""

from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ecoscape import Study
from ecoscape.events.summaries import spans
from ecoscape.events.tables import read_events
from ecoscape.pipeline.events import gathering, imported_parts
from ecoscape.store import checksums
from ecoscape.store import events as stored
from ecoscape.store.folder import Folder
from ecoscape.synthetic.species import write_detections
from ecoscape.tables import reading

READERS = [
    lambda events: events.table(),
    lambda events: events.examined(),
    lambda events: events.summary("sites"),
    lambda events: events.species(),
    lambda events: events.species(species="Dunnock", min_probability=0.15),
    lambda events: pd.DataFrame(events.validate()["species"]),
    lambda events: pd.DataFrame(events.findings("sites")["sources"]),
]


@pytest.fixture
def small_limits(monkeypatch):
    def apply():
        monkeypatch.setattr(reading, "_CELLS_PER_BATCH", 700)
        monkeypatch.setattr(gathering, "_MOST_WAITING_ROWS", 150)
        monkeypatch.setattr(imported_parts, "_ROWS_IN_A_PART", 50)
        monkeypatch.setattr(spans, "_EVENTS_IN_A_BLOCK", 40)

    return apply


@pytest.fixture
def rows(tmp_path):
    """Shuffled, with repeats, a score just under the threshold and labels of every other kind."""
    rows = pd.read_csv(write_detections(tmp_path / "made.csv", days=4))
    odd = rows.iloc[[0, 40, 80, 120, 160]].assign(
        **{
            "Common name": ["Robin", "Dunnock", "Nuthatch", "Nuthatch", "Raven"],
            "Scientific name": "",
            "Confidence": [0.49996, 0.2, 3, 0.1, np.nan],
        }
    )
    return pd.concat([rows, odd, rows[:30]]).sample(frac=1, random_state=0)


def imported(study, table, rows):
    rows.to_csv(table, index=False)
    study = Study(study, progress=False)
    return study, study.events.import_(table)


def parts_of(study):
    names = stored.files(study.folder, stored.read_sources(study.folder))[0]
    return {name: study.folder.read(name) for name in names if stored.PART_NAME.search(name)}


def test_every_result_is_the_same(tmp_path, rows, small_limits):
    one, said = imported(tmp_path / "one", tmp_path / "table.csv", rows)
    expected = [read(one.events) for read in READERS]
    small_limits()
    many, again = imported(tmp_path / "many", tmp_path / "table.csv", rows)
    assert (len(parts_of(one)), len(parts_of(many)) > 4) == (1, True)
    assert (again["sources"], again["notes"][1:]) == (said["sources"], said["notes"][1:])
    for read, table in zip(READERS, expected, strict=True):
        pd.testing.assert_frame_equal(read(many.events), table)
    assert many.check()["ok"]


def test_an_import_touches_only_the_parts_of_its_recordings(
    tmp_path, rows, small_limits, monkeypatch
):
    small_limits()
    table, fetched, read = tmp_path / "table.csv", set(), Folder.read
    study, _ = imported(tmp_path / "study", table, rows)
    before, events = parts_of(study), study.events.table()
    first = rows.iloc[:1].assign(Confidence=0.77)
    with monkeypatch.context() as patch:
        patch.setattr(Folder, "read", lambda self, name: fetched.add(name) or read(self, name))
        imported(study.folder.location, table, first)
    changed = {name for name, data in parts_of(study).items() if data != before[name]}
    assert len(changed) == 1 and fetched.intersection(before) == changed
    now, file = study.events.table(), first["File"].item()
    assert now["probability"][now["file"] == file].tolist() == [0.77]
    assert (now["file"] != file).sum() == (events["file"] != file).sum()

    for day in range(11, 15):
        night = first.assign(File=f"D:/field/wood/202405{day}_050000.WAV")
        imported(study.folder.location, tmp_path / f"{day}.csv", night)
    assert len(parts_of(study)) <= len(before) + 1
    assert len(study.events.table()) == len(now) + 4


def test_a_fault_in_a_late_batch_leaves_out_the_whole_table(tmp_path, rows, small_limits):
    small_limits()
    Path(tmp_path, "tables").mkdir()
    faulty = pd.concat([rows, rows[:1].assign(Confidence="0.5x")])
    faulty.to_csv(tmp_path / "tables/a.csv", index=False)
    rows[:1].to_csv(tmp_path / "tables/b.csv", index=False)
    result = Study(tmp_path / "study", progress=False).events.import_(tmp_path / "tables")
    assert f"a.csv, line {len(faulty) + 1}:" in result["skipped"][0]["reason"]
    assert result["sources"] == {"birdnet": {"events": 1, "recordings": 1, "unlabelled": 0}}


def test_batches_agree_on_the_labels_and_the_recordings(tmp_path, small_limits):
    small_limits()
    (tmp_path / "x.wav").touch()
    early = pd.DataFrame({"file": "D:/wood/x.wav", "start": range(300), "label": "Wren"})
    late = early.assign(file="D:/heath/x.wav", label=["wren"] + [""] * 299, species="other")
    pd.concat([early, late]).to_csv(tmp_path / "table.csv", index=False)
    events = read_events(tmp_path / "table.csv").events
    assert events["label"].value_counts().to_dict() == {"Wren": 301, "": 299}
    assert events["file"].unique().tolist() == ["D:/wood/x.wav", "D:/heath/x.wav"]


@pytest.mark.parametrize("parts_written", [0, 1])
def test_a_first_import_that_is_stopped_leaves_nothing_behind(
    tmp_path, rows, small_limits, monkeypatch, parts_written
):
    small_limits()
    rows, write, calls = rows[:60], stored.write_imported_part, count()

    def write_or_stop(*part):
        if next(calls) == parts_written:
            raise KeyboardInterrupt
        write(*part)

    monkeypatch.setattr(stored, "write_imported_part", write_or_stop)
    with pytest.raises(KeyboardInterrupt):
        imported(tmp_path / "study", tmp_path / "table.csv", rows)
    so_far = Study(tmp_path / "study", progress=False).events.table()
    assert so_far.empty == (parts_written == 0)
    study, said = imported(tmp_path / "study", tmp_path / "table.csv", rows)
    assert len(study.events.table()) == said["sources"]["birdnet"]["events"] > len(so_far)
    assert stored.source_numbers(study.folder) == [1]


def test_a_copy_of_a_table_in_another_folder_counts_once(tmp_path):
    boxes = pd.DataFrame({"start": 1, "end": 2, "label": "Wren", "low_hz": [2000, 6000]})
    for folder in ("tables", "tables/backup"):
        Path(tmp_path, folder).mkdir()
        boxes.assign(file="D:/wood/20240510_050000.wav").to_csv(tmp_path / folder / "boxes.csv")
    study = Study(tmp_path / "study", progress=False)
    study.events.import_(tmp_path / "tables")
    assert len(study.events.table()) == 2


def test_a_repair_enters_a_part_that_was_rewritten_at_the_same_size(tmp_path, rows):
    """As after a kill between a part and its checksum."""
    study, _ = imported(tmp_path / "study", tmp_path / "table.csv", rows[:3])
    study.refresh()
    ((name, data),) = parts_of(study).items()
    earlier = checksums.entry_of(data)._replace(crc32=0, revision=0)
    checksums.enter(study.folder, {name: earlier})
    assert not study.check()["ok"]
    assert study.check(repair=True)["ok"]
