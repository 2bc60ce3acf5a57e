"""Every segment's result with its origin, in part files that are written once.

The cube is laid out from these, so it can be laid out again without the audio. A part lists its
own pieces, so a part that exists is finished work even if the run that wrote it was killed. Its
name is a digest of its bytes, so it can be verified with no ledger.
"""

import hashlib
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ecoscape.store.checksums import checksum
from ecoscape.store.damage import Damaged, Fault, damaged
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import PIECES, RECORDINGS, TABLE, rows_in
from ecoscape.store.migration import FORMAT_VERSION
from ecoscape.store.variables import SPECTRA, as_differences, from_differences

Columns = dict[str, np.ndarray]
HOME = "segments"
PART_NAME = re.compile(r"([0-9a-f]{24})\.parquet")
PIECE_KEY = ["recording", "first", "layer", "channel"]
_MEASUREMENT = [*PIECE_KEY, "origin"]
# The columns that differ between copies of one measurement.
_PLACE = ["part", "origin", "joins", "checksum"]


def write_part(folder: Folder, layer: str, columns: Columns, pieces: list[dict]) -> list[dict]:
    """Store segments (a row each, in every array) and return their pieces' ledger rows."""
    pieces = [{**piece, "layer": layer} for piece in pieces]
    if SPECTRA in columns:
        columns = columns | {SPECTRA: as_differences(columns[SPECTRA])}
    shapes = {name: [a.dtype.str, *a.shape[1:]] for name, a in columns.items() if a.ndim > 1}
    table = pa.table(
        {name: _pack(array) if array.ndim > 1 else array for name, array in columns.items()},
        metadata={
            "pieces": json.dumps(pieces),
            "shapes": json.dumps(shapes),
            "ecoscape_format": str(FORMAT_VERSION),
        },
    )
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
    data = sink.getvalue().to_pybytes()
    part = _digest(data)
    folder.write(part_file(part), data)
    return [piece | {"part": part, "checksum": checksum(data)} for piece in pieces]


def read_part(folder: Folder, part: str, names: list[str] | None = None) -> Columns:
    file = _open(folder, part, folder.read(part_file(part)))
    with folder.parsing(part_file(part)):
        columns = _columns(file, names)
    if SPECTRA in columns:
        columns[SPECTRA] = from_differences(columns[SPECTRA])
    return columns


def stored_parts(folder: Folder) -> list[str]:
    return [match[1] for name in folder.names_in(HOME) if (match := PART_NAME.fullmatch(name))]


def read_pieces(folder: Folder) -> pd.DataFrame:
    """All finished pieces: those in the ledger, and any that a killed run did not get to list."""
    try:
        listed = PIECES.read(folder)
    except Damaged:
        listed = PIECES.frame()

    def pieces_in(part: str) -> pd.DataFrame:
        data = folder.read(part_file(part))
        with suppress(Damaged):  # `verified_pieces` tells of it.
            metadata = _open(folder, part, data).schema_arrow.metadata
            rows = pd.DataFrame(json.loads(metadata[b"pieces"]))
            rows = PIECES.current(rows, int(metadata.get(b"ecoscape_format", 1)))
            return rows.assign(part=part, checksum=checksum(data or b""), unclaimed=True)
        return PIECES.frame()

    unlisted = sorted(set(stored_parts(folder)).difference(listed["part"].unique()))
    return PIECES.join(listed, *folder.each(pieces_in, unlisted))


def verified_pieces(
    folder: Folder, *, thorough: bool = False
) -> tuple[pd.DataFrame, dict[str, Fault]]:
    """`read_pieces`, and what is wrong with any part: by its size or, if `thorough`, its bytes."""
    pieces = read_pieces(folder)
    sizes = {
        match[1]: size
        for name, size in folder.sizes_in(HOME).items()
        if (match := PART_NAME.fullmatch(name))
    }
    expected = _checksums(pieces)
    doubtful = [
        part
        for part in sorted({*expected, *sizes})
        if thorough or not expected.get(part) or sizes.get(part) != expected[part] >> 32
    ]
    found = folder.each(lambda part: _verify(folder, part, expected.get(part, 0)), doubtful)
    faults = {part: f for part, f in zip(doubtful, found, strict=True) if isinstance(f, Fault)}
    if not all(expected.values()):
        expected |= {p: f for p, f in zip(doubtful, found, strict=True) if isinstance(f, int)}
        pieces["checksum"] = pieces["part"].map(expected).astype(np.int64)
    return pieces, faults


def require_parts(folder: Folder, pieces: pd.DataFrame) -> None:
    """Verify these pieces' parts. The cube is the only other copy, so do it before erasing that."""

    def require(entry: tuple[str, int]) -> None:
        if isinstance(fault := _verify(folder, *entry), Fault):
            raise damaged(folder, part_file(entry[0]), fault)

    folder.each(require, _checksums(pieces).items())


def keep_pieces(
    folder: Folder, pieces: pd.DataFrame, recordings: Iterable[int], layers: Collection[str]
) -> pd.DataFrame:
    """List the pieces of these recordings and layers, and give up those that were listed before.

    A piece whose recording was never listed stays, because nobody has asked for it to go.
    """
    claimed = pieces["recording"].isin(recordings) & pieces["layer"].isin(layers)
    kept = pieces.assign(unclaimed=~claimed)[claimed | pieces["unclaimed"]]
    return keep_only(folder, pieces, kept)


def forget_recordings(folder: Folder, keys: Collection[int]) -> None:
    """Remove what was measured of these recordings."""
    pieces = read_pieces(folder)
    forgotten = pieces["recording"].isin(keys)
    known = pieces["recording"].isin(RECORDINGS.read(folder)["recording"])
    keep_only(folder, pieces, pieces.assign(unclaimed=pieces["unclaimed"] & ~known)[~forgotten])


def keep_until_measured_again(folder: Folder, keys: Collection[int]) -> None:
    """Have these recordings measured again, and keep what they have in case that never happens."""
    pieces = read_pieces(folder)
    stands_in = pieces["rescued"] | pieces["recording"].isin(keys)
    # A second copy from a killed run must go, or it would pass for the new measurement.
    keep_only(folder, pieces, pieces.assign(rescued=stands_in))


def forget_layer(folder: Folder, layer: str) -> None:
    """Remove one layer of everything that was measured."""
    pieces = read_pieces(folder)
    keep_only(folder, pieces, pieces[pieces["layer"] != layer])


def list_pieces(folder: Folder, pieces: pd.DataFrame) -> pd.DataFrame:
    """Write the ledger. Of two like pieces, a measured one wins, then that of the later code."""
    ranked = pieces.sort_values(["rescued", "revision"], ascending=[True, False], kind="stable")
    listed = ranked.drop_duplicates(PIECE_KEY).sort_index()
    if len(listed) < len(pieces):
        listed = _in_latest_copies(listed, pieces)
    PIECES.write(folder, listed)
    return listed


def keep_only(folder: Folder, pieces: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    """List the `kept` pieces, and remove the parts that held only others of `pieces`."""
    listed = list_pieces(folder, kept)
    spent = pieces[~pieces["part"].isin(listed["part"].unique())]
    folder.remove(map(part_file, set(spent["part"]) - _rival_parts(spent, kept, listed)))
    return listed


def is_copy(pieces: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Whether `others` have each piece from the very same measurement, in whichever part."""
    return rows_in(_with_origins(pieces), _with_origins(others), _MEASUREMENT)


def origins(pieces: pd.DataFrame) -> pd.Series:
    """The part that each piece was first written to, which names its values wherever they are."""
    return pieces["origin"].where(pieces["origin"] != "", pieces["part"])


def part_file(part: str) -> str:
    if not part.isalnum():
        raise ValueError(f"{part!r} is not the name of a part")
    return f"{HOME}/{part}.parquet"


def _with_origins(pieces: pd.DataFrame) -> pd.DataFrame:
    return pieces.assign(origin=origins(pieces))


def _in_latest_copies(listed: pd.DataFrame, pieces: pd.DataFrame) -> pd.DataFrame:
    """The `listed` pieces, each in the part that it was last joined into.

    The parts alone decide this, and no ledger. So two machines whose folders are only partly
    synchronised cannot each remove the copy that the other keeps.
    """
    copies = pieces.assign(written_to=origins(pieces)).sort_values(["joins", "part"])
    key = [*PIECE_KEY, "written_to"]
    latest = copies.drop_duplicates(key, keep="last")[[*key, *_PLACE]]
    return PIECES.frame(
        listed.assign(written_to=origins(listed)).drop(columns=_PLACE).merge(latest, how="left")
    )


def _rival_parts(spent: pd.DataFrame, kept: pd.DataFrame, listed: pd.DataFrame) -> set[str]:
    """Parts that have turned up with another measurement of listed audio, and no worse a one.

    They stay, because they may come from another machine that has given up ours in their favour.
    """
    found = spent[spent["unclaimed"]]
    if found.empty:
        return set()
    # An imported block's key is a digest of its values, so two of them never differ.
    is_audio = ~found["recording"].isin(listed.loc[listed["layer"] == TABLE, "recording"])
    is_rival = is_audio & rows_in(found, listed, [*PIECE_KEY, "revision"]) & ~is_copy(found, listed)
    given_up = ~rows_in(found, kept[~kept["rescued"]], [*PIECE_KEY, "part"])
    return set(found.loc[is_rival, "part"]) - set(found.loc[given_up, "part"])


def _checksums(pieces: pd.DataFrame) -> dict[str, int]:
    parts = pieces[["part", "checksum"]].drop_duplicates("part")
    return dict(zip(parts["part"].tolist(), parts["checksum"].tolist(), strict=True))


def _verify(folder: Folder, part: str, expected: int) -> int | Fault:
    """The checksum of a good part, or what is wrong with it."""
    if (data := folder.read(part_file(part))) is None:
        return Fault.MISSING
    if expected:
        return expected if checksum(data) == expected else Fault.DAMAGED
    try:
        _open(folder, part, data)
    except Damaged:
        return Fault.DAMAGED
    return checksum(data)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=12).hexdigest()


def _open(folder: Folder, part: str, data: bytes | None) -> pq.ParquetFile:
    """A part whose content agrees with its name."""
    if data is None:
        raise damaged(folder, part_file(part), Fault.MISSING)
    with folder.parsing(part_file(part)):
        file = pq.ParquetFile(pa.BufferReader(data))
        is_format_1 = b"ecoscape_format" not in file.schema_arrow.metadata
        if part != (_format_1_name(file) if is_format_1 else _digest(data)):
            raise damaged(folder, part_file(part), Fault.DAMAGED)
    return file


def _format_1_name(file: pq.ParquetFile) -> str:
    pieces = json.loads(file.schema_arrow.metadata[b"pieces"])
    keys = [(piece["recording"], piece["first"], piece["channel"]) for piece in pieces]
    values = _columns(file, ["values"])["values"]
    return _digest(repr((pieces[0]["layer"], keys)).encode() + values.tobytes())


def _columns(file: pq.ParquetFile, names: list[str] | None = None) -> Columns:
    table = file.read(names, use_threads=False).combine_chunks()
    shapes = json.loads(file.schema_arrow.metadata[b"shapes"])
    return {
        name: _unpack(column, *shapes[name]) if name in shapes else column.to_numpy()
        for name, column in zip(table.column_names, table.columns, strict=True)
    }


def _pack(array: np.ndarray) -> pa.Array:
    """Each row as bytes, the values' first bytes before their second, which compresses better."""
    width = int(np.prod(array.shape[1:]))
    planes = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), width, array.itemsize)
    packed = np.empty((len(array), array.itemsize, width), np.uint8)
    for plane in range(array.itemsize):
        packed[:, plane] = planes[:, :, plane]
    kind = pa.binary(width * array.itemsize)
    return pa.FixedSizeBinaryArray.from_buffers(kind, len(array), [None, pa.py_buffer(packed)])


def _unpack(column: Any, dtype: str, *shape: int) -> np.ndarray:
    array = np.empty((len(column), *shape), dtype)
    if array.size:
        packed = np.frombuffer(column.chunk(0).buffers()[1], np.uint8, array.nbytes)
        planes = array.view(np.uint8).reshape(len(array), -1, array.itemsize)
        for plane in range(array.itemsize):
            planes[:, :, plane] = packed.reshape(len(array), array.itemsize, -1)[:, plane]
    return array
