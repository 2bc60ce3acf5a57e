"""The cluster that ecoscape starts for itself."""

import json
import re
import subprocess
import sys

import psutil
import pytest
import watched_set
from archives import command, cube_of, ecoscape, minutes_of, reasons, record, record_many
from processes import alive, can_list_sockets, kill, press_ctrl_c

from ecoscape import EcoscapeError, Study
from ecoscape.execution import local_cluster
from ecoscape.execution.runner import Runner

OUR_OWN_LINES = (
    r"Dask dashboard: http://127\.0\.0\.1:\d+/\w+/status|.*: \d+%, .* remaining|Cluster.*"
)


def test_a_script_needs_no_main_guard_and_hears_nothing_from_dask(local):
    assert local.script.stdout.count("started") == 1
    assert (cube_of(local.home / "study")["cluster"] > 0).sum() == local.files
    said = local.script.stderr.splitlines()
    assert said
    assert [line for line in said if not re.fullmatch(OUR_OWN_LINES, line)] == []


def test_interrupted_and_killed_runs_leave_no_process_and_resume(local, gate, start, tmp_path):
    arguments = ("index", local.audio, "-o", tmp_path, "--add-set", watched_set.NAME, "--json")
    options = {"env": gate.environment, "stderr": subprocess.PIPE}
    gate.shut()
    driver = start(command(*arguments, "--workers", 1), **options)
    first = gate.holder()
    family = [psutil.Process(driver.pid), *psutil.Process(driver.pid).children(recursive=True)]
    sockets = [socket for process in family for socket in process.net_connections()]
    if can_list_sockets():
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    # The held task would never end, so nothing may wait for it.
    press_ctrl_c(driver)
    *before, last = filter(None, driver.communicate(timeout=60)[1].splitlines())
    assert (driver.returncode, last[:8]) == (130, "Stopped.")
    assert all(re.fullmatch(OUR_OWN_LINES, line) for line in before)
    assert not any(map(alive, family))

    driver = start(command(*arguments, "--workers", 1), **options)
    worker = psutil.Process(gate.holder(besides=[first]))
    kill(driver)
    gate.until(lambda: not alive(worker), seconds=20)

    # This time the worker is killed, and its replacement finishes the run.
    driver = start(command(*arguments, "--workers", 1), stdout=subprocess.PIPE, **options)
    psutil.Process(gate.holder(besides=[first, worker.pid])).kill()
    gate.open()
    result = json.loads(driver.communicate(timeout=240)[0])
    assert 0 < result["decoded_files"] < local.files
    assert result["skipped"] == []
    local.assert_equal(tmp_path, labelled=False)


def test_a_file_that_crashes_its_worker_is_listed_and_passed_over(gate, tmp_path):
    audio, study = tmp_path / "audio", tmp_path / "study"
    record_many(audio / "creek", "2024-03-01", 5)
    record(audio / "creek/20240301_001500.wav", rate=watched_set.CRASHING_RATE)
    done = ecoscape(
        *("index", audio, "-o", study, "--add-set", watched_set.NAME, "--workers", 1, "--json"),
        env=gate.environment,
    )
    assert done.returncode == 0, done.stderr
    ((name, reason),) = reasons(json.loads(done.stdout)).items()
    assert (name, "crashed" in reason) == ("20240301_001500.wav", True)
    assert len(minutes_of(study)) == 5
    assert all(re.fullmatch(OUR_OWN_LINES, line) for line in done.stderr.splitlines())


def test_workers_that_cannot_start_are_an_error_and_not_a_wait(tmp_path, monkeypatch):
    (tmp_path / "ecoscape.py").write_text("raise ImportError('a broken installation')")
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    with (
        Runner(workers=1, progress=False) as runner,
        pytest.raises(EcoscapeError, match=r"could not start.*a broken installation"),
    ):
        list(runner.map(abs, [1], "Testing"))


def test_a_run_with_nothing_new_starts_no_cluster(local, capsys):
    assert Study(local.home / "study").index(local.audio)["decoded_files"] == 0
    assert "Dask" not in capsys.readouterr().err


def test_workers_are_added_only_when_there_are_tasks_for_them(monkeypatch):
    monkeypatch.setattr(local_cluster, "default_workers", lambda: 2)
    others = set(psutil.Process().children())

    def workers_after(tasks, **options):
        assert sorted(runner.map(abs, tasks, "Counting", **options)) == tasks
        return runner._local.threads()

    with Runner(progress=False) as runner:
        runner.start_early("", most=0.1)
        assert workers_after([1]) == 1
        assert workers_after([1, 2, 3], seconds=0.1) == 1
        assert workers_after([1, 2, 3]) == 2
    assert set(psutil.Process().children()) <= others
