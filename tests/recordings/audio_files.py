"""Audio files built byte by byte, whole or damaged."""

import io
import os
import struct
from functools import cache

import numpy as np
import soundfile

from ecoscape.recordings.decoding import Damaged, read_segments
from ecoscape.recordings.probing import probe

RATE = 8000


@cache
def sound(seconds, rate=RATE, channels=1):
    """Noise whose level changes ten times a second, so that a variable bit rate does vary."""
    random = np.random.default_rng(0)
    frames = round(seconds * rate)
    level = np.repeat(random.random(frames * 10 // rate + 2) ** 3, rate // 10)[:frames, None]
    return (random.normal(0, 3000, (frames, channels)) * (level + 0.002)).astype(np.int16)


def encode(samples, rate=RATE, format="WAV", **options):
    file = io.BytesIO()
    channels = 1 if samples.ndim == 1 else samples.shape[1]
    with soundfile.SoundFile(file, "w", rate, channels, format=format, **options) as encoder:
        # Vorbis copies what it is given to the stack, which is small on Windows.
        for start in range(0, len(samples), 100_000):
            encoder.write(samples[start : start + 100_000])
    return file.getvalue()


@cache
def flac(seconds):
    return encode(sound(seconds), format="FLAC")


@cache
def mp3(seconds, rate=RATE, channels=1, mode="VARIABLE"):
    samples = sound(seconds, rate, channels)
    return encode(samples, rate, "MP3", bitrate_mode=mode, compression_level=0.4)


def without_xing(data):
    return data[data.index(data[:2], 160 if data[1] > 0xF0 else 200) :]


def flac_claiming(data, frames):
    packed = int.from_bytes(data[18:26]) >> 36 << 36 | frames
    return data[:18] + packed.to_bytes(8) + data[26:]


def chunk(name, body, pad=True):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (pad and len(body) % 2)


def comment(text):
    return chunk(b"LIST", b"INFO" + chunk(b"ICMT", text.encode() + b"\0"))


def wav(audio, *, stated=None, before=b"", after=b"", rate=RATE, channels=1, bits=16):
    """A WAV whose size fields say `stated` bytes of audio, whatever it holds."""
    audio = bytes(audio)
    stated = len(audio) if stated is None else stated
    stride = channels * bits // 8
    layout = struct.pack("<HHIIHH", 1, channels, rate, rate * stride % 2**32, stride, bits)
    head = b"WAVE" + chunk(b"fmt ", layout) + before + b"data" + struct.pack("<I", stated)
    return (
        b"RIFF"
        + struct.pack("<I", (len(head) + stated + len(after)) % 2**32)
        + head
        + audio
        + after
    )


def save(folder, data, name="a.wav"):
    (folder / name).write_bytes(data)
    return str(folder / name)


def header_of(path):
    return probe(path, os.path.getsize(path))


def salvage(location, *piece):
    """The segments that can be read, by number, and the text of the `Damaged` that follows."""
    segments = {}
    try:
        for segment in read_segments(location, *piece):
            segments[segment.number] = segment.samples
    except Damaged as error:
        return segments, str(error)
    return segments, ""


def whole(location):
    segments, damage = salvage(location)
    assert not damage
    return np.concatenate(list(segments.values()))


def assert_real(segments, truth, rate=RATE, tolerance=0):
    for number, samples in segments.items():
        expected = truth[number * 60 * rate :][: len(samples)]
        assert samples.shape == expected.shape
        assert np.abs(samples - expected).max() <= tolerance


def guano(*lines):
    return chunk(b"guan", "\n".join(["GUANO|Version:1.0", *lines]).encode())


def wamd_of(fields):
    values = {key: v if isinstance(v, bytes) else v.encode() for key, v in fields.items()}
    return chunk(b"wamd", b"".join(struct.pack("<HI", k, len(v)) + v for k, v in values.items()))


def bext(date, time, originator="ZOOM Handy Recorder H5"):
    text = "".ljust(256, "\0") + originator.ljust(64, "\0") + date + time
    return chunk(b"bext", text.encode().ljust(602, b"\0"))


def moth(text, serial="24AB000000000001"):
    """An AudioMoth's comment and artist."""
    fields = {b"ICMT": text, b"IART": f"AudioMoth {serial}"}
    return chunk(
        b"LIST", b"INFO" + b"".join(chunk(k, v.encode() + b"\0") for k, v in fields.items())
    )


def with_vorbis_comments(data, *comments, vendor="Frontier Labs"):
    vendor, *comments = (struct.pack("<I", len(t)) + t.encode() for t in (vendor, *comments))
    block = vendor + struct.pack("<I", len(comments)) + b"".join(comments)
    assert data[42] == 0x84  # the encoder's own comments, which are the last block
    rest = data[46 + int.from_bytes(data[43:46]) :]
    return data[:42] + b"\x84" + len(block).to_bytes(3) + block + rest


def by_ffmpeg(samples, format="ipod", codec="aac", rate=RATE, tags=None, handler=None, **options):
    import av

    file, layout = io.BytesIO(), ("mono", "stereo")[samples.shape[1] - 1]
    with av.open(file, "w", format=format, options=options) as container:
        container.metadata.update(tags or {})
        stream = container.add_stream(codec, rate=rate, layout=layout, bit_rate=32_000)
        if codec == "wavpack":
            stream.codec_context.format = "s16p"
        if handler:
            stream.metadata["handler_name"] = handler
        frame = av.AudioFrame.from_ndarray(samples.reshape(1, -1), format="s16", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        container.mux(stream.encode(frame) + stream.encode(None))
    return file.getvalue()
