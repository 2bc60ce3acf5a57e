"""Hold millions of events in little memory: numbers as they are, and text as categories."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

TEXT = "category"
_CODE = "int32"


class Pile:
    """Rows that come in batches. Each column grows in place, so no row is ever held twice."""

    def __init__(self, columns: Mapping[str, str]) -> None:
        self._types = {name: _CODE if kind == TEXT else kind for name, kind in columns.items()}
        self._bytes = defaultdict[str, bytearray](bytearray)
        self._codes = {name: dict[str, int]() for name, kind in columns.items() if kind == TEXT}

    def add(self, rows: pd.DataFrame) -> None:
        for name, kind in self._types.items():
            values = rows[name]
            if name in self._codes:
                known, (places, texts) = self._codes[name], pd.factorize(values)
                values = np.array([known.setdefault(text, len(known)) for text in texts])[places]
            self._bytes[name] += np.asarray(values, kind).tobytes()

    def sorted_by(self, keys: Sequence[str], *, unique: bool = False) -> pd.DataFrame:
        """Empties the pile. If `unique`, only one row is kept of those with the same keys."""
        columns = {name: self._take(name) for name in self._types}
        values = [getattr(columns[key], "codes", columns[key]) for key in keys]
        order = np.lexsort(values[::-1])
        if unique:
            differs = np.arange(len(order)) == 0
            for key in values:
                differs[1:] |= np.diff(key[order]) != 0
            order = order[differs]
        del values
        return pd.DataFrame({name: columns.pop(name)[order] for name in self._types}, copy=False)

    def _take(self, name: str) -> np.ndarray | pd.Categorical:
        values = np.frombuffer(self._bytes.pop(name, b""), self._types[name])
        return categories(list(self._codes[name]), values) if name in self._codes else values


def take_out(rows: pd.DataFrame, kept: np.ndarray) -> pd.DataFrame:
    """The `kept` rows. It empties `rows`, so that only one column is ever held twice."""
    return pd.DataFrame({name: rows.pop(name).array[kept] for name in list(rows)}, copy=False)


def categories(texts: Sequence[str], places: np.ndarray) -> pd.Categorical:
    """The `texts` at these `places`."""
    return pd.Categorical(pd.array(texts, "str"))[places]
