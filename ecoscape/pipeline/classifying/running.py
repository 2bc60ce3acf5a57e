"""Run a study's classifier on the minutes that it is asked for and has not yet examined."""

import pandas as pd

from ecoscape.pipeline.catalog.rules import Rules
from ecoscape.pipeline.classifying.asking import Request
from ecoscape.pipeline.classifying.drawing import drawn
from ecoscape.pipeline.classifying.minutes import each_minute, minutes_of, pieces_for, unfinished
from ecoscape.pipeline.classifying.sources import adopt
from ecoscape.pipeline.classifying.task import Classifier
from ecoscape.pipeline.events.chances import MINUTE_KEY
from ecoscape.pipeline.events.examined import Examined, added_up
from ecoscape.pipeline.events.species_filter import POSITION, load_model, with_ranges
from ecoscape.pipeline.measure.pieces import Pass, cut_into_pieces, run_on_pieces
from ecoscape.pipeline.reading.views import open_view
from ecoscape.pipeline.reconcile import catch_up, placed_recordings
from ecoscape.pipeline.work import Work
from ecoscape.results.runs import DetectorRun
from ecoscape.store import events as stored
from ecoscape.store.events import ALLOWED, CLASSIFIER, DRAWS, EventSource, Scope
from ecoscape.store.folder import Folder
from ecoscape.store.ledger import WAITING, rows_in
from ecoscape.summaries.selection import Selection, select
from ecoscape.words import counted, listed

_MOST_SITES_NAMED = 5


def classify_as_asked(work: Work, request: Request | None) -> tuple[DetectorRun, list[str]]:
    """The run, and notes on it. Without a request, the current classifier goes on as it was."""
    notes: list[str] = []
    if request is None:
        source = stored.current_source(stored.read_sources(work.folder), CLASSIFIER)
        assert source is not None
        selection = _selection_for(work, source.classifier_settings["scope"])
    else:
        selection = _selection_for(work, request.scope)
        source = adopt(work, request, notes)
    return _classify(work, source, selection, notes), notes


def _selection_for(work: Work, scope: Scope) -> Selection | None:
    """None for a full pass over everything, which spares opening the cube."""
    chosen = scope["site"], scope["start"], scope["end"], scope["hours"], scope["without"]
    if scope["budget"] == 1 and all(option is None for option in chosen):
        return None
    catch_up(work)
    return select(open_view(work.folder), *chosen)


def _classify(
    work: Work, source: EventSource, selection: Selection | None, notes: list[str]
) -> DetectorRun:
    """`selection` is that of the source's scope. Sentences for the user are added to `notes`."""
    folder, settings = work.folder, source.classifier_settings
    recordings, rules = placed_recordings(folder, work.settings)
    stored.remove_partial_files(folder, source)
    pieces = cut_into_pieces(folder, work.settings, recordings, rules)
    if selection is not None:
        pieces = pieces[pieces["site"].isin(selection.sites)]
        notes += selection.notes()
    allowed = stored.read_beside(folder, source, ALLOWED)
    stored.write_beside(folder, source, ALLOWED, with_ranges(allowed, settings, rules.sites()))
    if settings["species"] == "range":
        notes += _without_position(pieces["site"], rules)

    todo = _minutes_to_examine(folder, source, pieces, rules, selection, notes)
    done = Pass[Examined]([], WAITING.frame())
    if len(todo):
        model = load_model(settings)
        task = Classifier(folder, source, type(model), model.weights, settings["floor"])
        done = run_on_pieces(
            work,
            task.score_species,
            f"Running {model.title}",
            pieces_for(todo, pieces),
            recordings,
            seconds_per_minute=model.seconds_per_minute,
        )
    stored.join_small_parts(folder, source)
    stored.list_contents(folder, source)
    result = added_up(source.name, done)
    if not result["skipped"]:
        stored.mark_finished(folder, source)
    return result


def _minutes_to_examine(
    folder: Folder,
    source: EventSource,
    pieces: pd.DataFrame,
    rules: Rules,
    selection: Selection | None,
    notes: list[str],
) -> pd.DataFrame:
    """The draw is stored before any audio is read, so that a stopped run goes on with it."""
    scope = source.classifier_settings["scope"]
    examined = stored.list_contents(folder, source)
    draws = stored.read_beside(folder, source, DRAWS)
    view = selection.view if selection is not None and scope["budget"] < 1 else None
    todo, new_draws = [], []
    for site, mine in pieces.groupby("site"):
        runs, earlier = (t[t["recording"].isin(mine["recording"])] for t in (examined, draws))
        is_drawn = view is not None or len(earlier) > 0
        if not is_drawn and (mine := unfinished(mine, runs)).empty:
            continue
        minutes = minutes_of(str(site), mine, rules, selection)
        done = each_minute(runs[runs["recording"].isin(mine["recording"])])
        if is_drawn:
            rows = drawn(view, str(site), minutes, earlier, done, scope)
            new_draws.append(rows)
            minutes = minutes[rows_in(minutes, rows[rows["picked"]], MINUTE_KEY)]
        todo.append(minutes[~rows_in(minutes, done, [*MINUTE_KEY, "channel"])])
    if new_draws:
        rows = pd.concat(new_draws, ignore_index=True)
        kept = DRAWS.join(draws[~rows_in(draws, rows, MINUTE_KEY)], rows[rows["budget"] > 0])
        stored.write_beside(folder, source, DRAWS, kept.sort_values(MINUTE_KEY))
        if view is not None and len(rows):
            notes.append(
                f"With a budget of {100 * scope['budget']:g}%, {rows['picked'].sum():,} of "
                f"{counted(len(rows), 'minute')} are picked. Rates allow for each one's chance."
            )
    if view is not None and "birds" not in view.sounds:
        notes.append(
            "The study has no scores for birds, so the budget could not prefer minutes that have "
            "them. Run `ecoscape sounds` before you raise it."
        )
    return pd.concat(todo, ignore_index=True) if todo else pd.DataFrame()


def _without_position(sites: pd.Series, rules: Rules) -> list[str]:
    places = rules.sites().reindex(sites.unique())
    names = sorted(places.index[places[POSITION].isna().any(axis=1)])
    if not names:
        return []
    which = listed(names) if len(names) <= _MOST_SITES_NAMED else counted(len(names), "site")
    return [
        f"No position is known for {which}, so species from all over the world are reported "
        "there. Put latitude and longitude in the study's sites.csv, or give a list with "
        "--species. Neither needs the audio again."
    ]
