"""Check the options of `events detect`, and decide whether they mean a classifier of species."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ecoscape.arguments import Location
from ecoscape.detectors import MODELS
from ecoscape.errors import UsageError
from ecoscape.locations import absolute
from ecoscape.store.events import CLASSIFIER, DETECTOR, Scope, current_source, read_sources
from ecoscape.store.folder import Folder
from ecoscape.summaries.labels import Choice, split

# Under the first, the store would grow by thousands of scores a minute. Over the second, nobody
# could choose a threshold afterwards.
_FLOORS = 0.001, 0.5


class Options(NamedTuple):
    """The options that only classifiers take, as they were given."""

    weights: Location | None
    species: Location | Sequence[str] | None
    floor: float | None
    budget: str | float | None
    seed: int | None
    site: Choice
    start: object
    end: object
    hours: str | None
    without: Choice


@dataclass(frozen=True)
class Request:
    """What is None stays as the study has it."""

    model: str
    scope: Scope
    weights: str | None = None
    # "range", "all", a file, or names.
    species: str | Sequence[str] | None = None
    floor: float | None = None


def classifier_meant(
    folder: Folder, model: object, own_options: Mapping[str, float | None], options: Options
) -> str | None:
    """Its name, or None for the study's own detector. Options of the other kind are refused."""
    given = [name for name, value in options._asdict().items() if value is not None]
    own_given = any(value is not None for value in own_options.values())
    name = model.lower() if isinstance(model, str) and model.lower() in MODELS else None
    if model is None:
        sources = read_sources(folder)
        classifier = current_source(sources, CLASSIFIER)
        if classifier and (given or current_source(sources, DETECTOR) is None):
            name = classifier.classifier_settings["model"]
    if name is None and given:
        raise UsageError(
            f"--{given[0]} is for a model of species. Give --model birdnet, or leave it out: your "
            "own detector examines all of the audio, and you select when you summarise."
        )
    if name is not None and own_given:
        raise UsageError(
            f"--threshold and --min-probability are for your own detector. With {name}, every "
            "score from --floor up is stored, and thresholds are chosen afterwards: see "
            "`ecoscape events species --help`."
        )
    return name


def request_for(folder: Folder, model: str, options: Options, *, goes_on: bool) -> Request:
    """If the classifier `goes_on`, the parts of its scope that are not given stay as they were."""
    from ecoscape.detectors.budget import parse_budget

    if options.floor is not None and not _FLOORS[0] <= options.floor <= _FLOORS[1]:
        raise UsageError(
            f"The floor must be from {_FLOORS[0]} to {_FLOORS[1]}, not {options.floor}."
        )
    if options.seed is not None and options.seed < 0:
        raise UsageError(f"The seed must be 0 or more, not {options.seed}.")
    scope: Scope = {
        "site": _as_stored(options.site),
        "start": None if options.start is None else str(options.start),
        "end": None if options.end is None else str(options.end),
        "hours": None if options.hours is None else ",".join(split(options.hours)),
        "without": _as_stored(options.without),
        "budget": parse_budget(options.budget),
        "seed": int(options.seed or 0),
    }
    if goes_on and (current := current_source(read_sources(folder), CLASSIFIER)):
        before = current.classifier_settings["scope"].items()
        scope.update({k: v for k, v in before if getattr(options, k) is None})  # type: ignore[typeddict-item]
    species = options.species
    return Request(
        model,
        scope,
        None if options.weights is None else absolute(options.weights),
        absolute(species) if isinstance(species, os.PathLike) else species,
        options.floor,
    )


def _as_stored(choice: Choice) -> str | list[str] | None:
    """Text stays whole, because only the study knows whether a comma is part of a name."""
    return choice if choice is None or isinstance(choice, str) else split(choice)
