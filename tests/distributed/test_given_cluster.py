"""A cluster that somebody else started: `dask scheduler` and `dask worker`, as deploy/ has them."""

import gc
import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import dask
import dask.array as da
import fsspec
import pytest
import watched_set
import yaml
from archives import command, ecoscape
from distributed import Client

from ecoscape import EcoscapeError, Study
from ecoscape.execution.given_cluster import connect
from ecoscape.execution.progress import Progress
from ecoscape.execution.runner import Runner

DEPLOY = Path(__file__).parents[2] / "deploy"
ON_LOOPBACK = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
QUICK = {"distributed.comm.timeouts.connect": "1s"}


def _ask_for_workers(runner):
    return runner.threads


class Cluster:
    def __init__(self, home, gate, stack, settings):
        self.home, self.gate, self.stack = home, gate, stack
        self.environment = gate.environment | {"DASK_CONFIG": str(settings)}
        self.file = home / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port=0", "--protocol=tls")
        gate.until(lambda: self.file.exists() and self.file.read_text().endswith("}"))
        self.address = json.loads(self.file.read_text())["address"]
        self.client = stack.enter_context(Client(self.address, set_as_default=False))
        self.workers = {}

    def add_worker(self, package=None):
        """`package` is the source of what `import ecoscape` finds there instead."""
        before, environment = set(self.client.nthreads()), {}
        if package is not None:
            shadow = self.home / f"shadow-{len(self.workers)}"
            shadow.mkdir()
            (shadow / "ecoscape.py").write_text(package)
            environment["PYTHONPATH"] = str(shadow)
        # Two threads, which must not disturb each other's results.
        worker = self._start("worker", "--no-nanny", "--nthreads=2", **environment)
        (address,) = self.gate.until(lambda: set(self.client.nthreads()) - before)
        self.workers[worker] = address
        return worker

    def kill(self, worker):
        worker.kill()
        self.gate.until(lambda: self.workers[worker] not in self.client.nthreads())

    def _start(self, *arguments, **environment):
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *ON_LOOPBACK, "--scheduler-file", self.file],
            env=self.environment | environment,
            cwd=self.home,
            stderr=self.stack.enter_context((self.home / "log").open("ab")),
        )
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process


@pytest.fixture(autouse=True)
def failed_clients_collected():
    """A client that failed to connect closes when collected, under a lock that all clients share.

    If the collector ran in the thread that the next client is starting, that start would time out.
    """
    yield
    gc.collect()


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    if not (shutil.which("sh") and shutil.which("openssl")):
        pytest.skip("needs sh and openssl")
    home = tmp_path_factory.mktemp("tls")
    script = ["sh", DEPLOY / "make-certificates.sh", home / "tls"]
    subprocess.run(script, check=True, capture_output=True)
    text = (DEPLOY / "dask.yaml").read_text().replace(" /tls/", f" {home.as_posix()}/tls/")
    (home / "dask.yaml").write_text(text)
    settings = dask.config.merge(dask.config.config, yaml.safe_load(text))
    with dask.config.set({"distributed.comm": settings["distributed"]["comm"]}):
        yield home / "dask.yaml"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, _gate, tls):
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), _gate, stack, tls)
        cluster.worker = cluster.add_worker()
        yield cluster


def index(local, folder, cluster):
    study = Study(folder, scheduler=cluster.address)
    return study.index(local.audio, add_sets=watched_set.NAME)


def test_a_killed_driver_resumes_by_dasks_own_settings(local, cluster, gate, start, tmp_path):
    arguments = ("run", local.audio, "-o", tmp_path, "--add-set", watched_set.NAME, "--json")
    environment = cluster.environment | {"DASK_SCHEDULER_ADDRESS": cluster.address}
    gate.shut()
    driver = start(command(*arguments), env=environment, stderr=subprocess.DEVNULL)
    gate.holder()
    driver.kill()
    gate.open()
    done = ecoscape(*arguments, env=environment)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["decoded_files"] < local.files
    assert gate.pids("measured") == {cluster.worker.pid}
    assert "distributed" not in done.stderr and "Warning" not in done.stderr
    local.assert_equal(tmp_path)


def test_cluster_and_tune_equal_a_local_run(local, cluster, tmp_path):
    def tasks_done():
        return cluster.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    study, before = shutil.copytree(local.home / "study", tmp_path / "refitted"), tasks_done()
    Study(study, scheduler=cluster.file).cluster(k1=40, k2=6, seed=3)
    local.assert_equal(study, to="refitted")
    fitted = tasks_done()
    with Client(cluster.address):
        tuning = Study(study).tune(k1=[20, 40], k2=[3, 6], days=local.home / "days.csv")
    assert tuning | {"command": ""} == local.tuning | {"command": ""}
    assert before < fitted < tasks_done()


def test_workers_may_die_and_join_late_even_unfit(local, cluster, gate, tmp_path, capsys):
    gate.shut()
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        stack.callback(gate.open)
        running = thread.submit(index, local, tmp_path, cluster)
        first = gate.holder()
        cluster.kill(cluster.worker)
        cluster.worker = cluster.add_worker()
        assert gate.holder(besides=[first]) == cluster.worker.pid
        stack.callback(cluster.kill, cluster.add_worker("__version__ = '0.0.1'"))
        gate.until(lambda: "has ecoscape 0.0.1" in capsys.readouterr().err, seconds=60)
        with (
            Runner(scheduler=cluster.address) as runner,
            pytest.raises(EcoscapeError, match=r"has ecoscape 0\.0\.1"),
        ):
            _ask_for_workers(runner)
        gate.open()
        result = running.result(timeout=240)
    assert (result["decoded_files"], result["skipped"]) == (local.files, [])
    local.assert_equal(tmp_path, labelled=False)


def test_tasks_keep_off_an_unfit_worker_that_joins_late(cluster):
    with Runner(scheduler=cluster.address) as runner:
        _ask_for_workers(runner)
        unfit = cluster.add_worker("raise ImportError")
        try:
            assert sorted(runner.map(abs, range(40), "Testing")) == list(range(40))
            with runner.computing():
                assert da.ones(400, chunks=10).persist().sum().compute() == 400
            done = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
            assert done[cluster.workers[unfit]] == 0
            with (
                Runner(scheduler=cluster.address) as next_run,
                pytest.raises(EcoscapeError, match=f"{cluster.workers[unfit]} lacks ecoscape"),
            ):
                _ask_for_workers(next_run)
        finally:
            cluster.kill(unfit)


def test_audio_that_workers_cannot_see_is_found_before_decoding(local, cluster, gate, tmp_path):
    memory = fsspec.filesystem("memory")  # Every process has its own.
    memory.put(str(local.audio / "creek"), "/unshared/creek", recursive=True)
    try:
        with pytest.raises(EcoscapeError, match="cannot see memory://unshared"):
            Study(tmp_path, scheduler=cluster.address).index("memory://unshared")
    finally:
        memory.rm("/unshared", recursive=True)
    assert not (tmp_path / "segments").exists()


def test_only_a_few_tasks_are_on_the_scheduler_at_once(cluster):
    def count(dask_scheduler):
        return len(dask_scheduler.tasks)

    with Runner(scheduler=cluster.address, progress=False) as runner:
        results = runner.map(abs, range(1_000_000), "Testing")
        counts = [
            cluster.client.run_on_scheduler(count) for _ in zip(range(60), results, strict=False)
        ]
        results.close()
    assert 0 < max(counts) <= 20


def test_a_client_without_the_certificate_is_refused(local, cluster, tmp_path):
    plain = {"distributed.comm.require-encryption": False, **QUICK}
    with dask.config.set(plain), pytest.raises(EcoscapeError, match="TLS settings"):
        Study(tmp_path, scheduler=cluster.address.replace("tls:", "tcp:")).index(local.audio)
    mislaid = {"distributed.comm.tls.client.key": str(tmp_path / "key.pem")}
    with dask.config.set(mislaid), pytest.raises(EcoscapeError, match="does not exist"):
        Study(tmp_path, scheduler=cluster.address).index(local.audio)


@pytest.mark.parametrize("kind", ["refusing", "silent", "no file", "empty file", "nonsense"])
def test_an_absent_scheduler_is_a_clear_error(tls, tmp_path, kind):
    (tmp_path / "empty file").touch()
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if kind == "silent":
            ours.listen()
        address = f"tls://127.0.0.1:{ours.getsockname()[1]}"
        scheduler = tmp_path / kind if "file" in kind else address
        with (
            dask.config.set(QUICK),
            Runner(scheduler=address + "x" if kind == "nonsense" else scheduler) as runner,
            pytest.raises(EcoscapeError, match=r"No Dask scheduler answers|The scheduler file"),
        ):
            _ask_for_workers(runner)


def test_a_scheduler_that_dies_is_a_clear_error(local, tls, gate, tmp_path, capfd):
    gate.shut()
    with ThreadPoolExecutor(1) as thread, ExitStack() as stack:
        cluster = Cluster(tmp_path, gate, stack, tls)
        cluster.add_worker()
        cluster.client.close()
        running = thread.submit(index, local, tmp_path / "study", cluster)
        gate.holder()
        cluster.scheduler.kill()
        with pytest.raises(EcoscapeError, match="cluster was lost"):
            running.result(timeout=25)
    assert "Traceback" not in capfd.readouterr().err
    assert not Study(tmp_path / "study").status()["finished"]


def test_a_scheduler_file_is_found_at_home_and_its_fault_is_named(tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "scheduler.json").write_text('{"address": ')
    with pytest.raises(EcoscapeError, match="not JSON"):
        connect("~/scheduler.json", Progress(False))
