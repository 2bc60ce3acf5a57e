"""M4A, AAC and the other formats that PyAV reads."""

from datetime import datetime
from functools import cache

import fsspec
import numpy as np
import pytest
from recordings.audio_files import RATE, by_ffmpeg, header_of, salvage, save, sound, whole
from recordings.test_probing import mutate

from ecoscape.recordings import ffmpeg
from ecoscape.recordings.decoding import read_segments, read_span
from ecoscape.recordings.reasons import SkipReason

pytest.importorskip("av")
DAWN = datetime(2024, 3, 10, 5, 30)
CLICK = 61 * RATE + 7


@cache
def with_click(format, codec="aac", **options):
    samples = sound(150) // 50
    samples[CLICK] = 30_000
    return by_ffmpeg(samples, format, codec, **options)


@pytest.mark.parametrize(
    ("name", "format", "options"),
    [("a.m4a", "ipod", {}), ("a.m4a", "ipod", {"use_editlist": "0"}), ("a.aac", "adts", {})],
)
def test_the_encoders_delay_is_removed(tmp_path, name, format, options):
    path = save(tmp_path, with_click(format, **options), name)
    samples = whole(path)
    assert samples.argmax() == CLICK
    assert len(samples) == header_of(path).frames
    assert 0 <= len(samples) - 150 * RATE < (1024 if format == "adts" else 1)
    assert read_span(path, 61, 1)[0].argmax() == 7


@pytest.mark.parametrize(
    ("name", "format", "codec"), [("a.m4a", "ipod", "alac"), ("a.wv", "wv", "wavpack")]
)
def test_lossless_formats_give_the_same_samples(tmp_path, name, format, codec):
    truth = sound(3, channels=2)
    assert np.array_equal(
        whole(save(tmp_path, by_ffmpeg(truth, format, codec), name)) * 32768, truth
    )


@pytest.mark.parametrize(
    ("name", "format", "codec"), [("a.wma", "asf", "wmav2"), ("a.webm", "webm", "libopus")]
)
def test_other_formats_have_their_length(tmp_path, name, format, codec):
    path = save(tmp_path, by_ffmpeg(sound(5), format, codec), name)
    found = header_of(path)
    assert found.frames / found.sample_rate == pytest.approx(5, abs=0.2)
    assert len(whole(path)) / found.sample_rate == pytest.approx(5, abs=0.2)


@pytest.mark.parametrize(("codec", "lossy"), [("aac", True), ("alac", False)])
def test_clipping_is_judged_as_the_codec_needs(tmp_path, codec, lossy):
    (segment,) = read_segments(save(tmp_path, by_ffmpeg(sound(1), codec=codec), "a.m4a"))
    assert segment.lossy is lossy


def test_a_remote_file(tmp_path):
    fsspec.filesystem("memory").pipe("/phone/a.m4a", with_click("ipod"))
    assert whole("memory://phone/a.m4a").argmax() == CLICK


def test_creation_times_and_positions(tmp_path):
    def found(tags, handler=None):
        return header_of(save(tmp_path, by_ffmpeg(sound(10), tags=tags, handler=handler), "a.m4a"))

    created = {"creation_time": "2024-03-10T05:30:00Z"}
    assert found({}).stamp is None
    assert found(created).stamp == (DAWN, 0)
    assert found({"creation_time": "2024-03-10T05:30:10Z"}, "SoundHandle").stamp == (DAWN, 0)
    shared_later = {"creation_time": "2024-04-01T00:00:00Z", "date": "2024-03-10T05:30:00+0100"}
    assert found(shared_later).stamp == (DAWN, 3600)
    assert found({"location": "+42.5000-076.5000/"}).longitude == -76.5


def test_tags_that_are_not_utf8_cost_neither_the_sound_nor_the_time(tmp_path):
    tags = {"creation_time": "2024-03-10T05:30:00Z", "comment": "for_t", "artist": "for_t"}
    data = by_ffmpeg(sound(10), tags=tags, handler="for_t")
    header = header_of(save(tmp_path, data.replace(b"for_t", "forêt".encode("latin-1")), "a.m4a"))
    assert (header.problem, header.stamp) == (None, (DAWN, 0))


def test_damage_never_moves_later_sound(tmp_path):
    def holed(data):
        at = len(data) // 4
        return data[:at] + b"\x55" * 3000 + data[at + 3000 :]

    segments, damage = salvage(save(tmp_path, holed(with_click("ipod")), "a.m4a"))
    assert "cannot be decoded" in damage
    assert segments[1].argmax() == CLICK - 60 * RATE
    segments, damage = salvage(save(tmp_path, holed(with_click("adts")), "a.aac"))
    assert (list(segments), "time of what follows" in damage) == ([0], True)


def test_files_that_were_cut_short(tmp_path):
    assert "no index" in str(
        header_of(save(tmp_path, with_click("ipod")[:200_000], "a.m4a")).problem
    )


def test_without_the_extra_the_reason_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setattr(ffmpeg, "is_installed", lambda: False)
    problem = header_of(save(tmp_path, with_click("ipod"), "a.m4a")).problem
    assert problem.code == SkipReason.NEEDS_EXTRA
    assert 'pip install "ecoscape[m4a]"' in str(problem)


@pytest.mark.parametrize(("name", "format"), [("a.m4a", "ipod"), ("a.aac", "adts")])
def test_fuzzed_files_are_read_or_refused(tmp_path, name, format):
    random, usable = np.random.default_rng(1), 0
    seed = by_ffmpeg(sound(1), format, tags={"creation_time": "2024-03-10T05:30:00Z"})
    for _ in range(200):
        path = save(tmp_path, mutate(seed, random), name)
        if not header_of(path).problem:
            assert any(salvage(path, 0, 3))
            usable += 1
    assert 0 < usable < 200
