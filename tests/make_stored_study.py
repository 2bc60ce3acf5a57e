"""Makes the study that a release with a new format adds to tests/stored.

    python tests/make_stored_study.py /example

It is built in that new folder, whose path the study records. It uses every kind of stored file.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from archives import record, sound
from in_process import scheduler
from manual_inputs import BirdNetWithoutWeights, fill_in
from test_stored_study import FURTHER_TABLES

from ecoscape import Study
from ecoscape.detectors import birdnet
from ecoscape.events import train
from ecoscape.store.migration import FORMAT_VERSION
from ecoscape.synthetic.events import write_clips
from ecoscape.synthetic.scenes import SoundBank, Soundscape, to_int16

RATE = 22_050
SITES = """\
site,latitude,longitude,timezone,start,end,habitat,water,full_scale
Ridge,-26.25,152.55,UTC+10,2024-03-01,2024-03-10,woodland,low,120
Ridge,-26.25,152.55,UTC+10,2024-03-11,2024-03-31,woodland,high,114
creek,-26.32,152.51,UTC+10,,,rainforest,low,120
"""
HEARD_AT = {
    "01:00": Soundscape(insects=1),
    "02:00": Soundscape(insects=0.6),
    "05:30": Soundscape(birds=1.4),
    "06:15": Soundscape(birds=1),
    "07:00": Soundscape(birds=0.6),
    "13:00": Soundscape(cicadas=1),
}


def index(home):
    bank, random, audio = SoundBank(RATE), np.random.default_rng(0), home / "audio"
    for site in ("Ridge", "creek"):
        for day in ("2024-03-10", "2024-03-11"):
            for hour, heard in HEARD_AT.items():
                name = f"{site}/{pd.Timestamp(f'{day} {hour}'):%Y%m%d_%H%M%S}.wav"
                record(audio / name, samples=to_int16(bank.record(heard, 4, random)))
    (audio / "Ridge/20240310_230000.wav").write_text("damaged")
    (home / "sites.csv").write_text(SITES)
    study = Study(home / "study", progress=False)
    study.index(audio, sites=home / "sites.csv", add_sets=["levels", "maad", "mixed"])
    for hour in range(4):
        stereo = np.column_stack([sound(4, hour), sound(4, hour + 10)])
        record(audio / f"Ridge/20240312_0{hour}0000.wav", samples=stereo)
    study.index(audio)
    study.rename("creek", "Creek")
    study.correct("Creek", "+10min")
    study.channel("Ridge", 2, start="2024-03-12")
    study.exclude("Ridge", "a visit", start="2024-03-11 12:00", end="2024-03-11 14:00")
    study.drop("Creek", start="2024-03-11 12:00", end="2024-03-11 14:00", reason="a test")
    return study


def cluster_and_listen(study, home):
    study.cluster(k1=12, k2=3)
    study.cluster(k1=12, k2=4)
    study.tune(k1=12, k2=[3, 4])
    study.name(1, "dawn chorus", category="birds")
    fill_in(sheet := study.samples(home / "samples", count=1)["sheet"])
    study.read_samples(sheet)
    minutes = study.export()[["site", "time"]][:-3]  # Some are left to be asked for.
    heard = np.where(minutes["time"].dt.hour.between(5, 7), "chorus", "insect")
    minutes.assign(heard=heard).to_csv(home / "labelled.csv", index=False)
    study.sounds(home / "labelled.csv", codes={"insect": "insects"})
    study.sounds(ask=home / "questions", count=2)
    (home / "study/matches.csv").write_text(
        "example_site,example_time,site,time,answer\n"
        "Ridge,2024-03-10 05:30,Ridge,2024-03-11 05:30,yes\n"
    )


def find_events(study, home):
    (home / "results.csv").write_text(
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        "0,3,Strix aluco,Tawny Owl,0.9,D:/cards/Ridge/20240310_010000.wav\n"
        "0,3,Strix aluco,Tawny Owl,0.8,D:/cards/Ridge/20240313_010000.wav\n"
    )
    study.events.import_(home / "results.csv", source="colleague")
    study.events.detect(train(write_clips(home / "clips", each=4))[0])
    birdnet.BirdNet = BirdNetWithoutWeights
    study.events.detect("birdnet", budget=0.7)
    study.events.validate("birdnet", out=home / "checks", count=2)
    fill_in(home / "checks/sheet.csv")
    study.events.validate("birdnet", read=home / "checks/sheet.csv", precision=0.8)


def main(home):
    target = Path(__file__).parent / f"stored/format-{FORMAT_VERSION}"
    if target.with_suffix(".zip").exists():
        raise SystemExit(f"{target}.zip is already there, and is never made again.")
    home.mkdir()
    with scheduler(threads=1):
        study = index(home)
        cluster_and_listen(study, home)
        find_events(study, home)
        study.report(coordinates=False)
    (kept := home / "kept").mkdir()
    study.export(kept / "minutes.parquet")
    study.events.table().to_parquet(kept / "events.parquet")
    for name, read in FURTHER_TABLES.items():
        read(study).to_parquet(kept / f"{name}.parquet")
    (home / "study/report.html").unlink()  # It is large, and is made again from the rest.
    shutil.move(home / "study", kept)
    shutil.make_archive(target, "zip", kept)
    shutil.rmtree(home)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
