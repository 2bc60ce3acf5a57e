"""Minutes like an example, best first."""

import numpy as np
import pandas as pd

from ecoscape.blas import one_blas_thread
from ecoscape.errors import EcoscapeError
from ecoscape.flags import WITH_VALUES
from ecoscape.indices.catalog import BIN_HZ
from ecoscape.learning import likeness
from ecoscape.pipeline.finding.answers import Example, read_answers
from ecoscape.pipeline.finding.scanning import (
    Day,
    Scan,
    Scored,
    best_of,
    has_spectra,
    require_spectra,
    spectra_at,
)
from ecoscape.pipeline.naming.minutes import Minutes, minute_numbers
from ecoscape.summaries.selection import Selection, spread
from ecoscape.words import counted

_SAMPLE_DAYS, _SAMPLE_MINUTES_A_DAY = 12, 300
# How many minutes are ranked again: in a given band, or in each band that is tried.
_SHORTLIST, _SHORTLIST_A_BAND = 3000, 150


def example_spectra(minutes: Minutes, example: Example) -> np.ndarray:
    """Its per-bin indices. Refuses an example that cannot be searched for."""
    require_spectra(minutes.cube)
    site, time, band = example
    minute = minutes.at(site, time)
    where = f"{site} at {time:%Y-%m-%d %H:%M}"
    if minute.status not in WITH_VALUES:
        raise minutes.lacking(minute, "no values")
    (spectra,) = spectra_at(minutes.cube, [site], minute_numbers([time]))
    if not has_spectra(spectra):
        raise EcoscapeError(
            f"{where} was imported from a table, which has no values for each frequency bin. "
            "Give a minute that was measured from audio."
        )
    highest = np.isfinite(spectra).any(axis=0).sum() * BIN_HZ
    if band and band[0] >= highest:
        raise EcoscapeError(f"{where} has nothing above {highest:,.0f} Hz. Give a lower band.")
    return spectra


class Search:
    """One pass over the selection, which leaves a shortlist that answers can rank again quickly."""

    def __init__(self, minutes: Minutes, selection: Selection, example: Example) -> None:
        spectra = example_spectra(minutes, example)
        self.minutes, self.example = minutes, example
        self._scan = scan = Scan(minutes.cube, selection)
        sample = [spectra[None], *scan.each_day(_some_minutes, _SAMPLE_DAYS)]
        bands = likeness.bins_between(*example.band) if example.band else likeness.TRIED_BANDS
        usual = likeness.Usual.of(np.concatenate(sample))
        with one_blas_thread():
            self._first = first = likeness.first_pattern(usual, spectra, bands)
        self._length = _SHORTLIST if example.band else _SHORTLIST_A_BAND
        days = scan.each_day(lambda day: Scored.of(day, first.scores(day.spectra), day.spectra))
        shortlist, self._searched = best_of(days, self._length + 1)
        if shortlist is None:
            raise scan.nothing_to_search()
        self._is_whole = len(shortlist.minutes) == self._searched
        self._shortlist = shortlist.take(
            ~shortlist.is_in([example.site], minute_numbers([example.time]))
        )

    def best(self, top: int, *, read_again: bool = True) -> pd.DataFrame:
        """`site`, `time` and `score` by the answers so far, less the minutes answered with no.

        A list that may need more than the shortlist takes a second pass, if `read_again`.
        """
        answers = read_answers(self.minutes, self.example)
        sites, numbers = answers["site"].to_numpy(), minute_numbers(answers["time"])
        judged, yes = self._spectra(sites, numbers), answers["yes"].to_numpy(bool)
        open_ones = self._shortlist.take(~self._shortlist.is_in(sites, numbers))
        with one_blas_thread():
            pattern = likeness.sharpened(self._first, open_ones.values, judged[yes], judged[~yes])
            scores = pattern.scores(self._shortlist.values)
        hidden = (
            [self.example.site, *sites[~yes]],
            np.r_[minute_numbers([self.example.time]), numbers[~yes]],
        )
        found = None
        if read_again and top + len(answers) > self._length and not self._is_whole:
            days = self._scan.each_day(lambda day: Scored.of(day, pattern.scores(day.spectra)))
            found = best_of(days, top + len(hidden[0]))[0]
        if found is None:
            found = self._shortlist._replace(scores=scores)
        rows = found.take(~found.is_in(*hidden)).ranked(top).rows()
        rows = self._scan.selection.stamped(rows, column=False)
        rows.attrs["notes"] += self._scan.notes(self._searched)
        if not self.example.band and pattern.band_hz is None:
            rows.attrs["notes"].append(
                "No band was given, and no narrow one stood out, so the whole spectrum was "
                "compared. To look for one call, give its band."
            )
        elif not self.example.band and pattern.band_hz:
            low, high = (round(hertz, -1) for hertz in pattern.band_hz)
            rows.attrs["notes"].append(
                f"No band was given. The band {low:.0f}-{high:.0f} Hz counted most, because the "
                "best matches stand out most there. If your sound is elsewhere, give its band."
            )
        if len(answers):
            rows.attrs["notes"].append(
                f"Used your {counted(len(yes), 'answer')}: {yes.sum()} yes and {(~yes).sum()} no."
            )
        return rows

    def _spectra(self, sites: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """From the shortlist where it has them, so that an answer reads nothing."""
        listed = pd.MultiIndex.from_arrays([self._shortlist.sites, self._shortlist.minutes])
        rows = listed.get_indexer(pd.MultiIndex.from_arrays([sites, numbers]))
        spectra = np.empty((len(rows), *self._shortlist.values.shape[1:]), np.float16)
        spectra[rows >= 0] = self._shortlist.values[rows[rows >= 0]]
        spectra[rows < 0] = spectra_at(self.minutes.cube, list(sites[rows < 0]), numbers[rows < 0])
        return spectra


def _some_minutes(day: Day) -> np.ndarray:
    return day.spectra[spread(range(len(day.spectra)), _SAMPLE_MINUTES_A_DAY)]
