"""M4A, AAC and the other formats that only FFmpeg reads, through the optional package PyAV."""

import json
import re
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np

from ecoscape.recordings.access import Source
from ecoscape.recordings.libsndfile import UNKNOWN_LENGTH, SourceFile
from ecoscape.recordings.limits import MAX_DAYS
from ecoscape.recordings.reasons import SkipReason, reason
from ecoscape.recordings.track import HEADER_ONLY, LONGEST_TAG, Track, Unusable, damaged_header

# Our name for each format, its first bytes, and FFmpeg's name. FFmpeg is never left to guess,
# since it also knows playlists, which open other files.
FORMATS = {
    "M4A": (re.compile(rb"(?s)....ftyp"), "mov"),
    "AAC": (re.compile(rb"\xff[\xf0\xf1\xf8\xf9]"), "aac"),
    "AMR": (re.compile(rb"#!AMR"), "amr"),
    "WMA": (re.compile(rb"\x30\x26\xb2\x75"), "asf"),
    "WavPack": (re.compile(rb"wvpk"), "wv"),
    "APE": (re.compile(rb"MAC "), "ape"),
    "WebM": (re.compile(rb"\x1a\x45\xdf\xa3"), "matroska"),
}
_STATE_THEIR_LENGTH = ("M4A", "WavPack", "APE")
# Their frames carry no time, so nothing after damage can be placed.
_UNTIMED = ("AAC", "AMR")
_VOICE_MEMO_DATE = re.compile(rb"date(\d{4}-\d\d-\d\dT[\d:.+Z-]{8,18})")
_RUN_UP_SECONDS = 1  # decoded before a wanted sample, since each frame builds on earlier ones
_MOST_BOXES = 64


def is_installed() -> bool:
    return find_spec("av") is not None


def format_of(opening: bytes) -> str:
    return next((name for name, (start, _) in FORMATS.items() if start.match(opening)), "")


class Ffmpeg(Track):
    """Decoded in order, without the samples that the encoder put before and after the sound."""

    seekable = False
    lossy = True

    def __init__(self, source: Source, format: str) -> None:
        super().__init__(source)
        self.format = format
        if not is_installed():
            raise Unusable(reason(SkipReason.NEEDS_EXTRA, format))
        import av

        self._error = av.FFmpegError
        self._file = SourceFile(source)
        self._container: Any = None
        try:
            self._describe()
        except self._error as error:
            self._file.raise_read_error()
            if format == "M4A" and not self._index_box():
                raise damaged_header("it has no index, as when a recording is cut off") from None
            raise Unusable(reason(SkipReason.UNSUPPORTED_ENCODING, error.strerror)) from None
        finally:
            self.close()
        self._file.raise_read_error()

    def _open(self) -> Any:
        import av

        self.close()
        self._file.seek(0)
        demuxer = FORMATS[self.format][1]
        self._container = av.open(self._file, "r", demuxer)
        streams = self._container.streams
        if any(not s.disposition & s.disposition.attached_pic for s in streams.video):
            raise Unusable(reason(SkipReason.UNSUPPORTED_FORMAT, "video", "FFmpeg"))
        if not streams.audio or streams.audio[0].codec_context is None:
            raise Unusable(reason(SkipReason.NOT_AUDIO))
        return streams.audio[0]

    def close(self) -> None:
        if self._container is not None:
            self._container.close()
        self._container = None
        self._blocks: Iterator[tuple[int, np.ndarray]] | None = None
        self._block: tuple[int, np.ndarray] | None = None
        self._position = 0

    def _describe(self) -> None:
        """The first frame gives the true rate and channels, which HE-AAC's header does not."""
        stream, first_packet, frame = self._open(), None, None
        for packet in self._container.demux(stream):
            first_packet = packet if first_packet is None else first_packet
            if frame := next(iter(packet.decode()), None):
                break
        if frame is None or first_packet is None:
            raise Unusable(HEADER_ONLY)
        self.sample_rate, self.channels = frame.sample_rate, len(frame.layout.channels)
        self.lossy = not stream.codec_context.codec.lossless
        self._samples_per_tick = float(stream.time_base * self.sample_rate)
        # FFmpeg removes a delay that the file states. AAC has one of at least a frame in any case.
        is_delayed = stream.codec_context.name == "aac" and frame.pts == first_packet.pts
        self._delay = frame.samples if is_delayed else 0
        self._origin = round((frame.pts or 0) * self._samples_per_tick) + self._delay
        self.frames = UNKNOWN_LENGTH
        if self.format in _STATE_THEIR_LENGTH and (stream.duration or 0) > 0:
            self.frames = max(0, round(stream.duration * self._samples_per_tick) - self._delay)
        if self.format == "M4A":
            self._keep_tags(stream)

    def _keep_tags(self, stream: Any) -> None:
        # PyAV turns bytes that are not UTF-8 into characters that cannot be stored.
        found = stream.metadata | self._container.metadata
        tags = {key.lower(): text.encode(errors="replace").decode() for key, text in found.items()}
        seconds = float((stream.duration or 0) * stream.time_base)
        tags["seconds"] = str(min(max(seconds, 0), MAX_DAYS * 86_400))
        start, end = self._index_box() or (0, 0)
        for at in (start, max(start, end - LONGEST_TAG)):  # FFmpeg passes over this box.
            if date := _VOICE_MEMO_DATE.search(self.source.read(at, min(end - at, LONGEST_TAG))):
                tags["voice_memo_date"] = date[1].decode()
        self.tags[b"mp4"] = json.dumps(tags).encode()
        self.add_text(f"{tags.get('comment', '')}\0{tags.get('artist', '')}".encode())

    def _index_box(self) -> tuple[int, int] | None:
        """Where the `moov` box starts and ends."""
        at = 0
        for _ in range(_MOST_BOXES):
            opening = self.source.read(at, 16)
            size = int.from_bytes(opening[:4])
            size = int.from_bytes(opening[8:]) if size == 1 else size
            if opening[4:8] == b"moov":
                return at, at + size
            if size < 8:
                break
            at += size
        return None

    def measure(self) -> int:
        if self.frames < UNKNOWN_LENGTH:
            return self.frames
        end = 0
        for packet in self._packets(self._open()):
            if packet.pts is not None:
                end = self._sample_at(packet.pts + (packet.duration or 0))
        self.close()
        return max(0, end)

    def read(self, start: int, count: int) -> np.ndarray:
        end = min(start + count, self.frames)
        if end <= start:
            return self.empty()
        if self._blocks is None or start < self._position:
            stream = self._open()
            self._blocks = self._decoded(stream, start)
        parts, at = [self.empty()], start
        while at < end:
            self._block = self._block or next(self._blocks, None)
            if self._block is None:
                self._reach_end(at)
                break
            first, samples = self._block
            if first > at:
                self.fault = self.fault or f"it cannot be decoded from {self.clock(at)}"
                break
            parts.append(samples[at - first : end - first])
            at += len(parts[-1])
            if first + len(samples) <= at:
                self._block = None
        self._position = at
        return np.concatenate(parts)

    def _reach_end(self, at: int) -> None:
        # A phone's clock and its sampling differ a little, and so do stated and real lengths.
        if self.frames < UNKNOWN_LENGTH and self.frames - at > self.sample_rate + at / 1000:
            claim = self.clock(self.frames)
            self.lost_end = f"it ends before {self.clock(at)}, but its header gives {claim}"
        self.frames = at

    def _sample_at(self, ticks: int) -> int:
        return round(ticks * self._samples_per_tick) - self._origin

    def _packets(self, stream: Any) -> Iterator[Any]:
        next_byte = None
        try:
            for packet in self._container.demux(stream):
                self._file.raise_read_error()
                if self.format in _UNTIMED and packet.size:
                    if next_byte not in (None, packet.pos):
                        self._break_off(packet)
                        return
                    next_byte = packet.pos + packet.size
                yield packet
        except self._error:
            self.fault = self.fault or "its end cannot be decoded"
        self._file.raise_read_error()

    def _break_off(self, packet: Any) -> None:
        where = self.clock(max(0, self._sample_at(packet.pts or 0)))
        self.lost_end = f"it is broken at {where}, and the time of what follows is unknown"

    def _decoded(self, stream: Any, start: int) -> Iterator[tuple[int, np.ndarray]]:
        """Blocks of samples, each with the number of its first. Damage leaves a gap."""
        run_up = start - _RUN_UP_SECONDS * self.sample_rate
        at: int | None = None if run_up > 0 else -self._delay
        if run_up > 0 and self.format == "M4A":
            ticks = int((run_up + self._origin) / self._samples_per_tick)
            self._container.seek(ticks, stream=stream)
        for packet in self._packets(stream):
            ends = packet.pts is not None and self._sample_at(packet.pts + (packet.duration or 0))
            if at is None and packet.size and ends < run_up:
                continue
            try:
                frames = packet.decode()
            except self._error:
                frames = None
            if frames is None or not all(map(self._is_like_the_first, frames)):
                if self.format in _UNTIMED:
                    self._break_off(packet)
                    return
                at = None
                continue
            for frame in frames:
                at = self._sample_at(frame.pts or 0) if at is None else at
                yield at, self._samples(frame)
                at += frame.samples

    def _is_like_the_first(self, frame: Any) -> bool:
        return (frame.sample_rate, frame.layout.nb_channels) == (self.sample_rate, self.channels)

    def _samples(self, frame: Any) -> np.ndarray:
        values = frame.to_ndarray()
        values = values.T if frame.format.is_planar else values.reshape(-1, self.channels)
        if values.dtype.kind == "f":
            return values.astype(np.float32, copy=False)
        scaled = values.astype(np.float32) / np.float32(2 ** (8 * values.itemsize - 1))
        return scaled - 1 if values.dtype.kind == "u" else scaled
