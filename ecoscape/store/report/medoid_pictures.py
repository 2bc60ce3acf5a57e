"""The report's small spectrograms of the medoids, kept for when the audio has gone."""

import pandas as pd

from ecoscape.store.folder import Folder
from ecoscape.store.ledger import Book
from ecoscape.store.lock import input_lock

# `key` names the segment, its channel and how finely it was drawn. `jpeg` is in base 64.
MEDOID_PICTURES = Book(
    "medoid_pictures",
    {"model": "int64", "key": "str", "jpeg": "str", "seconds": "float64", "top_hz": "float64"},
)


def keep_pictures(folder: Folder, pictures: pd.DataFrame) -> None:
    """A report does not wait for a run, so it writes under the lock of people's own input."""
    with input_lock(folder):
        MEDOID_PICTURES.write(folder, pictures)
