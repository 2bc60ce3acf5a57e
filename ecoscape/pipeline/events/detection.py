"""Give a study a detector, and run it on the audio that it has not yet examined."""

from itertools import count

from ecoscape.errors import UsageError
from ecoscape.execution.runner import Runner
from ecoscape.pipeline.events.examined import Examined, added_up
from ecoscape.pipeline.measure.pieces import PIECE_KEY, Pass, cut_into_pieces, run_on_pieces
from ecoscape.pipeline.reconcile import placed_recordings
from ecoscape.pipeline.work import Work
from ecoscape.results.runs import DetectorRun, NoDetector
from ecoscape.store import events as stored
from ecoscape.store.events import DETECTOR, EventSource
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import WAITING, rows_in
from ecoscape.store.settings import read_settings

# What one core takes for a minute of 22 kHz audio.
_SECONDS_PER_MINUTE = 0.03


def detect_new(folder: Folder, runner: Runner) -> DetectorRun | NoDetector:
    """Run the study's current detector on new audio. The result is empty if it has none.

    The caller holds the study's lock.
    """
    if stored.current_source(stored.read_sources(folder), DETECTOR) is None:
        return NoDetector()
    return detect(Work(folder, read_settings(folder), runner))


def detect(
    work: Work,
    model: tuple[bytes, list[str]] | None = None,
    settings: dict[str, float] | None = None,
) -> DetectorRun:
    """`model` is a model's file and labels; by default, the current detector's.

    Another model or other settings make a new source, and the earlier one's events are kept.
    """
    folder = work.folder
    recordings, rules = placed_recordings(folder, work.settings)
    source = _adopt(folder, model, settings or {})
    stored.remove_partial_files(folder, source)
    wanted = cut_into_pieces(folder, work.settings, recordings, rules)
    todo = wanted[~rows_in(wanted, stored.list_contents(folder, source), PIECE_KEY)]
    done = Pass[Examined]([], WAITING.frame())
    if len(todo):
        from ecoscape.pipeline.events.detection_task import Detector

        task = Detector(folder, source).detect_events
        done = run_on_pieces(
            work, task, "Finding events", todo, recordings, seconds_per_minute=_SECONDS_PER_MINUTE
        )
    stored.join_small_parts(folder, source)
    stored.list_contents(folder, source)
    return added_up(source.name, done)


def _adopt(
    folder: Folder, model: tuple[bytes, list[str]] | None, settings: dict[str, float]
) -> EventSource:
    """The source for this model and these settings, made the current one."""
    sources = stored.read_sources(folder)
    current = stored.current_source(sources, DETECTOR)
    if model is None:
        if current is None:
            raise UsageError(
                f"{folder} has no detector yet. Give --model birdnet, or --model with a file from "
                "`ecoscape events train`."
            )
        model = stored.read_model(folder, current), current.labels
    digest = stored.digest(model[0])
    is_same_model = current is not None and current.model_digest == digest
    settings = (current.settings if current and is_same_model else _defaults()) | settings
    source = next((s for s in sources if (s.model_digest, s.settings) == (digest, settings)), None)
    if source is None:
        names = (f"{DETECTOR}-{n}" if n > 1 else DETECTOR for n in count(1))
        name = next(name for name in names if all(other.name != name for other in sources))
        source = stored.new_source(folder, sources, name, DETECTOR)
        source.model_digest, source.labels, source.settings = digest, model[1], settings
        sources.append(source)
    stored.write_model(folder, source, model[0])
    for other in sources:
        if other.kind == DETECTOR:
            other.current = other is source
    stored.write_sources(folder, sources)
    return source


def _defaults() -> dict[str, float]:
    """Imported late, since an update with nothing new has no need of the detector's libraries."""
    from ecoscape.events.detection import MIN_PROBABILITY
    from ecoscape.events.finding import THRESHOLD_DB

    return {"threshold_db": THRESHOLD_DB, "min_probability": MIN_PROBABILITY}
