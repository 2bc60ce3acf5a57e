"""Join somebody else's Dask cluster, and keep tasks off the workers on which they would fail."""

import asyncio
import json
import os
import warnings
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from distributed import Client, Status, WorkerPlugin
from distributed.versions import VersionMismatchWarning

import ecoscape
from ecoscape.errors import EcoscapeError
from ecoscape.execution.progress import Progress
from ecoscape.execution.submitting import explaining_loss
from ecoscape.locations import absolute, is_remote, system_path
from ecoscape.warning_filters import catch_warnings

_MOST_WITNESSES = 8
_SAME_VERSION = f"Install ecoscape {ecoscape.__version__} on the scheduler and on every worker."
_SAME_PATHS = (
    "Every worker needs the audio and the study at the same paths as here, and for URLs the s3 "
    "extra and its own keys."
)


def connect(scheduler: str, progress: Progress) -> Client:
    """A client for an address or a scheduler file. TLS and time-outs come from Dask's settings."""
    is_file = "://" not in scheduler and (
        os.path.isfile(scheduler) or scheduler.endswith(".json") or os.sep in scheduler
    )
    address = _address_in(scheduler) if is_file else scheduler
    progress.say(f"Connecting to the Dask scheduler at {address}.")
    try:
        with catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VersionMismatchWarning)
            client = Client(address, set_as_default=False)
    except FileNotFoundError:
        raise EcoscapeError(
            "A certificate or key in Dask's TLS settings does not exist. Check the paths under "
            "distributed.comm.tls."
        ) from None
    except (OSError, ValueError, TypeError, RuntimeError, ImportError, AssertionError) as error:
        cause = " ".join(str(error.__cause__ or error).split())[:200]
        raise EcoscapeError(
            f"No Dask scheduler answers at {address} ({cause}). Check that it is running, its "
            "address, and Dask's TLS settings."
        ) from None
    for warning in caught:
        if warning.category is VersionMismatchWarning:
            progress.say(str(warning.message))
    return client


def _address_in(scheduler_file: str) -> str:
    try:
        return str(json.loads(Path(absolute(scheduler_file)).read_bytes())["address"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        cause = getattr(error, "strerror", None) or "it gives no address"
        if isinstance(error, ValueError):
            cause = f"it is not JSON: {error}"
        raise EcoscapeError(
            f"The scheduler file {scheduler_file} cannot be used ({cause}). Start the scheduler "
            "with --scheduler-file, and give that file."
        ) from None


class VettedWorkers:
    """The workers of a Dask cluster that have this version of ecoscape and see the run's paths.

    Each worker, whenever it joins, examines itself and if it is fit offers a Dask resource, which
    all our tasks ask for. So an unfit worker that joins late is simply given nothing.
    """

    def __init__(self, client: Client, progress: Progress) -> None:
        self.client, self._progress = client, progress
        self.resources: dict[str, int] | None = None
        self._locations: dict[str, list[str]] = {}
        self._told: set[str] = set()
        self._verdicts: dict[str, str] = {}

    def require(self, locations: Sequence[str]) -> None:
        """From now on use only workers that see these. At first, every worker must be fit."""
        if self.resources and self._locations.keys() >= set(locations):
            return
        at_first = not self._locations
        self._locations |= {location: _witnesses(location) for location in locations}
        with explaining_loss(self.client):
            if not self.resources:
                self._check_scheduler()
                self._wait_for_a_worker()
            self.close()
            name = f"ecoscape-{uuid4().hex}"
            with suppress(OSError):  # From a worker that died just then. The others have it.
                self.client.register_plugin(_examiner(name, self._locations))
            self.resources, self._verdicts = {name: 1}, {}
            faults = [fault for fault in self._faults(self.client.nthreads()).values() if fault]
        if faults and at_first:
            raise EcoscapeError(faults[0])

    def threads(self) -> int:
        present = self.client.nthreads()
        faults = self._faults(present)
        unfit = [fault for fault in faults.values() if fault]
        if unfit and len(unfit) == len(present):
            raise EcoscapeError(unfit[0])
        news = [f"{fault} It is given no work." for fault in unfit]
        for message in news if present else ["Dask has no worker now. Waiting for one."]:
            if message not in self._told:
                self._told.add(message)
                self._progress.say(message)
        return sum(present[worker] for worker, fault in faults.items() if not fault)

    def close(self) -> None:
        for name in self.resources or ():
            if self.client.status == "running":
                with suppress(OSError, ValueError, KeyError):
                    self.client.unregister_worker_plugin(name)

    def _check_scheduler(self) -> None:
        if fault := self.client.run_on_scheduler(_version_fault()):
            raise EcoscapeError(f"The scheduler {self.client.scheduler.address} {fault}")

    def _wait_for_a_worker(self) -> None:
        if not self.client.nthreads():
            self._progress.say("Waiting for the Dask cluster's first worker.")
            # A task, because an adaptive cluster starts no worker until there is one.
            self.client.submit(int, pure=False).result()

    def _faults(self, workers: Collection[str]) -> dict[str, str]:
        """What is wrong with each of these that has been examined: "" if nothing."""
        (name,) = self.resources or {}

        def verdict(dask_worker: Any) -> str | None:
            return getattr(dask_worker.plugins.get(name), "fault", None)

        if new := [worker for worker in workers if worker not in self._verdicts]:
            # A worker that dies as it is asked costs nothing but its answer.
            for worker, fault in self.client.run(verdict, workers=new, on_error="ignore").items():
                if fault is not None:
                    self._verdicts[worker] = fault and f"The worker {worker} {fault}"
        return {worker: self._verdicts[worker] for worker in workers if worker in self._verdicts}


def _witnesses(location: str) -> list[str]:
    """Paths of which a worker must see one.

    They lie inside a folder, because an empty mount point would also exist. There are several,
    because a temporary file may be gone when the worker looks.
    """
    if is_remote(location):
        return [location]
    path, names = system_path(location), []
    with suppress(OSError, ValueError):
        names = sorted(name for name in os.listdir(path) if not name.startswith("."))
    return [os.path.join(path, name) for name in names[-_MOST_WITNESSES:]] or [path]


# What follows is defined inside functions so that it travels by value, to machines that may lack
# this package. It may use ecoscape only after the version has been checked.


def _version_fault() -> Callable[[], str]:
    wanted = ecoscape.__version__

    def version_fault() -> str:
        try:
            found = getattr(__import__("ecoscape"), "__version__", None)
        except ImportError:
            found = None
        has = f"has ecoscape {found}" if found else "lacks ecoscape"
        return "" if found == wanted else f"{has}. {_SAME_VERSION}"

    return version_fault


def _examiner(resource: str, witnesses: dict[str, list[str]]) -> WorkerPlugin:
    version_fault = _version_fault()

    def exists(witness: str) -> bool:
        from ecoscape import locations
        from ecoscape.tables.remote import open_url

        store, path = open_url(witness) if locations.is_remote(witness) else (os.path, witness)
        return bool(store.exists(path))

    def path_fault() -> str:
        for location, paths in witnesses.items():
            with suppress(Exception):  # Missing keys, a missing extra and a dead mount are alike.
                if any(map(exists, paths)):
                    continue
            return f"cannot see {location}. {_SAME_PATHS}"
        return ""

    class Examiner(WorkerPlugin):
        name = resource
        fault: str | None = None

        async def setup(self, worker: Any) -> None:
            fault = await asyncio.to_thread(lambda: version_fault() or path_fault())
            if not fault:
                await worker.set_resources(**{resource: worker.state.nthreads})
                # The scheduler looks again at tasks that no worker could run only when one resumes.
                if worker.status == Status.running:
                    worker.status = Status.paused
                    worker.status = Status.running
            self.fault = fault

    return Examiner()
