"""A study that is open for change: locked, with its settings and somewhere to run tasks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ecoscape.execution.runner import Runner
from ecoscape.store import inputs
from ecoscape.store.cube import Cube
from ecoscape.store.folder import Folder
from ecoscape.store.lock import run_lock
from ecoscape.store.settings import (
    Settings,
    find_settings,
    read_settings,
    refuse_foreign,
    write_settings,
)
from ecoscape.store.upkeep.opening import enter_events, open_for_change

_BYTES_WORTH_A_WORKER = 20e6


@dataclass
class Work:
    folder: Folder
    settings: Settings
    runner: Runner

    def save(self) -> None:
        write_settings(self.folder, self.settings)

    def begin(self) -> None:
        """Record that the cube may lag behind the other files, until it is reconciled."""
        self.settings.applied = None
        self.save()

    def expect_audio(self, size: int) -> None:
        """Have workers for `size` bytes start and load the kernels, while the caller is busy."""
        preload = "ecoscape.pipeline.measure.audio_task:load_kernels"
        self.runner.start_early(preload, most=size / _BYTES_WORTH_A_WORKER)

    def cube(self) -> Cube:
        return Cube.open(self.folder, self.settings)


@contextmanager
def working(folder: Folder, runner: Runner, new: Settings | None = None) -> Iterator[Work]:
    """Lock a study and lend it the runner's workers, which stop before the lock is freed.

    With `new`, the study need not exist yet: it is made when its settings are first saved.
    """
    if new is None:
        read_settings(folder)
    else:
        refuse_foreign(folder)
    with run_lock(folder), runner:
        settings = (find_settings(folder) or new) if new else read_settings(folder)
        open_for_change(folder, settings)
        for name in inputs.keep_copies(folder):
            runner.progress.say(
                f"{name} has gone, so its rows no longer apply. If you did not mean that, "
                f"it is kept as {inputs.previous_copy(name)}."
            )
        yield Work(folder, settings, runner)
        enter_events(folder)
