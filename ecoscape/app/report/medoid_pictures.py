"""A small spectrogram of each cluster's most typical minute, which outlasts the audio."""

import base64
import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import soxr
from PIL import Image

from ecoscape.app.spectrogram import spectrogram_image
from ecoscape.errors import EcoscapeError
from ecoscape.indices.catalog import SAMPLE_RATE
from ecoscape.pipeline.naming.clips import read_sound
from ecoscape.pipeline.naming.minutes import Minute, Minutes
from ecoscape.store.folder import Folder
from ecoscape.store.report.medoid_pictures import MEDOID_PICTURES, keep_pictures
from ecoscape.summaries.sounds.minutes import FAINT_CHANCE, heard_on_days
from ecoscape.summaries.unwanted import VOICES
from ecoscape.summaries.view import StudyView

_COLUMNS, _ROWS, _LEAST_RANGE_DB = 240, 64, 30
# Speech can be rebuilt from a fine spectrogram. Columns this long are longer than a syllable.
_BLURRED_SECONDS = 0.25


def medoid_pictures(folder: Folder, view: StudyView, keep: bool) -> pd.DataFrame:
    """By cluster: `jpeg` in base 64, `seconds` and `top_hz`, for those that have one.

    Audio on another machine is never fetched. With `keep`, new pictures are stored in the study.
    """
    if view.clusters is None or view.spectra is None:
        return MEDOID_PICTURES.frame()
    kept, minutes, rows = MEDOID_PICTURES.frame(), Minutes(folder), {}
    with suppress(EcoscapeError):  # A damaged store of pictures is only made again.
        kept = MEDOID_PICTURES.read(folder)
    known = {row["key"]: row for row in kept.to_dict("records")}
    medoids = view.clusters[["medoid_site", "medoid_time"]].to_dataframe().dropna()
    for cluster, site, time in medoids.itertuples():
        minute = minutes.at(site, time)
        if minute.cluster != cluster:  # Such as a minute that someone has excluded since.
            continue
        blurred = _may_hold_speech(view, minute)
        key = f"{minute.segment} {minute.span.channel} {'blurred' if blurred else 'fine'}"
        with suppress(EcoscapeError):
            rows[cluster] = known.get(key) or {"key": key, **_draw(minute, blurred)}
    pictures = MEDOID_PICTURES.frame(list(rows.values())).assign(model=view.settings["model"])
    # Those of earlier models stay, since a fit can be undone after the audio has gone.
    is_earlier = kept["model"] != view.settings["model"]
    if keep and set(pictures["key"]) != set(kept["key"][~is_earlier]):
        with suppress(EcoscapeError):  # A study that may only be read can still be reported on.
            keep_pictures(folder, MEDOID_PICTURES.join(kept[is_earlier], pictures))
    return pictures.set_axis(list(rows))


def _may_hold_speech(view: StudyView, minute: Minute) -> bool:
    """Unless the shipped model rules it out, and no person or own model has heard it."""
    if VOICES not in view.sounds or not minute.indices.get("p_voices", 1) < FAINT_CHANCE:
        return True
    day = np.array([minute.time.date()], "datetime64[D]")
    heard = heard_on_days(view, minute.site, VOICES, day).heard
    return bool(heard[0, 60 * minute.time.hour + minute.time.minute])


def _draw(minute: Minute, blurred: bool) -> dict[str, object]:
    sound = read_sound(minute.span)
    if sound.rate > SAMPLE_RATE:
        samples = soxr.resample(sound.samples, sound.rate, SAMPLE_RATE, "LQ")
        sound = replace(sound, samples=samples, rate=SAMPLE_RATE)
    columns = min(max(int(sound.seconds / _BLURRED_SECONDS), 1), _COLUMNS) if blurred else _COLUMNS
    image = spectrogram_image(sound, columns, _LEAST_RANGE_DB).convert("RGB")
    file = io.BytesIO()
    image.resize((columns, _ROWS), Image.Resampling.BOX).save(file, "JPEG", quality=70)
    jpeg = base64.b64encode(file.getvalue()).decode()
    return {"jpeg": jpeg, "seconds": sound.seconds, "top_hz": sound.rate / 2}
