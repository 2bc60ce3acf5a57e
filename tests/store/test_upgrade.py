"""A study of format 1: upgraded, killed while it is, read-only, busy and damaged."""

import json
import shutil
from itertools import count
from pathlib import Path

import pandas as pd
import pytest
from store.tiny_study import files_of

from ecoscape import EcoscapeError, Study
from ecoscape.execution.runner import Runner
from ecoscape.pipeline.work import working
from ecoscape.store import lock
from ecoscape.store.folder import Folder, Unwritable
from ecoscape.store.report.privacy import shows_coordinates
from ecoscape.store.upkeep.opening import forget_layout

STORED = Path(__file__).parents[1] / "stored/format-1.zip"


@pytest.fixture
def home(tmp_path):
    shutil.unpack_archive(STORED, tmp_path)
    return tmp_path / "study"


def assert_whole(study, home):
    study.export(home.parent / "now.parquet")
    then, now = (pd.read_parquet(home.parent / f"{when}.parquet") for when in ("minutes", "now"))
    kept = then.columns.drop("file")
    pd.testing.assert_frame_equal(now[kept], then[kept], atol=1e-5)


def test_it_gains_a_checksum_for_every_file(home, study):
    before = study.check()
    assert before["ok"] and not before["has_checksums"]
    assert study.status()["format"] == 2
    after = study.check()
    assert after["problems"] == after["ignored_files"] == [] and after["has_checksums"]
    for pattern in ("segments/*", "events/2/*.parquet", "models/1.json", "cube.zarr/status/c.*"):
        path = next(home.glob(pattern))
        whole = path.read_bytes()
        path.write_bytes(whole[:40] + bytes([whole[40] ^ 1]) + whole[41:])
        assert [p["file"] for p in study.check()["problems"]] == [path.relative_to(home).as_posix()]
        path.write_bytes(whole)


def test_an_upgrade_can_be_stopped_at_any_write(home, study, monkeypatch):
    """Each attempt is stopped one write later than the one before, and finds what that one left."""
    write, allowed = Folder.write, 0

    def write_or_stop(*arguments, **options):
        if next(written) >= allowed:
            raise KeyboardInterrupt
        write(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "write", write_or_stop)
        for attempt in count():
            allowed, written = max(attempt, 3 * attempt - 20), count()
            try:
                study.cube  # noqa: B018
                break
            except KeyboardInterrupt:
                pass
    assert attempt > 10 and study.status()["finished"]
    assert_whole(study, home)
    assert study.check()["problems"] == []


def test_it_is_read_as_it_is_while_a_run_holds_it(home, study):
    before = files_of(home)
    with lock.run_lock(study.folder):
        assert_whole(study, home)
    assert files_of(home) == before


def test_a_cube_that_another_run_is_upgrading_is_not_read_as_empty(home, study):
    with working(study.folder, Runner(progress=False)):
        forget_layout(study.folder)
        with pytest.raises(lock.Busy):
            assert_whole(study, home)
    assert_whole(study, home)


def test_it_is_read_as_it_is_where_it_cannot_be_locked(home, study):
    # Permissions do not bind root, but nobody can open a folder as the lock's file.
    (home / lock.RUN_LOCK).mkdir()
    before = files_of(home)
    assert_whole(study, home)
    assert study.status()["format"] == 1 and len(study.events.table()) and study.check()["ok"]
    with pytest.raises(Unwritable):
        study.refresh()
    assert files_of(home) == before
    next(home.glob("cube.zarr/indices/c.*")).unlink()
    with pytest.raises(EcoscapeError, match="indices/c.* is missing"):
        assert_whole(study, home)


@pytest.mark.parametrize("how", ["is missing", "is an older copy"])
def test_a_wrong_list_of_recordings_stops_the_upgrade(home, study, how):
    ledger = home / "ledger/recordings.parquet"
    whole, rows = ledger.read_bytes(), pd.read_parquet(ledger)
    ledger.unlink()
    if how == "is an older copy":
        rows[: len(rows) // 2].to_parquet(ledger)
    before = files_of(home)
    with pytest.raises(EcoscapeError, match=f"recordings.parquet {how}"):
        study.refresh()
    assert not study.check(repair=True)["ok"] and files_of(home) == before
    ledger.write_bytes(whole)
    assert_whole(study, home)


@pytest.mark.parametrize("ledger", ["days", "pieces", "health", "waiting"])
def test_an_empty_ledger_is_made_again(home, study, ledger):
    (home / f"ledger/{ledger}.parquet").write_bytes(b"")
    assert_whole(study, home)
    assert study.check()["problems"] == []


def test_a_repair_does_not_replace_a_lost_list_of_event_sources(home, study):
    sources = home / "events/sources.json"
    whole = sources.read_bytes()
    sources.unlink()
    assert [p["outcome"] for p in study.check(repair=True)["problems"]] == ["not_mended"]
    sources.write_bytes(whole)
    assert len(study.events.table()) == len(pd.read_parquet(home.parent / "events.parquet"))


def test_halved_segments_stop_the_upgrade_and_are_rescued(home, study):
    for part in home.glob("segments/*"):
        part.write_bytes(part.read_bytes()[:3000])
    with pytest.raises(EcoscapeError, match="segments/.* is damaged"):
        study.refresh()
    study.check(repair=True)
    assert_whole(Study(home, progress=False), home)


@pytest.mark.parametrize("earlier", [{"model": 1}, {"renames": {}}, {"profile": "2016"}])
def test_older_settings_stop_the_upgrade_and_are_made_again(home, study, earlier):
    settings = home / "study.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | earlier))
    before = files_of(home)
    with pytest.raises(EcoscapeError, match="study.json is an older copy"):
        study.refresh()
    assert files_of(home) == before
    assert study.check(repair=True)["ok"]
    assert_whole(study, home)


def test_older_settings_lose_no_values_of_a_later_index_set(home, study):
    settings, parts = home / "study.json", sorted(home.glob("segments/*"))
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"sets": {}}))
    with pytest.raises(EcoscapeError, match="study.json is an older copy"):
        study.refresh()
    assert [p["outcome"] for p in study.check(repair=True)["problems"]] == ["without_sets"]
    study.refresh()
    assert sorted(home.glob("segments/*")) == parts


@pytest.mark.parametrize("comes_back", [True, False])
def test_segments_that_are_lost_with_their_ledger_are_not_erased(home, study, comes_back):
    part = max(home.glob("segments/*"), key=lambda path: path.stat().st_size)
    whole = part.read_bytes()
    part.unlink()
    (home / "ledger/pieces.parquet").unlink()
    with pytest.raises(EcoscapeError, match="segments/unknown.parquet is missing"):
        study.refresh()
    if comes_back:
        part.write_bytes(whole)
    else:
        assert [p["outcome"] for p in study.check(repair=True)["problems"]] == ["rescued"]
    assert_whole(study, home)


@pytest.mark.parametrize(
    ("sites_table", "shown"),
    [
        ("<th>clock</th><th>latitude</th><td>local standard time, UTC+10:00</td>", True),
        ("<th>clock</th><td>local standard time, UTC+10:00</td>", False),
        ("<th>clock</th><td>recorder time, zone unknown</td>", True),
    ],
)
def test_a_report_without_positions_is_taken_as_the_choice(home, study, sites_table, shown):
    (home / "report.html").write_text(f"<html>{sites_table}</html>")
    assert shows_coordinates(study.folder) == shown
    with working(study.folder, Runner(progress=False)):
        (home / "report.html").unlink()
    assert shows_coordinates(study.folder) == shown
