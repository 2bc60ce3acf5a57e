"""The real BirdNET. ECOSCAPE_TEST_BIRDNET names a folder of its weights, as `.ci/run` does."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from click.testing import CliRunner
from in_process import scheduler

from ecoscape import EcoscapeError, Study
from ecoscape.cli.events import events as command
from ecoscape.detectors.birdnet import BirdNet
from ecoscape.pipeline.events.species_filter import ALL_YEAR, weights_digest, with_ranges
from ecoscape.store.events import ALLOWED
from ecoscape.synthetic.events import sound_of

pytestmark = pytest.mark.skipif(not find_spec("ai_edge_litert"), reason="LiteRT is not installed")


@pytest.fixture(scope="module")
def weights():
    if not (folder := os.environ.get("ECOSCAPE_TEST_BIRDNET")):
        pytest.skip("ECOSCAPE_TEST_BIRDNET is not set")
    return BirdNet.find_weights(folder)


@pytest.fixture(scope="module", autouse=True)
def client():
    with scheduler(threads=1):
        yield


def detect(study, weights, *options):
    words = ["detect", study.folder, "--model", "birdnet", "--weights", Path(weights.audio).parent]
    result = CliRunner().invoke(
        command, [*map(str, words), *options, "--json"], catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def assert_scores_are_the_makers(study, weights, files):
    import birdnet

    ours = study.events.table().assign(name=lambda rows: rows["file"].map(os.path.basename))
    ours = ours.set_index(["name", "offset", "scientific_name"])["probability"]
    model = birdnet.load_custom(
        "acoustic",
        "2.4",
        "tf",
        weights.audio,
        weights.labels,
        library="litert",
        check_validity=False,
    )
    theirs = model.predict(files, top_k=None, n_workers=1, default_confidence_threshold=0.01)
    theirs = theirs.to_dataframe()
    key = [
        theirs["input"].map(os.path.basename),
        theirs["start_time"].astype(float),
        theirs["species_name"].str.split("_").str[0],
    ]
    theirs = theirs["confidence"].set_axis(pd.MultiIndex.from_arrays(key, names=ours.index.names))
    both = pd.concat([ours, theirs], axis=1).fillna(0.01)
    assert len(ours) > 20 and np.ptp(both.to_numpy(), axis=1).max() < 1e-3


def test_real_clips_give_the_makers_scores_and_the_species_of_the_place(weights, shared, tmp_path):
    field, audio = shared / "data" / "field", tmp_path / "audio"
    for site, pattern in (("jura", "*_0[5-6]0000.wav"), ("dagua", "*0325_060000.wav")):
        (audio / site).mkdir(parents=True)
        for file in (field / site).glob(pattern):
            shutil.copy(file, audio / site)
    (tmp_path / "sites.csv").write_text("site,latitude,longitude\njura,46.38,6.05\ndagua,3.7,-76.7")
    study = Study(tmp_path / "study", progress=False)
    study.index(audio, sites=tmp_path / "sites.csv")
    result = detect(study, weights, "--floor", "0.01")
    assert result["new_files"] == 3 and "non-commercial" in result["notes"][0]
    heard = study.events.table().groupby("site")["scientific_name"].agg(set)
    assert "Erithacus rubecula" in heard["jura"] - heard["dagua"]
    assert detect(study, weights, "--species", "all")["stored_scores"] > result["stored_scores"]
    assert_scores_are_the_makers(study, weights, sorted(audio.glob("*/*.wav")))


def test_a_file_of_over_a_minute_gives_the_makers_scores(weights, tmp_path):
    rng, rate = np.random.default_rng(0), 44_100
    samples = rng.normal(0, 0.003, int(64.5 * rate))
    for start in range(0, 64, 3):
        song = sound_of("bird", rate, rng)[:rate]
        samples[start * rate :][: len(song)] += 0.05 * song
    (file := tmp_path / "wood" / "20240501_060000.flac").parent.mkdir()
    soundfile.write(file, samples, rate)
    study = Study(tmp_path / "study", progress=False)
    study.index(file.parent)
    assert detect(study, weights, "--floor", "0.01")["new_hours"] == pytest.approx(64.5 / 3600)
    assert_scores_are_the_makers(study, weights, [file])


def test_ranges_know_seasons_and_let_all_but_birds_pass(weights):
    folder, digest = str(Path(weights.audio).parent), weights_digest(BirdNet(weights))
    settings = {"model": "birdnet", "species": "range", "weights": folder, "weights_digest": digest}
    place = pd.DataFrame({"latitude": [46.38], "longitude": [6.05]})
    weeks = with_ranges(ALLOWED.frame(), settings, place).set_index("label")["weeks"]
    assert [weeks["Common Swift"] >> week & 1 for week in (1, 20)] == [0, 1]
    others = ["Human vocal", "Engine", "Power tools", "Gryllus assimilis", "Gray Wolf", "Wood Frog"]
    assert (weeks[others] == ALL_YEAR).all() and "Blue Jay" not in weeks


def test_weights_are_found_by_what_they_are_and_not_by_name(weights, tmp_path):
    (tmp_path / "labels").mkdir()
    (tmp_path / "README.txt").write_text("Not the labels")
    shutil.copy(weights.audio, tmp_path / "audio-model.tflite")
    with pytest.raises(EcoscapeError, match="no .txt file with the 6,522 labels"):
        BirdNet.find_weights(str(tmp_path))
    for language in ("de", "en_us"):
        shutil.copy(weights.labels, tmp_path / "labels" / f"{language}.txt")
    found = BirdNet.find_weights(str(tmp_path))
    assert found.labels.endswith("en_us.txt")
    with pytest.raises(EcoscapeError, match="has no range model"):
        BirdNet(found).expected_at(0, 0)


def test_missing_weights_are_explained(tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    (tmp_path / "cut-short.tflite").write_bytes(b"half a download")
    with pytest.raises(EcoscapeError, match="no whole .tflite file"):
        BirdNet.find_weights(str(tmp_path))
    with pytest.raises(EcoscapeError, match="is not a folder"):
        BirdNet.find_weights(str(tmp_path / "absent"))
    monkeypatch.setattr("birdnet.load", offline)
    with pytest.raises(EcoscapeError, match="could not fetch .* --weights"):
        BirdNet.find_weights(None)
