"""A Dask cluster on this machine, on loopback: a scheduler in this process, a worker per core.

Workers are started here and not by Dask's LocalCluster. docs/machines.md gives the measured reason.
"""

import math
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ecoscape.errors import EcoscapeError
from ecoscape.execution.process_settings import dask_config_briefly, dask_silenced

if TYPE_CHECKING:
    from distributed import Client

_GIB_PER_WORKER = 1
_FAILED_STARTS = 3
_ENVIRONMENT = {
    **{f"{library}_NUM_THREADS": "1" for library in ("OMP", "MKL", "OPENBLAS")},
    # Otherwise glibc returns each minute's arrays to the system, and pages the next ones in anew.
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
}
_DEAF_TO_CTRL_C: dict[str, Any]
if sys.platform == "win32":
    _DEAF_TO_CTRL_C = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _DEAF_TO_CTRL_C = {"process_group": 0}


def default_workers() -> int:
    from dask.system import CPU_COUNT
    from distributed.system import MEMORY_LIMIT

    return max(min(CPU_COUNT, MEMORY_LIMIT // (_GIB_PER_WORKER << 30)), 1)


class Cluster:
    """Workers start at once, and join when `connect` is called. One that dies is replaced."""

    client: "Client"
    resources = None

    def __init__(self, preload: str = "", *, verbose: bool = False) -> None:
        self.is_working, self._verbose = False, verbose
        self._cleanup = ExitStack()
        self._scratch = self._cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="ecoscape-", ignore_cleanup_errors=True)
        )
        # -P keeps the current folder, which may be somebody's study, off the workers' path.
        self._command = [sys.executable, "-P", "-m", "ecoscape.execution.local_worker"]
        self._command += [str(os.getpid()), self._scratch, preload]
        self._keepers: list[threading.Thread] = []
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock, self._invited = threading.Lock(), threading.Event()
        self._invitation, self._closed, self._failure = b"", False, ""

    def start_workers(self, count: int | None, most: float = math.inf) -> None:
        """Have `count` workers, or else one for each core but no more than `most`."""
        if not self._keepers:
            self._add_worker()  # The first need not wait for the imports that count the cores.
        while len(self._keepers) < (count or min(default_workers(), most)):
            self._add_worker()

    def connect(self, *, dashboard: bool) -> str:
        """Start the scheduler. With `dashboard`, the result is the address of that."""
        import dask
        import fsspec.config
        from distributed import Client

        from ecoscape.execution.local_scheduler import QUIET_CONFIG, start_scheduler

        enter = self._cleanup.enter_context
        if not self._verbose:
            enter(dask_silenced())
        cluster = enter(start_scheduler(self._scratch, dashboard=dashboard))
        with dask_config_briefly(QUIET_CONFIG):
            settings = {"distributed": dask.config.get("distributed")}
            # It holds the key, so it travels by pipe: not by argument, environment or file.
            self._invitation = pickle.dumps(
                (cluster.scheduler_address, cluster.security, settings, fsspec.config.conf)
            )
        self._invited.set()
        self.client = enter(closing(Client(cluster, set_as_default=False)))
        self.is_working = True
        return cluster.scheduler.private_link if dashboard else ""

    def threads(self) -> int:
        if self._failure:
            raise EcoscapeError(
                f"A worker process could not start ({self._failure}). Try fewer --workers, or "
                "install ecoscape afresh."
            )
        return len(self._keepers)

    def close(self) -> None:
        """Every write is safe to kill, so there is nothing to wait for."""
        # Dask would report these deaths as faults.
        with dask_silenced() if self.is_working else nullcontext():
            with self._lock:
                self._closed = True
                for process in self._processes.values():
                    process.kill()
            self._invited.set()
            for keeper in self._keepers:
                keeper.join()
            self._cleanup.close()

    def _add_worker(self) -> None:
        keeper = threading.Thread(target=self._keep, args=(len(self._keepers),), daemon=True)
        keeper.start()
        self._keepers.append(keeper)

    def _keep(self, number: int) -> None:
        log, failures = Path(self._scratch, f"worker-{number}.log"), 0
        try:
            while failures < _FAILED_STARTS and not self._closed:
                failures = 0 if self._run_worker(number, log) else failures + 1
            last_words = log.read_text("locale", errors="replace").strip().rpartition("\n")[2]
            self._failure = last_words or ("see above" if self._verbose else "it was killed")
        except OSError as error:
            self._failure = str(error)

    def _run_worker(self, number: int, log: Path) -> bool:
        """Run one process to its end, and say whether it joined the cluster."""
        path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)
        with self._lock, log.open("wb") as errors:
            if self._closed:
                return False
            process = self._processes[number] = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if self._verbose else errors,
                env={**_ENVIRONMENT, **os.environ, "PYTHONPATH": path},
                **_DEAF_TO_CTRL_C,
            )
        self._invited.wait()
        return process.communicate(self._invitation)[0].endswith(b"+")
