"""Many small runs must leave no more behind than a few large ones."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import xarray as xr
from archives import cube_of, record, record_many, sound

from ecoscape import Study
from ecoscape.execution.runner import Runner
from ecoscape.pipeline import reconcile
from ecoscape.pipeline.layout import writing
from ecoscape.pipeline.work import working
from ecoscape.store import checksums, runs, segments
from ecoscape.store.damage import Damaged
from ecoscape.store.folder import Folder
from ecoscape.store.upkeep import joining

NIGHTS = 4


def files(study, home):
    root = Path(study.folder.path(home))
    return {path: path.stat().st_mtime_ns for path in root.rglob("*") if path.is_file()}


def night(audio, number):
    record_many(audio / "A", f"2024-03-{10 + number}", 2)
    stereo = np.column_stack([sound(2, number), sound(2, number + 50)])
    record(audio / f"B/202403{10 + number}_050000.wav", samples=stereo if number else stereo[:, 0])


@pytest.fixture(scope="module")
def unjoined(client, tmp_path_factory):
    """A study of several nights, whose next night's audio has arrived."""
    home = tmp_path_factory.mktemp("nights")
    study = Study(home / "study", progress=False)
    for number in range(NIGHTS):
        night(home / "audio", number)
        study.index(home / "audio")
    night(home / "audio", NIGHTS)
    Study(home / "at once", progress=False).index(home / "audio")
    return home


@pytest.fixture
def nightly(unjoined, tmp_path, monkeypatch):
    monkeypatch.setattr(joining, "FEWEST_SAVED", 2)
    return Study(shutil.copytree(unjoined / "study", tmp_path / "study"), progress=False)


def assert_holds_everything(study, unjoined):
    assert study.check()["ok"]
    shutil.rmtree(study.folder.path("cube.zarr"))
    assert study.refresh()["decoded_files"] == 0
    for group in (None, "spectra", "sounds"):
        at_once = cube_of(Study(unjoined / "at once"), group)
        xr.testing.assert_equal(cube_of(study, group), at_once)


def test_small_files_are_joined_and_no_earlier_day_is_written_again(nightly, unjoined):
    small, chunks = files(nightly, "segments"), files(nightly, "cube.zarr/indices")
    nightly.index(unjoined / "audio")
    assert not small.keys() & files(nightly, "segments").keys()
    assert nightly.index(unjoined / "audio")["decoded_files"] == 0
    rewritten = chunks.items() - files(nightly, "cube.zarr/indices").items()
    assert {path.name for path, _ in rewritten} <= {"zarr.json"}
    # Two layers at two sites, the mono night's indices apart, and the last night's own two.
    assert len(files(nightly, "segments")) == 4 + 2 + 2
    os.remove(nightly.folder.path("ledger/pieces.parquet"))
    os.remove(nightly.folder.path("spare/ledger/pieces.parquet"))
    nightly.refresh()
    assert_holds_everything(nightly, unjoined)


@pytest.mark.parametrize("step", ["listing", "removing"])
def test_a_run_that_is_stopped_while_joining_loses_nothing(nightly, unjoined, monkeypatch, step):
    def stop(folder, *arguments):
        if step == "listing" or any("segments/" in name for name in arguments[0]):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(*((joining, "keep_only") if step == "listing" else (Folder, "remove")), stop)
        nightly.index(unjoined / "audio")
    stored_twice = len(files(nightly, "segments"))
    assert nightly.index(unjoined / "audio")["decoded_files"] == 0
    assert len(files(nightly, "segments")) < stored_twice
    assert_holds_everything(nightly, unjoined)


def test_a_night_that_gave_no_segment_is_joined_like_any_other(nightly, unjoined, tmp_path):
    spoilt = np.full(22_050, np.nan, np.float32)
    record(tmp_path / "bad/A/20240301_050000.wav", samples=spoilt, subtype="FLOAT")
    damaged = nightly.index(tmp_path / "bad")["damaged"]
    assert len(damaged) == 1 and nightly.index(unjoined / "audio")["damaged"] == damaged
    assert nightly.check()["ok"]


def test_a_copy_left_by_joining_does_not_hide_that_a_file_was_written_again(nightly):
    folder = nightly.folder
    pieces = segments.read_pieces(folder)
    joining.write_joined(folder, pieces[pieces["layer"] == "field"])
    segments.keep_until_measured_again(folder, pieces["recording"])
    assert segments.read_pieces(folder)["rescued"].all()


def test_a_row_that_is_saved_during_a_run_is_applied_afterwards(nightly, monkeypatch):
    def save_a_row(work):
        Path(work.folder.path("exclusions.csv")).write_text("site,start,end\nA,,\n")

    with monkeypatch.context() as patch:
        patch.setattr(reconcile, "forget_outdated_model", save_a_row)
        nightly.refresh()
    assert not nightly.status()["finished"]
    assert nightly.refresh()["minutes"]["excluded"] == 2 * NIGHTS


def test_what_people_wrote_above_a_table_outlasts_new_rows_and_names(nightly):
    path = Path(nightly.folder.path("exclusions.csv"))
    path.write_text("sep=;\nVisits of March\nsite;start;end\nA;;2024-03-10\n")
    nightly.exclude("B", "rain", end="2024-03-10")
    nightly.rename("A", "C")
    title, _, *rows = path.read_text().splitlines()
    assert title == "Visits of March" and [row[0] for row in rows] == ["C", "B"]


def test_every_run_keeps_its_record_in_a_bounded_number_of_files(tmp_path):
    folder = Folder(tmp_path)
    for number in range(40):
        runs.record_run(folder, "update", {"new_files": number, "errors": ["two\n  lines"]})
    assert len(folder.names_in("runs")) == 16
    earlier = folder.read(runs.EARLIER).splitlines()
    records = [*earlier, *map(folder.read, sorted(runs.record_files(folder)))]
    assert [json.loads(record)["new_files"] for record in records] == list(range(40))
    assert all(map(runs.is_whole_record, records))


def test_the_report_is_drawn_again_only_if_it_would_change(audio, study):
    record_many(audio / "A", "2024-03-10", 24)
    for path in audio.rglob("*.wav"):
        os.utime(path, (1e9, 1e9))
    first = study.run(audio)
    report = Path(first["report"])

    def is_drawn():
        before = report.exists() and report.stat().st_mtime_ns
        assert study.update()["heard"].keys() == first["heard"].keys()
        return report.stat().st_mtime_ns != before

    assert not is_drawn() and study.update()["heard"] == first["heard"]
    Path(study.folder.path("names.csv")).write_text("cluster,name\n1,nightjars\n")
    assert is_drawn() and "nightjars" in report.read_text("utf-8")
    assert not is_drawn()
    report.write_text("<html></html>")
    assert is_drawn()


def contents(root):
    return {p.relative_to(root).as_posix(): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def bring(root, source, names):
    """As a sync does: copy each file, or delete it if the source no longer has it."""
    for name in names:
        if name in source:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(source[name])
        else:
            (root / name).unlink(missing_ok=True)


@pytest.fixture(scope="module")
def joined_elsewhere(unjoined, tmp_path_factory):
    """The files of the study before and after another machine's run, which joined some."""
    home = tmp_path_factory.mktemp("elsewhere")
    study = Study(shutil.copytree(unjoined / "study", home / "study"), progress=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(joining, "FEWEST_SAVED", 2)
        study.index(unjoined / "audio")
    return contents(unjoined / "study"), contents(home / "study")


@pytest.mark.parametrize(
    "arrivals",
    [
        "new",
        "some_new",
        "ledger",
        "ledger new",
        "ledger cut",
        "new some_deletions",
        "deletions",
        "books | new",
        "books cut",
    ],
)
def test_a_run_in_the_middle_of_a_sync_removes_no_last_copy(
    nightly, unjoined, joined_elsewhere, arrivals
):
    """A run follows each group of arrivals. What it deletes is deleted on the other machine too."""
    before, after = joined_elsewhere
    root, deleted = Path(nightly.folder.location), set()
    new = sorted(name for name in after.keys() - before.keys() if name.startswith("segments/"))
    gone = sorted(name for name in before.keys() - after.keys() if name.startswith("segments/"))
    files_of = {
        "new": new,
        "some_new": new[::2],
        "cut": new,
        "deletions": gone,
        "some_deletions": gone[::2],
        "ledger": ["ledger/pieces.parquet"],
        "books": [name for name in after if not name.startswith("segments/")],
    }
    for group in arrivals.split("|"):
        for what in group.split():
            source = {name: after[name][:100] for name in new} if what == "cut" else after
            bring(root, source, files_of[what])
        there = contents(root).keys()
        with suppress(Damaged), working(nightly.folder, Runner()) as work:
            reconcile.reconcile_cube(work, decode=False)
        deleted |= there - contents(root).keys()
    assert not deleted.intersection(new)
    # The sync ends. This machine's ledger of pieces wins, as the later one.
    kept = {"ledger/pieces.parquet"} if arrivals == "books | new" else set()
    bring(root, after, (after.keys() | contents(root).keys()) - kept)
    nightly.refresh()
    assert len(files(nightly, "segments")) == len(new)
    assert nightly.status()["minutes"] == Study(unjoined / "at once").status()["minutes"]


def test_another_machines_measurement_of_the_same_audio_is_kept(nightly):
    """Each machine lists its own. If each removed the other's, both would be gone."""
    folder, minutes = nightly.folder, nightly.status()["minutes"]
    pieces = segments.read_pieces(folder).query("layer == 'field'")
    ours = pieces[pieces["part"] == pieces["part"].iloc[0]]
    columns = segments.read_part(folder, ours["part"].iloc[0])
    rows = ours.drop(columns=["part", "checksum", "unclaimed"]).to_dict("records")
    theirs = segments.write_part(folder, "field", columns, rows)[0]["part"]
    assert nightly.refresh()["minutes"] == minutes
    assert {theirs, *ours["part"]} <= set(segments.stored_parts(folder))
    segments.forget_recordings(folder, ours["recording"][:1])
    assert ours["recording"].iloc[0] not in set(segments.read_pieces(folder)["recording"])


@pytest.mark.parametrize("killed", [False, True])
def test_days_that_a_sync_brings_without_their_axes_are_written_again(
    nightly, unjoined, joined_elsewhere, killed
):
    before, after = joined_elsewhere
    bring(Path(nightly.folder.location), after, before.keys() | after.keys())
    # As if a run on this machine had written its own axes last.
    axes = checksums.parse_json(nightly.folder, "axes", before["ledger/axes.json"])
    checksums.write_json(nightly.folder, "ledger/axes.json", axes)
    if killed:  # With the axes grown, but no day written. The next run verifies no chunks.
        stop = mock.patch.object(writing, "_write", side_effect=KeyboardInterrupt)
        with stop, pytest.raises(KeyboardInterrupt):
            nightly.refresh()
        with working(nightly.folder, Runner()) as work:
            reconcile.reconcile_cube(work, decode=False)
    else:
        nightly.refresh()
    assert nightly.check()["ok"]
    xr.testing.assert_equal(cube_of(nightly), cube_of(Study(unjoined / "at once")))
