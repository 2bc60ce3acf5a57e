"""What the driver, the scheduler and the store sustain for a million files, and a projection.

    python benchmarks/scheduler.py [--files N | --million] [--storage-gb-s 2] [--scratch FOLDER]

The real `index` runs on one-minute files that do not exist: the folder listing, the header and the
measurements are stand-ins. The ledger, planning, submission, parts and cube are real, and need
about 4 GB of scratch space for a million files. Times are CPU seconds unless they say otherwise.
"""

import argparse
import tempfile
import time
import wave
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil

from ecoscape.execution.runner import Runner
from ecoscape.pipeline import indexing
from ecoscape.pipeline.catalog import scanning, sources
from ecoscape.pipeline.measure import audio_task, recipe
from ecoscape.pipeline.measure.audio_task import MeasuredPiece, Measurer
from ecoscape.pipeline.measure.pieces import Piece, batch_edges
from ecoscape.pipeline.measure.sounds_set import SOUND_COLUMNS, SOUNDS_SET, sounds_set
from ecoscape.pipeline.status.study_status import build_status
from ecoscape.pipeline.work import working
from ecoscape.recordings.finding import Found, Listing
from ecoscape.recordings.probing import Header
from ecoscape.store.folder import Folder
from ecoscape.store.variables import compact_spectra

RATE = 22_050
MINUTE_BYTES = 60 * RATE * 2 * 2
# Phillips, Towsey & Roe (2018): two sites, in stereo, for 398 days.
PAPER_MINUTES, PAPER_BYTES = 2 * 398 * 1440, 5.7e12
EMPTY_TASKS = 2000
MEASURING, ALONE = "Measuring audio", "Driver alone"
PROBE_FILES = scanning._probe_files


class TimedRunner(Runner):
    """Charges wall time, and the CPU of the driver and of the workers, to each stage."""

    def __init__(self, workers: int) -> None:
        super().__init__(workers, progress=False)
        self.spent: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(3))
        self.tasks: dict[str, int] = defaultdict(int)
        # By process id, since a worker that has ended can no longer be asked.
        self._workers_cpu: dict[int, float] = {}
        self.peak, self._last = 0, self._clocks()

    def map(self, function: Any, tasks: Any, label: str, **options: Any) -> Iterator[Any]:
        if tasks:
            self.charge(f"{ALONE}, before {label.lower()}")
            yield from super().map(function, tasks, label, **options)
            self.tasks[label] += len(tasks)
            self.charge(label)

    def charge(self, stage: str) -> np.ndarray:
        before, self._last = self._last, self._clocks()
        self.spent[stage] += self._last - before
        self.peak = max(self.peak, psutil.Process().memory_info().rss)
        return self._last - before

    def _clocks(self) -> np.ndarray:
        for worker in psutil.Process().children(recursive=True):
            self._workers_cpu[worker.pid] = sum(worker.cpu_times()[:2])
        return np.array([time.perf_counter(), time.process_time(), sum(self._workers_cpu.values())])


def real_minute(scratch: Path) -> tuple[float, dict]:
    """The CPU seconds that a real stereo minute takes, and what is measured in it."""
    path, random = scratch / "real.wav", np.random.default_rng(0)
    ticks = np.arange(10 * 60 * RATE)
    chirps = 2000 * np.sin(ticks * 0.8) * (ticks % RATE < RATE / 5)
    samples = random.normal(0, 300, (len(ticks), 2)) + chirps[:, None]
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, RATE, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())
    measurer, costs = Measurer(Folder(scratch), "field", {SOUNDS_SET: sounds_set()}), []
    for minute in [*range(10)] * 3:
        began = time.process_time()
        found = measurer._measure_piece(
            Piece(str(path.parent), path.name, 0, minute, 1, 1, 0, ("field", SOUNDS_SET))
        )
        costs.append(time.process_time() - began)
    return float(np.median(costs)), found.rows["field"][0]


def listing(root: Path, count: int) -> Listing:
    times = pd.date_range("2015-06-22", periods=count // 2, freq="min").strftime("%Y%m%d_%H%M%S")
    paths = [f"{site}/{when[:8]}/{when}.wav" for site in ("east", "west") for when in times]
    return Listing(str(root), [Found(path, MINUTE_BYTES, 10**18) for path in paths])


def stand_in_header(location: str, size: int) -> Header:
    shape = {"sample_rate": RATE, "channels": 2, "frames": 60 * RATE, "seekable": True}
    return Header(format="WAV", fingerprint=hash(location), **shape)


def probe_stand_ins(files: list[dict]) -> Any:
    with patch.object(scanning, "probe", stand_in_header):
        return PROBE_FILES(files)


class StandInMeasurer(Measurer):
    def __init__(self, minute: dict, *settings: Any) -> None:
        super().__init__(*settings)
        vars(self)["minute"] = minute

    def _measure_piece(self, piece: Piece) -> MeasuredPiece:
        # A real minute, varied so that it compresses no better than real ones do.
        random, row = np.random.default_rng(abs(piece.recording)), dict(vars(self)["minute"])
        for name in ("values", "spectra"):
            row[name] = row[name] * (0.5 + random.random(row[name].shape, np.float32))
        row |= {"recording": piece.recording, "first": 0, "offset": 0.0}
        row["spectra"] = compact_spectra(row["spectra"])
        origin = {name: row[name] for name in ("recording", "first", "channel", "offset", "span")}
        scores = origin | {"values": random.random(len(SOUND_COLUMNS), np.float32)}
        rows = {layer: [scores if layer == SOUNDS_SET else row] for layer in piece.layers}
        return MeasuredPiece(rows, dict.fromkeys(rows, ""))


def project(
    runner: TimedRunner, files: int, per_minute: float, per_task: float, storage: float
) -> None:
    scale = PAPER_MINUTES / files
    alone = scale * sum(spent[1] for stage, spent in runner.spent.items() if ALONE in stage)
    print(f"\nPROJECTION for the paper's 5.7 TB as {PAPER_MINUTES:,} one-minute files, in minutes")
    print(f"{'cores':>6}{'tasks':>8}{'workers':>9}{'feeding':>9}{'storage':>9}{'alone':>7}", end="")
    print(f"{'in all':>8}  limited first by")
    for cores in (100, 1000):
        tasks = len(batch_edges(np.ones(PAPER_MINUTES), cores)) - 1
        workers = scale * sum(spent[2] for spent in runner.spent.values())
        workers = (workers + per_minute * PAPER_MINUTES) / cores
        feeding = scale * sum(runner.spent[stage][1] for stage in runner.tasks)
        feeding += per_task * max(tasks - scale * runner.tasks[MEASURING], 0)
        limits = {"workers": workers, "feeding": feeding, "storage": PAPER_BYTES / storage}
        parts = "".join(f"{seconds / 60:9.1f}" for seconds in limits.values())
        print(f"{cores:6,}{tasks:8,}{parts}{alone / 60:7.1f}", end="")
        print(
            f"{(alone + max(limits.values())) / 60:8.1f}  {max(limits, key=limits.__getitem__)};",
            f"storage stops limiting at {PAPER_BYTES / max(workers, feeding) / 1e9:.0f} GB/s",
        )
    print("workers: their CPU. feeding: the driver's and scheduler's CPU while tasks run.")
    print(f"storage: at {storage / 1e9:g} GB/s. These overlap. alone: the driver between stages.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=200_000)
    parser.add_argument("--million", dest="files", action="store_const", const=1_000_000)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--storage-gb-s", type=float, default=2, help="assumed, for reading audio")
    parser.add_argument("--scratch")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(dir=options.scratch) as scratch,
        TimedRunner(options.workers) as runner,
    ):
        per_minute, minute = real_minute(Path(scratch))
        listed, folder = listing(Path(scratch), options.files), Folder(Path(scratch, "study"))
        runner.start_early("ecoscape.pipeline.measure.audio_task:load_kernels")
        for count in (50, EMPTY_TASKS):
            runner.spent.clear()
            list(runner.map(abs, range(count), "Empty"))
        wall, driver, _ = runner.spent["Empty"] / EMPTY_TASKS
        print(f"A real stereo minute: {per_minute * 1000:.1f} ms")
        print(
            f"Empty tasks a second: {1 / driver:,.0f} by the driver's CPU, {1 / wall:,.0f} by wall"
        )
        runner.spent.clear()
        runner.tasks.clear()

        def index() -> dict:
            with (
                patch.object(sources, "find_audio", lambda root: listed),
                patch.object(scanning, "_probe_files", probe_stand_ins),
                patch.object(audio_task, "Measurer", partial(StandInMeasurer, minute)),
                working(folder, runner, recipe.audio_settings(None, None)) as work,
            ):
                scopes = indexing.find([scratch], work.settings.sources, None, None)
                result = indexing.index(work, scopes, {})
                return result | build_status(folder, work.settings)

        files = len(listed.files)
        assert index()["minutes"]["ok"] == files
        runner.charge(f"{ALONE}, at the end")
        print(f"\n{f'{files:,} files':<42}{'tasks':>7}{'wall':>8}{'driver':>8}{'workers':>8}")
        for stage, spent in [*runner.spent.items(), ("In all", sum(runner.spent.values()))]:
            print(f"{stage:<42}{runner.tasks.get(stage, ''):>7}", *(f"{s:7.1f}" for s in spent))
        size = sum(path.stat().st_size for path in Path(folder.location).rglob("*"))
        print(f"The driver held {runner.peak / 2**30:.2f} GiB between stages, at most.")
        print(f"The study takes {size / 1e9:.2f} GB.")
        project(runner, files, per_minute, driver, options.storage_gb_s * 1e9)

        assert index()["decoded_files"] == 0
        print(f"\nA second run, with nothing new: {runner.charge('Again')[1]:.1f} s")


if __name__ == "__main__":
    main()
