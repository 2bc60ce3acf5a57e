"""How well each classifier labels events from recordings that it has not heard."""

import html
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support
from sklearn.model_selection import StratifiedGroupKFold

from ecoscape.docstrings import EVENT_TABLES, documented
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.events.audio_paths import PathLike
from ecoscape.events.learning import describe_examples, labelled_events, top_frequency
from ecoscape.events.model import CLASSIFIERS, EventModel, Recipe
from ecoscape.events.table_writing import check_table_name, refuse_to_overwrite
from ecoscape.events.tables import Tables
from ecoscape.recordings.names import stamp_from_name
from ecoscape.results.events import EvaluationResult, Scores
from ecoscape.tables.table import Table
from ecoscape.tables.writing import write_table
from ecoscape.warning_filters import catch_warnings
from ecoscape.words import counted

BASELINE = "commonest class"
Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The scores that `evaluate` gives. See `table()`, and `scores()` for the confusion matrices.

    Attributes
    ----------
    method : str
        How the events were split into training and testing.
    runs : list of (str, bool)
        Each classifier that was tried, and whether it had the filter.
    predictions : DataFrame
        The tested events' true `label`, and a column of answers for each of `runs`.
    skipped : list of str
        The rows that could not be used, and why.
    """

    method: str
    runs: list[tuple[str, bool]]
    predictions: pd.DataFrame
    skipped: list[str]

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self._main_scores().to_string(index=False)}"

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self._heading())}</p>{self._main_scores().to_html(index=False)}"

    def _heading(self) -> str:
        skipped = f" Skipped {counted(len(self.skipped), 'row')}." if self.skipped else ""
        return f"Evaluation: {self.method}.{skipped} table() gives the scores of each class."

    def _main_scores(self) -> pd.DataFrame:
        return self.table()[["classifier", "filter", "accuracy", "macro_f1"]].round(3)

    @property
    def labels(self) -> list[str]:
        return sorted(set(self.predictions.to_numpy().ravel()))

    def scores(self) -> list[Scores]:
        """For each run: accuracy, scores by class, their unweighted means, and the confusions.

        Recall is TP / (TP + FN); the paper's TP / (TP + TN) is a misprint. The rows of
        `confusion` are true labels and its columns are answers, both in the order of `labels`.
        """
        truth, tested = self.predictions["label"], sorted(set(self.predictions["label"]))
        scores: list[Scores] = []
        for column, (classifier, band_filter) in enumerate(self.runs):
            answers = self.predictions[column]
            values = precision_recall_fscore_support(
                truth, answers, labels=tested, average=None, zero_division=0
            )
            classes = pd.DataFrame(
                dict(zip(("precision", "recall", "f1", "events"), values, strict=True)), tested
            )
            with catch_warnings(action="ignore"):  # it warns of a single label
                confusion = confusion_matrix(truth, answers, labels=self.labels)
            scores.append(
                {
                    "classifier": classifier,
                    "filter": band_filter,
                    "accuracy": float((truth == answers).mean()),
                    "macro_precision": float(classes["precision"].mean()),
                    "macro_recall": float(classes["recall"].mean()),
                    "macro_f1": float(classes["f1"].mean()),
                    "classes": classes.astype({"events": int}).to_dict("index"),
                    "confusion": confusion.tolist(),
                }
            )
        return scores

    def table(self) -> pd.DataFrame:
        """The paper's table: a row for each classifier, without and with the filter."""
        return pd.DataFrame(
            {key: score[key] for key in ("classifier", "filter", "accuracy", "macro_f1")}
            | {
                f"{label} {measure}": values[measure]
                for label, values in score["classes"].items()
                for measure in ("precision", "recall", "f1")
            }
            for score in self.scores()
        )

    def to_dict(self) -> EvaluationResult:
        """What `ecoscape events evaluate --json` prints."""
        return {
            "method": self.method,
            "labels": self.labels,
            "scores": self.scores(),
            "skipped": self.skipped,
        }


@documented(reading=EVENT_TABLES)
def evaluate(
    tables: Tables,
    *,
    classifiers: Sequence[str | ClassifierMixin] = CLASSIFIERS,
    filters: Sequence[bool] = (False, True),
    folds: int = 10,
    test: Tables | None = None,
    train_day: str | None = None,
    test_day: str | None = None,
    seed: int = 0,
    to: PathLike | None = None,
    audio: PathLike | None = None,
    label_column: str | None = None,
    advance: Callable[[float], None] | None = None,
) -> Evaluation:
    """Score classifiers on events from recordings that they were not trained on.

    By default this is cross-validation, which keeps each `group` of events (or else each file) on
    one side of a split. Scaling, like everything else, is fitted to the training events only.

    Parameters
    ----------
    tables : path, or list of paths
        Tables of labelled events, as for `train`.
    classifiers : list, default all three
        Any of "default", "svm" and "mlp", or scikit-learn classifiers.
    filters : list of bool, default [False, True]
        Whether to try each classifier without the 1 to 10 kHz filter, with it, or both.
    folds : int, default 10
        The number of folds of the cross-validation.
    test : path, or list of paths, optional
        Train on `tables`, and test on these tables.
    train_day, test_day : str, optional
        Train on one day and test on another, written as "2024-03-10". One day given alone is set
        against all the others.
    seed : int, default 0
        The same seed gives the same folds and scores.
    to : path, optional
        Also write the table of scores, as CSV or Parquet.
    {reading}
    advance : function, optional
        It is called with each share of the work as that is done, to move a progress bar.

    Returns
    -------
    Evaluation
        Its `table()` has a row for each classifier, and one for guessing the commonest class.

    Examples
    --------
    >>> from ecoscape.synthetic.events import write_clips
    >>> clips = write_clips("clips", each=6)
    >>> evaluation = ecoscape.events.evaluate(clips, classifiers=["svm"], filters=[False], folds=2)
    >>> evaluation.table()["classifier"].tolist()
    ['svm', 'commonest class']
    """
    if isinstance(classifiers, str):
        classifiers = [classifiers]
    if to is not None:
        check_table_name(to)
        refuse_to_overwrite(tables, to)
        refuse_to_overwrite(test or tables, to)
    if test is not None and (train_day or test_day):
        raise UsageError("Give either a table to test on or days, not both.")
    if folds < 2:
        raise UsageError(f"Cross-validation needs 2 folds or more, not {folds}.")
    events = labelled_events(tables, audio, label_column).assign(held_out=False)
    top_hz = top_frequency(events)
    if test is not None:
        others = labelled_events(test, audio, label_column).assign(held_out=True)
        events = pd.concat([events, others], ignore_index=True)
    recipes = [Recipe(kind, filtered, top_hz) for kind in classifiers for filtered in filters]
    examples = describe_examples(events, recipes)
    events = examples.events
    if test is not None:
        method, splits = _one_split(
            events, ~events["held_out"], events["held_out"], "one table", "another"
        )
    elif train_day or test_day:
        method, splits = _day_split(events, train_day, test_day)
    else:
        method, splits = _folds(events, folds, seed)
    labels, groups = events["label"].to_numpy(), events["group"].to_numpy()
    answers = np.full((len(events), len(recipes) + 1), "", object)
    for known, unseen in splits:
        for column, (recipe, described) in enumerate(
            zip(recipes, examples.descriptions, strict=True)
        ):
            model = EventModel.fit(
                recipe, [described[i] for i in known], labels[known], groups[known], seed
            )
            answers[unseen, column] = model.predict([described[i] for i in unseen])[0]
        if advance:
            advance(1 / len(splits))
    trained = np.unique(np.concatenate([known for known, _ in splits]))
    answers[:, -1] = pd.Series(labels[trained]).mode()[0]
    tested = np.sort(np.concatenate([unseen for _, unseen in splits]))
    runs = [(recipe.name, recipe.band_filter) for recipe in recipes] + [(BASELINE, False)]
    predictions = pd.DataFrame(answers).assign(label=labels).iloc[tested]
    evaluation = Evaluation(method, runs, predictions, examples.skipped)
    if to is not None:
        write_table(evaluation.table().round(4), to)
    return evaluation


def _folds(events: pd.DataFrame, folds: int, seed: int) -> tuple[str, list[Split]]:
    groups = events.groupby("label")["group"].nunique()
    if (groups >= 2).sum() < 2:
        raise EcoscapeError(
            "Cross-validation needs two classes that each occur in two groups or more, and the "
            f"groups by class are {groups.to_dict()}. Add recordings, or a column `group` that "
            "divides them (by hour, say)."
        )
    folds = min(folds, groups.max())
    with catch_warnings(action="ignore"):  # a rare class need not be in every fold
        splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
        splits = [s for s in splitter.split(events, events["label"], events["group"]) if len(s[1])]
    count = events["group"].nunique()
    return (
        f"{len(splits)}-fold cross-validation of {len(events):,} events in {count:,} groups",
        splits,
    )


def _day_split(
    events: pd.DataFrame, train_day: str | None, test_day: str | None
) -> tuple[str, list[Split]]:
    days = _days(events)
    for day in filter(None, (train_day, test_day)):
        if not (days == day).any():
            found = ", ".join(sorted(set(days) - {""})[:12]) or "none"
            raise EcoscapeError(
                f"No event is from the day {day!r} (days found: {found}). Days come from a column "
                "`day`, else from a recording's name or header."
            )
    if train_day == test_day:
        raise UsageError("Train and test on different days.")
    known = days == train_day if train_day else days != test_day
    unseen = days == test_day if test_day else days != train_day
    return _one_split(
        events, known, unseen, train_day or "the other days", test_day or "the other days"
    )


def _days(events: pd.DataFrame) -> pd.Series:
    table = Table("The table", events)
    if column := table.find("day", "date"):
        return table.text(column)
    stamps = {
        file: stamp_from_name(file.replace("\\", "/").rpartition("/")[2])
        for file in set(events["file"])
    }
    named = events["file"].map(lambda file: stamp.time.date() if (stamp := stamps[file]) else None)
    return named.fillna(events["file_day"]).astype("str").fillna("")


def _one_split(
    events: pd.DataFrame, known: pd.Series, unseen: pd.Series, first: str, second: str
) -> tuple[str, list[Split]]:
    if not known.any() or not unseen.any():
        raise EcoscapeError(
            f"There are {known.sum()} usable events to train on and {unseen.sum()} to test on. "
            "Check the days, and that the recordings can be found."
        )
    method = f"trained on {first} ({known.sum():,} events), tested on {second} ({unseen.sum():,})"
    if shared := len(set(events["group"][known]) & set(events["group"][unseen])):
        method += f"; {shared} groups are on both sides, which flatters the scores"
    return method, [(np.flatnonzero(known), np.flatnonzero(unseen))]
