"""A tiny study whose every minute can be told from the others by its pitch."""

import io
import shutil

import numpy as np
import pandas as pd
import soundfile as sf
from archives import record
from in_process import scheduler

from ecoscape import Study

RATE = 22_050
TIMES = pd.date_range("2024-03-10", periods=36, freq="2h")
# One file of three minutes, whose second channel is the one to hear.
LONG = pd.date_range("2024-03-10 12:00", periods=3, freq="min")


def pitch_at(time):
    return 1500 + 50 * TIMES.get_loc(time)


def kind_at(time):
    return ("quiet", "rain", "birds")[TIMES.get_loc(time) % 3]


def tone(pitch, seconds, kind="birds", rate=RATE):
    time = np.arange(seconds * rate) / rate
    noise, level = {"quiet": (3, 5), "rain": (2500, 2500), "birds": (40, 6000)}[kind]
    gate = time % 0.5 < 0.15 if kind == "birds" else 1
    wave = level * gate * np.sin(2 * np.pi * pitch * time)
    return (wave + np.random.default_rng(pitch).normal(0, noise, len(time))).astype(np.int16)


def pitch_of(wav):
    samples, rate = sf.read(io.BytesIO(wav))
    return round(np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples))


def build(home):
    for time in TIMES:
        samples = tone(pitch_at(time), 2, kind_at(time))
        record(home / "audio" / "marsh" / f"{time:%Y%m%d_%H%M%S}.wav", samples=samples)
    right = np.concatenate([tone(pitch, 60) for pitch in (4000, 5000, 6000)])
    stereo = np.column_stack([tone(900, 180), right])
    record(home / "audio" / "hill" / "20240310_120000.wav", samples=stereo)
    study = Study(home / "study", progress=False)
    with scheduler():
        study.index(home / "audio")
        study.channel("hill", 2)
        study.cluster(k1=12, k2=3, indices="BGN,SNR,ACT")
    return study


def copy_of(study, home):
    return Study(shutil.copytree(study.folder.location, home / "study"), progress=False)


def cluster_of(study, kind):
    """The cluster that holds all of marsh's minutes of this kind."""
    labels = study.cube["cluster"].sel(site="marsh").compute()
    (cluster,) = {
        int(labels.sel(day=time.normalize(), minute=60 * time.hour))
        for time in TIMES
        if kind_at(time) == kind
    }
    return cluster


def import_detections(study, home):
    """Wrens in marsh's minutes of birds, and one owl. Gives the wrens' cluster."""
    rows = [(time, "Wren", 0.15 + 0.1 * min(n, 7) + n / 100) for n, time in enumerate(TIMES[2::3])]
    lines = [
        f"marsh/{time:%Y%m%d_%H%M%S}.wav,0,2,{label},{score}\n"
        for time, label, score in [*rows, (TIMES[0], "<i>Owl", 0.9)]
    ]
    (home / "birdnet.csv").write_text("file,start,end,common name,confidence\n" + "".join(lines))
    study.events.import_(home / "birdnet.csv")
    return cluster_of(study, "birds")
