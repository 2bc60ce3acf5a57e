"""The task that decodes pieces of audio and stores what it measures. It runs on the workers."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ecoscape.errors import EcoscapeError
from ecoscape.flags import Status
from ecoscape.health.measures import MEASURES, channel_measures
from ecoscape.indices.catalog import BINS, EXTRA_NAMES, INDEX_NAMES, SPECTRAL_NAMES
from ecoscape.indices.maad_bands import MAAD_FUNCTION
from ecoscape.indices.opening_tones import opening_tone_seconds
from ecoscape.indices.segment import TooShort, measure_with_spectrogram
from ecoscape.pipeline.catalog.scanning import cause_alone
from ecoscape.pipeline.measure.index_sets import MIXED, load_function, value_name
from ecoscape.pipeline.measure.levels_set import levels_row
from ecoscape.pipeline.measure.maad_sets import MAAD_SET
from ecoscape.pipeline.measure.outdated import REVISION
from ecoscape.pipeline.measure.pieces import Piece, waiting_row
from ecoscape.pipeline.measure.sounds_set import SOUND_COLUMNS, SOUNDS_SET, load_network
from ecoscape.recordings.access import Unavailable
from ecoscape.recordings.channels import MIXED_CHANNEL, as_float, one_channel
from ecoscape.recordings.decoding import SEGMENT_SECONDS, Damaged, Segment, read_segments
from ecoscape.recordings.reasons import SkipReason
from ecoscape.sounds.scoring import score_spectrogram
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import PIECES
from ecoscape.store.segments import write_part
from ecoscape.store.settings import IndexSet
from ecoscape.store.variables import LEVELS_SET, compact_spectra

# A minute with more than this share of its samples at full scale is flagged.
HEAVY_CLIPPING = 0.01
_SHORTEST_HEALTH_SECONDS = 0.05
_NO_VALUES = {
    "values": np.full(len(INDEX_NAMES), np.nan, np.float32),
    "extras": np.full(len(EXTRA_NAMES), np.nan, np.float32),
    "spectra": np.full((len(SPECTRAL_NAMES), BINS), np.nan, np.float16),
}
_NO_SCORES = np.full(len(SOUND_COLUMNS), np.nan, np.float32)


@dataclass
class Measured:
    # Rows of PIECES. As a table, because the driver holds those of a million files.
    pieces: pd.DataFrame
    unread: list[dict]


@dataclass
class MeasuredPiece:
    # For each layer, a row for each segment, and the first problem that was met.
    rows: dict[str, list[dict]]
    problems: dict[str, str]
    tone_seconds: float = math.nan


@dataclass(frozen=True)
class Measurer:
    folder: Folder
    profile: str
    sets: dict[str, IndexSet]
    lead_in: float = 0.0

    def measure_audio(self, batch: list[Piece]) -> Measured:
        """Write one part for each layer. A piece that cannot be reached is left out of them."""
        rows: dict[str, list[dict]] = defaultdict(list)
        pieces: dict[str, list[dict]] = defaultdict(list)
        written, unread = list[dict](), list[dict]()
        for piece in batch:
            try:
                measured = self._measure_piece(piece)
            except Unavailable as error:
                cause = cause_alone(error, piece.location)
                unread.append(waiting_row(piece, SkipReason.UNREADABLE, cause))
                continue
            for layer, segments in measured.rows.items():
                rows[layer] += segments
                pieces[layer].append(_ledger_row(piece, measured, layer))
        for layer in pieces:
            written += write_part(self.folder, layer, _columns(rows[layer]), pieces[layer])
        return Measured(PIECES.frame(written), unread)

    def _measure_piece(self, piece: Piece) -> MeasuredPiece:
        found = MeasuredPiece({name: [] for name in piece.layers}, dict.fromkeys(piece.layers, ""))
        try:
            for segment in read_segments(piece.location, piece.first, piece.length):
                self._add_segment(segment, piece, found)
        except Damaged as error:
            found.problems = dict.fromkeys(piece.layers, cause_alone(error, piece.location))
        return found

    def _add_segment(self, segment: Segment, piece: Piece, found: MeasuredPiece) -> None:
        rate, opens_file = segment.sample_rate, segment.number == 0
        origin = {
            "recording": piece.recording,
            "first": piece.first,
            "channel": piece.channel,
            "offset": float(segment.number * SEGMENT_SECONDS),
            "span": len(segment.samples) / rate,
        }
        if opens_file and self.profile in piece.layers:
            with np.errstate(all="ignore"):
                opening = one_channel(segment.samples, piece.channel)
                found.tone_seconds = opening_tone_seconds(opening, rate)
        # A lead-in shortens the segment like a dropout, and moves no segment to another minute.
        samples = segment.real_samples(round(self.lead_in * rate) if opens_file else 0)
        kept = segment._replace(samples=samples, holes=())
        measured = self._measure_layers(kept, piece.channel, piece.layers)
        for layer, (row, problem) in measured.items():
            found.rows[layer].append(origin | row)
            found.problems[layer] = found.problems[layer] or problem

    def _measure_layers(
        self, segment: Segment, channel: int, layers: tuple[str, ...]
    ) -> dict[str, tuple[dict, str]]:
        """Each layer's row, and its problem or ""."""
        measured = {}
        if self.profile in layers or SOUNDS_SET in layers:
            row, problem = self._indices(segment, channel, with_sounds=SOUNDS_SET in layers)
            scores = row.pop(SOUNDS_SET, _NO_SCORES)
            if SOUNDS_SET in layers:
                measured[SOUNDS_SET] = {"values": scores}, ""
            if self.profile in layers:
                measured[self.profile] = row | {"health": _health(segment)}, problem
        for layer in layers:
            if layer == MIXED:
                row, problem = self._indices(segment, MIXED_CHANNEL)
                measured[layer] = {"values": row["values"]}, problem
            elif layer == LEVELS_SET:
                samples = one_channel(segment.samples, channel)
                measured[layer] = levels_row(samples, segment.sample_rate), ""
            elif layer not in measured:
                measured[layer] = self._added_set(segment, channel, layer)
        return measured

    def _indices(
        self, segment: Segment, channel: int, with_sounds: bool = False
    ) -> tuple[dict[str, Any], str]:
        samples = one_channel(segment.samples, channel)
        try:
            found, amplitude = measure_with_spectrogram(samples, segment.sample_rate, self.profile)
        except EcoscapeError as error:
            problem = str(error)
            if self.lead_in and isinstance(error, TooShort):
                problem = f"too little of it is left after the lead-in of {self.lead_in:g} s"
            return {**_NO_VALUES, "seconds": 0.0, "status": int(Status.DAMAGED)}, problem
        clipped = found.at_full_scale if segment.lossy else found.clipped
        if found.silent:
            return {**_NO_VALUES, "seconds": found.seconds, "status": int(Status.SILENT)}, ""
        row = {
            "values": found.indices.astype(np.float32),
            "extras": found.extras.astype(np.float32),
            "spectra": compact_spectra(found.spectra),
            "seconds": found.seconds,
            "status": int(Status.CLIPPED if clipped > HEAVY_CLIPPING else Status.OK),
        }
        if with_sounds:  # At once, because the next measurement overwrites the spectrogram.
            network = load_network(self.folder, self.sets[SOUNDS_SET].version)
            scores = score_spectrogram(amplitude, segment.sample_rate, network)
            row[SOUNDS_SET] = scores.astype(np.float32)
        return row, ""

    def _added_set(self, segment: Segment, channel: int, layer: str) -> tuple[dict, str]:
        added, problem = self.sets[layer], ""
        function = load_function(added.function, self.folder)
        samples = one_channel(segment.samples, channel)
        try:
            if added.function == MAAD_FUNCTION:  # It takes 16-bit samples as they are.
                given = function(samples, segment.sample_rate, **added.options)
                given = {key.removeprefix(f"{MAAD_SET}_"): value for key, value in given.items()}
            else:
                given = function(as_float(samples), segment.sample_rate)
            found = {value_name(layer, key): float(value) for key, value in given.items()}
        except Exception as error:  # Somebody else's code, which must not stop the run.
            found, problem = {}, f"the index set {layer} failed on part of it: {error!r}"
        values = np.array([found.get(name, np.nan) for name in added.names], np.float32)
        return {"values": values}, problem


def _health(segment: Segment) -> np.ndarray:
    frames, channels = segment.samples.shape
    if frames < _SHORTEST_HEALTH_SECONDS * segment.sample_rate:
        return np.full((channels, len(MEASURES)), np.nan, np.float32)
    with np.errstate(all="ignore"):
        return channel_measures(segment.samples, segment.sample_rate)


def _ledger_row(piece: Piece, measured: MeasuredPiece, layer: str) -> dict:
    segments = measured.rows[layer]
    midpoints = [row["offset"] + row["span"] / 2 for row in segments] or [0.0]
    return {
        "recording": piece.recording,
        "first": piece.first,
        "channel": piece.channel,
        "segments": len(segments),
        "low": midpoints[0],
        "high": midpoints[-1],
        "problem": measured.problems[layer],
        "revision": REVISION,
        "tone_seconds": measured.tone_seconds,
    }


def _columns(rows: list[dict]) -> dict[str, np.ndarray]:
    if not rows:
        return {"values": np.empty(0, np.float32)}
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0] if name != "health"}
    if "health" in rows[0]:
        widest = max(len(row["health"]) for row in rows)
        columns["health"] = np.full((len(rows), widest, len(MEASURES)), np.nan, np.float32)
        for target, row in zip(columns["health"], rows, strict=True):
            target[: len(row["health"])] = row["health"]
    return columns


def load_kernels() -> None:
    noise = np.random.default_rng(0).integers(-999, 999, (44_100, 1), np.int16)
    score_spectrogram(measure_with_spectrogram(noise[:, 0], 22_050)[1], 22_050)
    channel_measures(noise, 22_050)
