"""A real Dask scheduler in the tests' own process, which spares each call the start of workers."""

import gc
from contextlib import contextmanager

import dask
from distributed import Client

from ecoscape.execution.local_scheduler import QUIET_CONFIG

ON_LOOPBACK = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@contextmanager
def little_bookkeeping():
    """As the command itself has it. Dask's profiler and Python's collector cost a seventh."""
    thresholds = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        with dask.config.set(QUIET_CONFIG):
            yield
    finally:
        gc.set_threshold(*thresholds)


@contextmanager
def scheduler(threads=2):
    workers = {"n_workers": 1, "threads_per_worker": threads, "memory_limit": 0}
    with little_bookkeeping(), Client(processes=False, **workers, **ON_LOOPBACK) as client:
        yield client
