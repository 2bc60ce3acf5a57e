"""Stored models, numbered from 1 and never changed, and the last tuning sweep."""

import io
import re
from typing import TYPE_CHECKING, NotRequired, TypedDict, cast

import numpy as np

from ecoscape.errors import EcoscapeError
from ecoscape.store.checksums import (
    read_json,
    read_list,
    read_verified,
    remove_verified,
    write_json,
    write_verified,
)
from ecoscape.store.damage import Fault, damaged
from ecoscape.store.folder import Folder
from ecoscape.store.migration import converted_model

if TYPE_CHECKING:
    import xarray as xr

FILE_NAME = re.compile(r"(\d+|(own-)?sounds-[\w.]+)\.(npz|json)|tuning\.json")
_NUMBER = re.compile(r"models/(\d+)\.")
_TUNING = "models/tuning.json"
_GIVEN_UP = "set-aside/models"


class ModelRecord(TypedDict):
    """How a model was made: `models/N.json`."""

    # A digest of its arrays.
    key: str
    created: str
    replaces: int | None
    profile: str
    k1: int
    k2: int
    seed: int
    indices: list[str]
    fitted_minutes: int
    # For each site, the first and last day that the fit saw.
    fitted_days: dict[str, list[str]]
    # The recording of each site's first and last minute, and the seconds to its midpoint. These
    # find the days again under another name or clock. Format 1 has none.
    fitted_ends: dict[str, list[tuple[int, float]]]
    notes: list[str]
    confounds: list[str]
    # The indices that were considered, and their correlations.
    screened: list[str]
    correlations: list[list[float | None]]
    medoid_recordings: list[int]
    medoid_offsets: list[float]
    borrowed_from: NotRequired[str]


def files(folder: Folder) -> list[str]:
    """The models' files, those that have gone missing too."""
    there = (f"models/{name}" for name in folder.names_in("models") if FILE_NAME.fullmatch(name))
    return sorted({*there, *(name for name in read_list(folder) if name.startswith("models/"))})


def number_of(file: str) -> int | None:
    """The model to which a file of the study belongs, if any."""
    match = _NUMBER.match(file)
    return int(match[1]) if match else None


def files_of(number: int) -> tuple[str, str]:
    """The names of a model's arrays and of its record."""
    return f"models/{number:d}.npz", f"models/{number:d}.json"


def model_numbers(folder: Folder) -> list[int]:
    stems = (name.removeprefix("models/").removesuffix(".json") for name in files(folder))
    return sorted(int(stem) for stem in stems if stem.isdecimal())


def add_model(folder: Folder, arrays: dict[str, np.ndarray], record: ModelRecord) -> int:
    """Store a model's arrays, then the record that says how it was made, and give its number."""
    # Names are kept by number, so the number of a model that was lost is never given again.
    used = [*files(folder), *(f"models/{name}" for name in folder.names_in(_GIVEN_UP))]
    number = max(filter(None, map(number_of, used)), default=0) + 1
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **arrays)
    write_verified(folder, files_of(number)[0], packed.getvalue())
    write_json(folder, files_of(number)[1], record)
    return number


def give_up(folder: Folder, number: int) -> None:
    """Move what is left of a model out of the study's way."""
    for name in files_of(number):
        folder.write(name.replace("models", _GIVEN_UP), folder.read(name) or b"")
    remove_verified(folder, files_of(number))


def read_record(folder: Folder, number: int) -> ModelRecord:
    arrays, name = files_of(number)
    record = read_json(folder, name)
    if record is None:
        if folder.exists(arrays):
            raise damaged(folder, name, Fault.MISSING)
        known = ", ".join(map(str, model_numbers(folder))) or "none"
        raise EcoscapeError(f"{folder} has no model {number}. Its models are: {known}.")
    with folder.parsing(name):
        return cast(ModelRecord, converted_model(record))


def read_arrays(folder: Folder, number: int) -> dict[str, np.ndarray]:
    name = files_of(number)[0]
    if (data := read_verified(folder, name)) is None:
        raise damaged(folder, name, Fault.MISSING)
    with folder.parsing(name):
        return dict(np.load(io.BytesIO(data), allow_pickle=False))


def require(folder: Folder, number: int | None) -> None:
    """Stop unless this model, if there is one, can be read."""
    if number:
        read_arrays(folder, number)
        read_record(folder, number)


def write_tuning(folder: Folder, tuning: "xr.Dataset") -> None:
    dates = tuning["day"].variable.astype("datetime64[s]").astype(str)
    write_json(folder, _TUNING, tuning.assign_coords(day=dates).to_dict())


def read_tuning(folder: Folder) -> "xr.Dataset | None":
    import xarray as xr

    stored = read_json(folder, _TUNING)
    if stored is None:
        return None
    with folder.parsing(_TUNING):
        linkage = stored["data_vars"]["linkage"]
        # JSON does not keep the shape of an array with no rows.
        linkage["data"] = np.reshape(linkage["data"], (-1, 4))
        signatures = stored["data_vars"]["signatures"]
        signatures["data"] = np.reshape(signatures["data"], (-1, stored["attrs"]["k2"]))
        tuning = xr.Dataset.from_dict(stored)
        return tuning.assign_coords(day=tuning["day"].variable.astype("datetime64[ns]"))


def forget_tuning(folder: Folder) -> None:
    remove_verified(folder, [_TUNING])
