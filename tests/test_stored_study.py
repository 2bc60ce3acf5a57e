"""Studies as released versions stored them. Each must open, whole, in every later version.

Never make these again. When the format changes, add one, and a migration for the others.
"""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from archives import cube_of

from ecoscape import EcoscapeError, Study

STORED = sorted((Path(__file__).parent / "stored").glob("*.zip"))
# From format 2 on, what these gave is stored beside the study too.
FURTHER_TABLES = {
    "examined": lambda study: study.events.examined(),
    "levels": lambda study: study.summary("levels", as_frame=True),
    "bands": lambda study: study.group("level-bands").to_series().dropna().reset_index(),
    "species": lambda study: study.events.species(source="birdnet"),
}


@pytest.fixture(params=STORED, ids=lambda path: path.stem)
def home(request, tmp_path):
    """`study`, whose synthesised audio is gone, and what it exported when it was made."""
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def assert_whole(study, home):
    study.export(home / "now.parquet")
    then, now = (pd.read_parquet(home / f"{when}.parquet") for when in ("minutes", "now"))
    kept = then.columns.drop("file")
    pd.testing.assert_frame_equal(now[kept], then[kept], atol=1e-5)
    events = pd.read_parquet(home / "events.parquet")
    pd.testing.assert_frame_equal(study.events.table()[events.columns], events)
    assert study.group("spectra").notnull().any(["spectral_index", "frequency"]).sum() == len(then)
    for name, read in FURTHER_TABLES.items():
        if (home / f"{name}.parquet").exists():
            table = pd.read_parquet(home / f"{name}.parquet")
            pd.testing.assert_frame_equal(read(study)[table.columns], table, check_dtype=False)


def test_it_opens_with_its_minutes_names_models_and_events(home):
    study = Study(home / "study", progress=False)
    typed = {path: path.read_bytes() for path in home.glob("study/*.csv")}
    assert_whole(study, home)
    assert study.check()["ok"]
    assert {path: path.read_bytes() for path in typed} == typed
    assert study.status()["models"] == [1, 2]
    assert study.summary("tuning")["silhouette"].notnull().any()
    assert "dawn chorus" in Path(study.report()).read_text("utf-8")


def test_its_cube_can_be_laid_out_and_labelled_again_from_its_segments(home):
    before = cube_of(home / "study")
    shutil.rmtree(home / "study/cube.zarr")
    study = Study(home / "study", progress=False)
    assert study.refresh()["files"]["waiting"] == 0
    assert_whole(study, home)
    assert cube_of(study).drop_vars("novelty").equals(before.drop_vars("novelty"))


def test_a_later_format_is_refused(home):
    settings = home / "study/study.json"
    settings.write_text(settings.read_text().replace('_format": ', '_format": 10'))
    with pytest.raises(EcoscapeError, match="Upgrade ecoscape"):
        Study(home / "study").status()
