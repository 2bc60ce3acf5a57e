"""Sound levels that come in tables: one unit in a study, and nothing that only the cube holds."""

import shutil

import pandas as pd
import pytest
import xarray as xr
from archives import cube_of, minutes_of, record_many

from ecoscape import EcoscapeError
from ecoscape.pipeline.measure.minute_tables import read_minutes

AIR, WATER, FULL_SCALE = "dB re 20 µPa", "dB re 1 µPa", "dB re full scale"


@pytest.fixture
def levels(table):
    def write(day, unit, site="a", level=40):
        rows = f"site,time,LAeq,level_unit\n{site},2024-05-0{day} 06:00,{level},{unit}\n"
        return table(rows, f"{day}.csv")

    return write


@pytest.mark.parametrize(
    ("first", "second", "site"),
    [(AIR, WATER, "a"), (AIR, FULL_SCALE, "b"), (FULL_SCALE, "dBFS", "b")],
)
def test_levels_unlike_the_studys_are_refused(study, levels, first, second, site):
    with pytest.raises(EcoscapeError, match="cannot be compared"):
        study.import_([levels(1, first), levels(2, second, site)])
    study.import_(levels(1, first))
    with pytest.raises(EcoscapeError, match=r"cannot be compared.*1\.csv.*2\.csv"):
        study.import_(levels(2, second, site))
    assert len(minutes_of(study, "seconds")) == 1 and study.check()["ok"]


def test_a_unit_has_many_spellings_and_can_be_corrected(study, levels):
    study.import_([levels(1, AIR), levels(2, "DB re. 20\xa0uPa")])
    study.import_([levels(1, WATER, level=66), levels(2, WATER, level=66)])
    notes = study.import_(levels(3, ""))["notes"]
    assert any(f"in 3.csv, so those levels are taken to be in {WATER}" in n for n in notes)
    assert len(minutes_of(study, "seconds")) == 3


def test_the_unit_outlasts_a_rename_and_a_correction_within_a_day(study, table, levels):
    rows = "".join(f"a,2024-05-01 0{hour}:00,-40,{FULL_SCALE}\n" for hour in (3, 9))
    study.import_(table("site,time,LAeq,level_unit\n" + rows))
    study.correct("a", "+1h", start="2024-05-01 06:00")
    study.rename("a", "b")
    with pytest.raises(EcoscapeError, match="cannot be compared"):
        study.import_(levels(2, AIR, "b"))
    assert not study.import_(levels(2, FULL_SCALE, "b"))["refused"]


def test_levels_are_known_in_any_letter_case(table):
    text = "site,time,LAEQ,lzeq_12.5hz,LZEQ_125HZ\na,2024-05-01 06:00,40,1,2\n"
    (minutes,) = read_minutes(table(text), None, "", None)
    assert minutes.values.iloc[0].to_dict() == {"LAeq": 40, "LZeq_12.5Hz": 1, "LZeq_125Hz": 2}


def test_a_band_that_a_table_lacks_is_not_filled_from_another(study, table):
    study.import_(table("site,time,LZeq_12.5Hz,LZeq_125Hz\na,2024-05-01 06:00,1,2\n"))
    study.import_(table("site,time,LZeq_125Hz\na,2024-05-02 06:00,3\n", "later.csv"))
    low, high = minutes_of(study, "indices")["a 2024-05-02 06:00"]
    assert pd.isna(low) and high == 3


@pytest.mark.parametrize("groups", [[None], ["levels", "level-bands"]], ids=["table", "audio"])
def test_levels_come_back_when_the_cube_and_their_source_are_gone(study, levels, audio, groups):
    if groups == [None]:
        study.import_(path := levels(1, AIR))
        path.unlink()
    else:
        record_many(audio / "A", "2024-03-10", 2)
        study.index(audio, add_sets=["levels"], sounds=False)
        shutil.rmtree(audio)
    before = [cube_of(study, group) for group in groups]
    shutil.rmtree(study.folder.path("cube.zarr"))
    study.refresh()
    for group, cube in zip(groups, before, strict=True):
        assert cube["indices"].notnull().any()
        xr.testing.assert_equal(cube_of(study, group), cube)
