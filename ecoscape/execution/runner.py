"""Run tasks on the caller's Dask cluster, or on local workers started when needed."""

import math
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ecoscape.errors import UsageError
from ecoscape.execution import local_cluster
from ecoscape.execution.process_settings import dask_silenced
from ecoscape.execution.progress import Progress

if TYPE_CHECKING:
    from distributed import Client

    from ecoscape.execution.given_cluster import VettedWorkers

Task = TypeVar("Task")
Result = TypeVar("Result")
_PARTS_OF_A_CRASHED_BATCH = 16
# About what it takes to start workers. Shorter work is done sooner without them.
_SECONDS_WORTH_WORKERS = 3.0
# Dask has one setting of where graphs run for the whole process, so runs take turns with it.
_computing = threading.RLock()


class Runner:
    """Use as a context manager, which ends any workers or connection that it started."""

    def __init__(
        self,
        workers: int | None = None,
        scheduler: str | None = None,
        *,
        progress: bool = True,
        verbose: bool = False,
    ) -> None:
        if workers is not None and not (isinstance(workers, Integral) and workers >= 1):
            raise UsageError(f"workers must be a whole number, 1 or more, not {workers!r}.")
        self.workers, self.scheduler = workers, scheduler and str(scheduler)
        self.progress, self.verbose = Progress(progress), verbose
        self._local: local_cluster.Cluster | None = None
        self._vetted: VettedWorkers | None = None
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._local = self._vetted = None
        self._cleanup.close()

    @property
    def is_local(self) -> bool:
        """True unless the caller, or Dask's configuration, has given a Dask cluster."""
        return self._local is not None or (self._address() is None and _current_client() is None)

    @property
    def threads(self) -> int:
        """How many tasks can run at once."""
        if self.is_local:
            return self.workers or local_cluster.default_workers()
        from ecoscape.execution.submitting import explaining_loss

        workers = self._given_workers()
        with explaining_loss(workers.client):
            return max(workers.threads(), 1)

    def start_early(self, preload: str, most: float = math.inf) -> None:
        """Have local workers start now and call `preload` ("module:function"), to be ready.

        `most` is how many the work seems to need. More are added if it turns out to be larger.
        """
        if self.is_local:
            self._local_workers(most, preload)

    @contextmanager
    def computing(self) -> Iterator[None]:
        """Have graphs run on the caller's Dask cluster, or on threads that share the data."""
        import dask

        if self.is_local:
            with _computing, dask.config.set(scheduler="threads", num_workers=self.threads):
                yield
            return
        from ecoscape.execution.submitting import explaining_loss

        workers = self._given_workers()
        with (
            _computing,
            explaining_loss(workers.client),
            workers.client.as_current(),
            dask.config.set(scheduler=workers.client.get),
            dask.annotate(resources=workers.resources),
        ):
            yield

    def map(
        self,
        function: Callable[[Task], Result],
        tasks: Sequence[Task],
        label: str,
        *,
        weights: Sequence[float] | None = None,
        seconds: float = math.inf,
        paths: Sequence[str] = (),
        crashed: Callable[[Task], None] | None = None,
        alone: bool = False,
    ) -> Iterator[Result]:
        """Results in the order in which they finish. Only a few tasks per thread wait at a time.

        `seconds` estimates the whole work on one core. Short work is done in this process, unless
        workers are already in use. Leave it out for work that may crash, such as decoding audio.
        `paths` are what workers must be able to see. A task whose worker dies goes to `crashed`.
        With `alone`, tasks run one at a time.
        """
        if not tasks:
            return
        weights = [1.0] * len(tasks) if weights is None else weights
        in_use = self._vetted or (self._local and self._local.is_working)
        is_short = seconds < _SECONDS_WORTH_WORKERS
        if is_short and not in_use:
            results: Iterator[tuple[int, Any]] = enumerate(map(function, tasks))
        else:
            most = 1 if is_short else len(tasks)
            workers = self._local_workers(most) if self.is_local else self._given_workers(paths)
            from ecoscape.execution.submitting import submit

            results = submit(workers, function, tasks, crashed, alone)
            if self._local and not self._local.is_working:
                link = self._local.connect(dashboard=self.progress.can_show_secrets)
                if link:
                    self.progress.say(f"Dask dashboard: {link}")
        with self.progress.bar(label, sum(weights)) as advance:
            for number, result in results:
                advance(weights[number])
                yield result

    def map_isolating(
        self,
        function: Callable[[list[Task]], Result],
        batches: Sequence[list[Task]],
        label: str,
        crashed: Callable[[list[Task]], None],
        **options: Any,
    ) -> Iterator[Result]:
        """As `map`, but a batch that crashes is taken apart until only the culprits are lost."""
        broken: list[list[Task]] = []
        yield from self.map(function, batches, label, crashed=broken.append, **options)
        suspects: list[list[Task]] = []
        while broken:
            parts, broken = [part for batch in broken for part in _split(batch)], []
            yield from self.map(function, parts, "Retrying", crashed=broken.append)
            suspects += [batch for batch in broken if len(batch) == 1]
            broken = [batch for batch in broken if len(batch) > 1]
        # Dask also blames tasks that were only waiting on the worker that died.
        yield from self.map(function, suspects, "Retrying alone", crashed=crashed, alone=True)

    def _address(self) -> str | None:
        import dask.config

        return (
            self.scheduler
            or dask.config.get("scheduler-address", None)
            or dask.config.get("scheduler-file", None)
            or None
        )

    def _local_workers(self, most: float, preload: str = "") -> local_cluster.Cluster:
        if self._local is None:
            self._local = local_cluster.Cluster(preload, verbose=self.verbose)
            self._cleanup.callback(self._local.close)
        self._local.start_workers(self.workers, most)
        return self._local

    def _given_workers(self, locations: Sequence[str] = ()) -> "VettedWorkers":
        if self._vetted is None:
            from ecoscape.execution.given_cluster import VettedWorkers, connect

            enter, client = self._cleanup.enter_context, _current_client()
            if self.scheduler or client is None:
                if not self.verbose:
                    enter(dask_silenced())
                client = enter(closing(connect(self._address() or "", self.progress)))
            self._vetted = enter(closing(VettedWorkers(client, self.progress)))
        self._vetted.require(locations)
        return self._vetted


def _split(batch: list[Task]) -> list[list[Task]]:
    size = -(-len(batch) // _PARTS_OF_A_CRASHED_BATCH)
    return [batch[start : start + size] for start in range(0, len(batch), size)]


def _current_client() -> "Client | None":
    if "distributed" not in sys.modules:
        return None
    from distributed import Client

    try:
        return Client.current()
    except ValueError:
        return None
