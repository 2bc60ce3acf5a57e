"""Duty cycles: which recorded minute stands for each minute of the day in a picture."""

import numpy as np

from ecoscape.summaries.chosen_times import MINUTES

_LONGEST_CYCLE = 240
# One minute is half a pixel wide, so scattered recordings are drawn up to this many minutes wide.
_LEAST_WIDTH = 20
# Pictures of fewer hours than this are stretched to the whole width, and need no widening.
_FEW_HOURS = 4


def shown_minutes(recorded: np.ndarray) -> np.ndarray:
    """For each (day, minute), the recorded minute to draw there, or -1.

    On a duty cycle each burst of recording is stretched over its cycle, so one minute in 30 is
    drawn 30 minutes wide. A missed burst stays a gap, and so does any gap in continuous audio.
    Each day is judged alone, since schedules change; a day with too few bursts to judge follows
    the last that had enough. Short recordings at irregular times are widened a little.
    """
    shown = np.where(recorded, MINUTES, -1).astype(np.int16)
    edges = np.diff(recorded.astype(np.int8), axis=1, prepend=0, append=0)
    bursts = [(np.flatnonzero(day > 0), np.flatnonzero(day < 0)) for day in edges]
    cycles = [_cycle(*day) for day in bursts]
    cycle = next(filter(None, cycles), 0)
    hours = np.flatnonzero(recorded.any(axis=0)) // 60
    is_wide = len(hours) > 0 and hours[-1] - hours[0] >= _FEW_HOURS
    for row, (starts, ends), own in zip(shown, bursts, cycles, strict=True):
        if own is not None:
            cycle = own
        if len(starts) and (cycle or (is_wide and _is_scattered(ends - starts))):
            room, width = np.diff(starts, append=1440), cycle or _LEAST_WIDTH
            # A start that is a minute late must not leave a sliver before it.
            widths = np.maximum(np.where(room <= width + 1, room, width), ends - starts)
            burst = np.maximum(np.searchsorted(starts, MINUTES, "right") - 1, 0)
            into = MINUTES - starts[burst]
            source = starts[burst] + into * (ends - starts)[burst] // widths[burst]
            row[:] = np.where((into >= 0) & (into < widths[burst]), source, -1)
            # A schedule that does not begin at midnight would leave a strip down the picture.
            if starts[0] < cycle:
                row[: starts[0]] = starts[0]
    return shown


def _is_scattered(lengths: np.ndarray) -> bool:
    """Whether a day's bursts are short and far between, unlike continuous audio with gaps."""
    return bool(np.median(lengths) < _LEAST_WIDTH and lengths.sum() <= len(MINUTES) / 2)


def _cycle(starts: np.ndarray, ends: np.ndarray) -> int | None:
    """A day's cycle in minutes; 0 if it has none; None if too little was recorded to tell."""
    if len(starts) < 3:
        return 0 if (ends - starts).sum() > 60 else None
    steps = np.diff(starts)
    cycle = int(np.bincount(steps).argmax())
    regular = np.mean(np.abs(steps - cycle) <= 1) > 0.5
    resting = np.median(ends - starts) <= 0.75 * cycle
    return cycle if regular and resting and cycle <= _LONGEST_CYCLE else 0
