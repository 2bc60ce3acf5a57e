"""The peak memory and CPU time of the species commands, on years of synthesised BirdNET scores.

    python benchmarks/species_memory.py STUDY [--sites 10] [--days 365] [--tables one] [COMMAND ...]

The scores are of continuous hourly files, and their usual numbers are those of real field
recordings. They are added unless STUDY has events. By default they are stored as by a run of
BirdNET, in a new study with neither audio nor a cube. With `--tables` they are written as BirdNET's
tables and imported, and STUDY may then be one that scale.py has kept.

The command `plan` is the part of an update that looks for minutes that BirdNET has not examined.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from ecoscape.execution.runner import Runner
from ecoscape.pipeline.classifying.running import classify_as_asked
from ecoscape.pipeline.work import working
from ecoscape.store import events as stored
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import RECORDINGS
from ecoscape.store.settings import IMPORTED, Settings, write_settings
from ecoscape.synthetic.year import FIRST_DAY, synthetic_sites

SPECIES, DAYS_IN_A_PART = 150, 15


def scores(keys: np.ndarray, high: float, low: float, rng: np.random.Generator) -> pd.DataFrame:
    """The stored rows of these hourly files."""
    minute = np.tile(np.arange(60), len(keys))
    spans = pd.DataFrame({"recording": keys.repeat(60), "minute": minute, "start": 60.0 * minute})
    count = round(len(spans) * (high + low))
    # Species differ in commonness, and none is given twice for a window.
    species = (SPECIES ** rng.random(count)).astype(int)
    cells = np.unique(rng.integers(len(keys) * 1200, size=count) * SPECIES + species)
    window, species = np.divmod(cells, SPECIES)
    is_high = rng.random(len(cells)) < high / (high + low)
    names = pd.array([f"{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(SPECIES)], "str")
    events = pd.DataFrame(
        {
            "recording": keys[window // 1200],
            "minute": window % 1200 // 20,
            "start": window % 1200 * 3.0,
            "label": ("Synthetic Warbler " + names)[species],
            "scientific_name": ("Synthetica exempl" + names)[species],
            "probability": (0.05 + 0.45 * (is_high + rng.random(len(cells)) ** 2)).round(4),
        }
    )
    rows = pd.concat([spans.assign(is_event=False), events.assign(is_event=True)])
    ends = rows["start"] + np.where(rows["is_event"], 3, 60)
    return rows.assign(end=ends, first=rows["minute"] // 30 * 30, channel=1).reset_index(drop=True)


def stretches(given: argparse.Namespace) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Some days of one site at a time: their files, and the rows to store."""
    rng, step = np.random.default_rng(0), 24 * DAYS_IN_A_PART
    every_hour = pd.date_range(FIRST_DAY, periods=24 * given.days, freq="h")
    for site in synthetic_sites(given.sites)["site"]:
        for hours in (
            every_hour[start : start + step] for start in range(0, len(every_hour), step)
        ):
            keys = rng.integers(2**62, size=len(hours))
            paths = hours.strftime(f"{site}/%Y%m%d_%H%M%S.wav")
            files = {"path": paths, "recording": keys, "stamp": hours, "given_site": site}
            yield pd.DataFrame(files), scores(keys, given.high, given.low, rng)


def store_as_a_run(given: argparse.Namespace) -> None:
    folder, ledger = Folder(given.study), []
    write_settings(folder, Settings(IMPORTED, []))
    source = stored.new_source(folder, [], "birdnet", stored.CLASSIFIER)
    scope = dict.fromkeys(["site", "start", "end", "hours", "without"]) | {"budget": 1, "seed": 0}
    source.current = True
    source.classifier = {"model": "birdnet", "species": "all", "scope": scope}
    for files, rows in stretches(given):
        ledger.append(files.assign(fingerprint=files["recording"]))
        stored.write_part(folder, source, files["path"][0], rows)
    same = {"source": "/archive", "format": "WAV", "channels": 1, "seconds": 3600.0}
    RECORDINGS.write(folder, pd.concat(ledger, ignore_index=True).assign(**same, seekable=True))
    stored.write_sources(folder, [source])
    with working(folder, Runner()) as work:
        classify_as_asked(work, None)


def write_tables(given: argparse.Namespace, home: Path) -> int:
    """The number of their rows."""
    headings = {
        "start": "Start (s)",
        "end": "End (s)",
        "scientific_name": "Scientific name",
        "label": "Common name",
        "probability": "Confidence",
        "file": "File",
    }
    count = 0
    for files, rows in stretches(given):
        rows = rows[rows["is_event"]].merge(files)
        rows, count = rows.assign(file="D:/field/" + rows["path"]), count + len(rows)
        for name, own in rows.groupby("path") if given.tables == "each" else [("all", rows)]:
            path = (home / name).with_suffix(".BirdNET.results.csv")
            path.parent.mkdir(exist_ok=True)
            options = pyarrow.csv.WriteOptions(include_header=not path.exists())
            table = pa.Table.from_pandas(own[list(headings)], preserve_index=False)
            with path.open("ab") as file:
                pyarrow.csv.write_csv(table.rename_columns(headings), file, options)
    return count


def time_command(name: str, *words: str) -> None:
    with tempfile.TemporaryFile() as output:
        command = [sys.executable, "-m", "ecoscape", *words]
        _, status, used = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
    seconds, gib = used.ru_utime + used.ru_stime, used.ru_maxrss / 2**20
    print(f"{name}: {gib:.2f} GiB, {seconds:.0f} CPU s, status {status}", flush=True)


def time_planning(study: str) -> None:
    fetched = []

    class Watched(Folder):
        def read(self, name: str) -> bytes | None:
            data = super().read(name)
            fetched.append(len(data or b"") * name.startswith("events/"))
            return data

    began = time.process_time()
    with working(Watched(study), Runner()) as work:
        classify_as_asked(work, None)
    seconds, sizes = time.process_time() - began, Folder(study).sizes_in("events/1")
    print(
        f"plan: {seconds:.1f} CPU s, and {sum(fetched) / 1e6:.1f} MB fetched of the "
        f"{sum(sizes.values()) / 1e6:.0f} MB in {len(sizes)} files",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("commands", nargs="*", default=["species", "validate", "report"])
    parser.add_argument("--sites", type=int, default=10)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--high", type=float, default=2, help="scores from 0.5, in a minute")
    parser.add_argument("--low", type=float, default=16, help="lower scores, in a minute")
    parser.add_argument(
        "--tables", choices=["one", "each"], help="one in all, or one for each file"
    )
    given = parser.parse_intermixed_args()
    is_new = not stored.read_sources(Folder(given.study))
    if is_new and given.tables:
        with tempfile.TemporaryDirectory() as home:
            name = f"import of {write_tables(given, Path(home)):,} rows"
            time_command(name, "events", "import", home, "-o", given.study, "--span", "0", "3600")
    elif is_new:
        if Path(given.study).exists():
            parser.error("a study that is already there needs --tables")
        store_as_a_run(given)
    for name in given.commands:
        if name == "plan":
            time_planning(given.study)
        else:
            command, *options = name.split()
            words = [command] if command == "report" else ["events", command]
            time_command(name, *words, given.study, *options)


if __name__ == "__main__":
    main()
