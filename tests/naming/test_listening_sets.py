import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile as sf
from archives import record
from in_process import scheduler
from naming.small_study import LONG, TIMES, cluster_of, kind_at, pitch_at, pitch_of, tone

from ecoscape import Study
from ecoscape.errors import EcoscapeError
from ecoscape.pipeline.naming import clips as audio
from ecoscape.pipeline.naming.minutes import Minutes
from ecoscape.store.ledger import RECORDINGS


def sheet_in(folder):
    return pd.read_csv(folder / "sheet.csv", dtype=str, keep_default_na=False)


def say_audio_is_at(study, source):
    RECORDINGS.write(study.folder, RECORDINGS.read(study.folder).assign(source=str(source)))


def test_each_file_is_its_own_minute_and_channel(study, tmp_path):
    assert study.samples(tmp_path / "set")["files"] == 39
    sheet = sheet_in(tmp_path / "set")
    assert (sheet["number"] == "0").sum() == 3
    for row in sheet.itertuples():
        time = pd.Timestamp(row.time)
        expected = pitch_at(time) if row.site == "marsh" else 4000 + 1000 * LONG.get_loc(time)
        assert pitch_of((tmp_path / "set" / row.file).read_bytes()) == expected


def test_a_new_set_replaces_an_unanswered_one(study, tmp_path):
    study.samples(tmp_path, count=3)
    study.samples(tmp_path, count=1, seed=1, clusters="2")
    written = {path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("cluster-*/*")}
    assert written == set(sheet_in(tmp_path)["file"]) and len(written) == 2


def test_the_draw_is_seeded_nested_and_even(original):
    minutes = Minutes(original.folder)
    few, more = minutes.listening_set(3), Minutes(original.folder).listening_set(6)
    assert few.equals(more[more["number"] <= 3].reset_index(drop=True))
    draws = pd.concat(minutes.listening_set(4, seed) for seed in range(40)).query("number > 0")
    times = draws[draws["cluster"] == cluster_of(original, "rain")]["time"].value_counts()
    assert len(times) == 11 and times.max() < 26  # Each is expected 14.5 times.


def test_the_sheet_comes_back_and_follows_a_clock_correction(study, tmp_path):
    study.samples(tmp_path / "set", count=3)
    sheet, rain = sheet_in(tmp_path / "set"), cluster_of(study, "rain")
    mine = sheet.index[sheet["cluster"] == str(rain)]
    sheet.loc[mine, "heard"] = ["Rain", "rain, wind", "RAIN", "birds"]
    sheet.loc[mine[2], "name"] = "downpour"
    sheet["time"] = "03/10/2024 04:00"  # As a spreadsheet may leave it.
    sheet.to_csv(tmp_path / "set" / "sheet.csv", sep=";", index=False)
    study.correct("marsh", "+5h")
    assert study.read_samples(tmp_path / "set")["heard"] == 4
    study.rename("marsh", "fen")
    row = study.names().loc[rain]
    assert row[["name", "listened", "heard", "purity"]].tolist() == ["downpour", 4, "rain", 0.75]
    with pytest.raises(EcoscapeError, match="someone's work"):
        study.samples(tmp_path / "set")


def test_rows_typed_into_the_table_of_heard_minutes_count(study):
    rows = "".join(f"Marsh,{time},{kind_at(time)}\n" for time in TIMES[:6])
    Path(study.folder.path("heard.csv")).write_text("site,time,heard\n" + rows)
    assert study.names().loc[cluster_of(study, "birds"), ["listened", "heard"]].tolist() == [
        *(2, "birds")
    ]


def test_offline_audio_is_named_and_can_be_pointed_to(study, original, tmp_path):
    say_audio_is_at(study, tmp_path / "unplugged")
    with pytest.raises(EcoscapeError, match=r"offline.*unplugged.*\.wav"):
        study.samples(tmp_path / "set", count=0)
    real = Path(original.folder.location).with_name("audio")
    assert study.samples(tmp_path / "set", count=0, audio=real)["files"] == 3


def test_only_the_file_that_was_indexed_is_decoded(study, tmp_path):
    record(tmp_path / "other" / "marsh" / "20240310_000000.wav")
    say_audio_is_at(study, tmp_path / "other")
    with pytest.raises(EcoscapeError, match="no longer the file that was indexed"):
        audio.read_sound(Minutes(study.folder).at("marsh", TIMES[0]).span)


def test_a_url_is_fetched_only_when_allowed(study, original):
    import fsspec

    file = Path(original.folder.location).with_name("audio") / "marsh" / "20240310_000000.wav"
    with fsspec.open("memory://listening/marsh/20240310_000000.wav", "wb") as copy:
        shutil.copyfileobj(file.open("rb"), copy)
    say_audio_is_at(study, "memory://listening")
    span = Minutes(study.folder).at("marsh", TIMES[0]).span
    with pytest.raises(EcoscapeError, match="--remote-audio"):
        audio.read_sound(span)
    assert pitch_of(audio.read_sound(span, remote=True).wav()) == pitch_at(TIMES[0])


def test_imported_minutes_are_listed_without_audio(tmp_path):
    values = np.random.default_rng(0).random((len(TIMES), 2))
    rows = pd.DataFrame(values, columns=["a", "b"]).assign(site="x", time=TIMES)
    rows.to_csv(tmp_path / "minutes.csv", index=False)
    study = Study(tmp_path / "imported", progress=False)
    with scheduler():
        study.import_(tmp_path / "minutes.csv")
        study.cluster(k1=6, k2=2)
    with pytest.raises(EcoscapeError, match="came from a table"):
        study.samples(tmp_path / "set", count=2)
    assert len(sheet_in(tmp_path / "set")) == 6


def test_a_quiet_recording_with_a_click_and_an_offset_is_made_audible(tmp_path):
    samples = (tone(3000, 20, "quiet") + 900) / np.float32(32768)
    samples[5000] = 1
    raised = audio.amplified(audio.Sound(samples, 22_050, "", 0))
    (tmp_path / "a.wav").write_bytes(raised.wav())
    assert 0.05 < sf.read(tmp_path / "a.wav")[0].std() < 0.4
    assert pitch_of(raised.wav()) == 3000
    assert not audio.amplified(audio.Sound(np.zeros(9, np.float32), 8000, "", 0)).samples.any()


def test_ultrasound_is_resampled_or_slowed():
    samples = tone(2000, 12, "quiet", 250_000) / np.float32(32768)
    samples[2_500_000:2_750_000] += tone(45_000, 1, "birds", 250_000) / np.float32(32768)
    sound = audio.Sound(samples, 250_000, "", 60)
    assert (audio.audible(sound).rate, pitch_of(audio.audible(sound).wav())) == (48_000, 2000)
    assert (audio.slowed(sound).offset, pitch_of(audio.slowed(sound).wav())) == (66, 4500)
