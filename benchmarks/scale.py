"""Every command on a day's study, one of the paper's size and one of ten times that.

    python benchmarks/scale.py [day] [paper] [tenfold] [--keep FOLDER] [--only WORD...] [--python]

The studies hold synthesised indices, sounds and sound levels. Each command runs once, in a new
process. `--python` times the methods instead, in one process that has loaded its libraries.
"""

import argparse
import os
import shlex
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

import numpy as np
from timing import ECOSCAPE, choose_processor, cost

from ecoscape import EcoscapeError, Study
from ecoscape.levels.catalog import BAND_NAMES
from ecoscape.pipeline.measure.levels_set import levels_set
from ecoscape.sounds.catalog import MODEL_VERSION, SOUNDS
from ecoscape.store.cube import Cube, day_number
from ecoscape.store.cube.chunks import enter_chunks
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import DAYS
from ecoscape.store.settings import read_settings, write_settings
from ecoscape.store.variables import LEVEL_BANDS, LEVELS_SET, compact_bands
from ecoscape.synthetic.year import FIRST_DAY, synthetic_minutes, synthetic_sites

# Sites and days, with every minute recorded.
SIZES = {"day": (1, 1), "paper": (2, 398), "tenfold": (6, 1290)}
SEED, LABELS = 41, 2000

BUILDING = {
    "import": "import minutes.parquet -o study --sites sites.csv --profile field",
    "cluster": "cluster study",
}
# The options of each kind of summary and figure.
KINDS: list[tuple[str, dict[str, str]]] = [
    ("daily", {}),
    ("hourly", {"by": "sound", "without": "rain,wind"}),
    ("sunrise", {"index": "ACI", "group": "habitat"}),
    ("monthly", {"by": "sound", "group": "habitat"}),
    ("groups", {"index": "ACI", "group": "season"}),
    ("map", {"index": "ACI"}),
    ("trend", {"index": "LAeq"}),
    ("trend", {"by": "sound"}),
    ("onset", {"by": "sound", "clusters": "birds"}),
    ("levels", {}),
    ("long-term-spectrogram", {}),
    ("percentile-spectra", {}),
    ("engine-noise", {}),
]
COMMANDS = {
    "report": "report study",
    "status": "status study",
    "check": "check study",
    **{
        " ".join(["summary", kind, *options.values()]): f"summary study {kind} --to out.parquet "
        + " ".join(f"--{name} {value}" for name, value in options.items())
        for kind, options in KINDS
    },
    "plot diel": "plot study diel --by sound --to out.png",
    "plot onset": "plot study onset --by sound --clusters birds --to out.png",
    "plot long-term-spectrogram": "plot study long-term-spectrogram --to out.png",
    "compare": "compare study --group season -o comparison",
    "table by month": "table study --per site,month --to out.csv",
    "table by hour": "table study --per hour --to out.parquet",
    "export Parquet": "export study --to out.parquet",
    "export CSV": "export study --to out.csv",
    "export NetCDF": "export study --to out.nc",
    "update": "update study",
    "update again": "update study",
    "sounds": "sounds study --labels labels.csv",
    "tune": "tune study",
}
WITH_WORKERS = ("import", "cluster", "report", "check", "update", "sounds", "tune")


def methods(study: Study, second: Study) -> dict[str, Callable[[], object]]:
    """The minutes are imported into `second`, which does not have them yet."""

    def summary(kind: str, options: dict[str, str]) -> Callable[[], object]:
        return lambda: study.summary(kind, **options)

    return {
        "status": study.status,
        "check": study.check,
        **{
            " ".join(["summary", k, *options.values()]): summary(k, options) for k, options in KINDS
        },
        "plot diel": lambda: study.plot("diel", by="sound", to="out.png"),
        "compare": lambda: study.compare("comparison", group="season"),
        "table by month": lambda: study.table("site,month"),
        "table by hour": lambda: study.table("hour"),
        "export Parquet": lambda: study.export("out.parquet"),
        "export CSV": lambda: study.export("out.csv"),
        "export NetCDF": lambda: study.export("out.nc"),
        "report": study.report,
        "update": study.update,
        "update again": study.update,
        "sounds": lambda: study.sounds("labels.csv"),
        "tune": study.tune,
        "import": lambda: second.import_("minutes.parquet", sites="sites.csv", profile="field"),
        "cluster": second.cluster,
    }


def write_tables(sites: int, days: int) -> None:
    rng, minutes = np.random.default_rng(SEED), synthetic_minutes(sites, days, SEED)
    source = minutes.pop("truth").astype("category")
    source = source.cat.rename_categories({"planes": "engines"})
    for sound in SOUNDS:
        evidence = np.where(source == sound, 2, -3) + rng.standard_normal(len(source), np.float32)
        minutes[f"p_{sound}"] = (1 / (1 + np.exp(-evidence))).astype(np.float32)
    minutes["sounds_model"] = MODEL_VERSION
    minutes.to_parquet("minutes.parquet", row_group_size=500_000)
    first = minutes.head(1440)
    first[first["time"].dt.normalize() == FIRST_DAY].to_parquet("first.parquet")
    labels = (
        minutes[["site", "time"]]
        .assign(label=source)
        .sample(min(LABELS, len(source) // 4), random_state=SEED)
    )
    labels.to_csv("labels.csv", index=False)
    synthetic_sites(sites).assign(full_scale=120, medium="air").to_csv("sites.csv", index=False)


def begin_with_levels(study: Study) -> None:
    """A study of the first day, with the set `levels`, so that the import makes room for them."""
    study.import_("first.parquet", profile="field")
    settings = read_settings(study.folder)
    settings.sets[LEVELS_SET] = levels_set()
    write_settings(study.folder, settings)


def add_levels(folder: Folder) -> None:
    """Only audio gives the set `levels`, so made-up ones go straight into the cube."""
    rng, settings = np.random.default_rng(SEED), read_settings(folder)
    cube, days, written = Cube.open(folder, settings), DAYS.read(folder), []
    # Above 10 kHz there is nothing, as at a sample rate of 22.05 kHz.
    slope = np.where(np.arange(len(BAND_NAMES)) < 30, -0.5 * np.arange(len(BAND_NAMES)), np.nan)
    for site, day in zip(days["site"], day_number(days["day"]).tolist(), strict=True):
        background = cube.read("indices", site, [day])[0, :, :1] - 30
        broadband = background + np.array([6, 3, 5, 1, -2, 14])
        bands = compact_bands(background + slope + 4 * rng.random((1440, len(slope)), np.float32))
        written.append(cube.write(f"{LEVELS_SET}/indices", site, day, broadband))
        written.append(cube.write(f"{LEVEL_BANDS}/indices", site, day, bands))
    enter_chunks(folder, written)


def time_command(name: str, command: str, workers: int) -> None:
    words = shlex.split(command)
    if words[0] in WITH_WORKERS:
        words += ["--workers", str(workers)]
    try:
        used = cost(*ECOSCAPE, *words)
    except SystemExit as refusal:  # A day's study is too small for some of them.
        print(f"{name:36}{str(refusal).strip().splitlines()[-1]}", flush=True)
    else:
        print(f"{name:36}{used.seconds:8.1f}{used.cpu_seconds:8.1f}{used.gib:8.2f}", flush=True)


def time_method(name: str, method: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), time.process_time()
    try:
        method()
    except EcoscapeError as refusal:
        print(f"{name:36}{refusal}", flush=True)
    else:
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{name:36}{wall:8.2f}{cpu:8.2f}", flush=True)


def time_study(size: str, given: argparse.Namespace) -> None:
    """In the current folder, where it builds the study unless one is there."""

    def is_wanted(name: str) -> bool:
        return given.only is None or any(word in name for word in given.only)

    print(f"\n{size:36}{'wall s':>8}{'CPU s':>8}{'GiB':>8}", flush=True)
    study = Study("study", workers=given.workers, progress=False)
    if not os.path.exists("study"):
        write_tables(*SIZES[size])
        begin_with_levels(study)
        for name, command in BUILDING.items():
            time_command(name, command, given.workers)
        add_levels(study.folder)
    if given.python:
        study.summary("clusters")  # This loads the libraries.
        with tempfile.TemporaryDirectory() as empty:
            second = Study(Path(empty, "study"), workers=given.workers, progress=False)
            begin_with_levels(second)
            for name, method in methods(study, second).items():
                if is_wanted(name):
                    time_method(name, method)
    else:
        for name in filter(is_wanted, COMMANDS):
            time_command(name, COMMANDS[name], given.workers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sizes", nargs="*", help=", ".join(SIZES))
    parser.add_argument("--keep", type=Path, help="a folder that keeps the studies for next time")
    parser.add_argument("--only", nargs="*", help="time only what has one of these in its name")
    parser.add_argument("--python", action="store_true")
    parser.add_argument("--workers", type=int, default=1)
    given = parser.parse_args()
    choose_processor(avx2=False)
    with tempfile.TemporaryDirectory() as scratch:
        for size in given.sizes or SIZES:
            (home := (given.keep or Path(scratch)) / size).mkdir(parents=True, exist_ok=True)
            with chdir(home):
                time_study(size, given)


if __name__ == "__main__":
    main()
