"""Put a model in use: label the cube with it, and carry the clusters' names over."""

from dataclasses import dataclass

from ecoscape.arguments import Location, Names
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.pipeline.models import fitting
from ecoscape.pipeline.models.labelling import label
from ecoscape.pipeline.naming.proposals import propose_from_previous
from ecoscape.pipeline.reconcile import catch_up
from ecoscape.pipeline.work import Work
from ecoscape.store import models


@dataclass(frozen=True)
class ModelChoice:
    """The options of `Study.cluster`, which must name one way to a model."""

    k1: int | None = None
    k2: int | None = None
    seed: int | None = None
    indices: Names = None
    drop_correlated: bool = False
    recut: bool = False
    undo: bool = False
    model: int | Location | None = None

    def __post_init__(self) -> None:
        of_a_fit = [self.k1, self.seed, self.indices, None if self.recut else self.k2]
        fits = self.drop_correlated or any(option is not None for option in of_a_fit)
        ways = [fits, self.recut, self.undo, self.model is not None]
        if sum(ways) > 1 or (self.recut and self.k2 is None):
            raise UsageError("Give one of: the options of a fit; recut with k2; undo; a model.")

    @property
    def makes_model(self) -> bool:
        return not self.undo and self.model is None


def change_model(work: Work, choice: ModelChoice) -> None:
    catch_up(work)
    if choice.undo:
        _undo_model(work)
    elif choice.recut and choice.k2 is not None:
        use_model(work, fitting.cut_again(work, choice.k2))
    elif choice.model is not None:
        use_model(work, fitting.stored_or_borrowed(work, choice.model))
    else:
        number = fitting.fit(
            work,
            k1=choice.k1,
            k2=choice.k2,
            seed=choice.seed or 0,
            indices=choice.indices,
            drop_correlated=choice.drop_correlated,
        )
        use_model(work, number)


def use_model(work: Work, number: int) -> None:
    """Make a stored model the study's, and remember the one that it replaces."""
    if work.settings.model not in (None, number):
        work.settings.earlier_models.append(fitting.current(work))
    _switch_to(work, number)


def _undo_model(work: Work) -> None:
    """Return to the model that was in use before the current one."""
    current, earlier = fitting.current(work), work.settings.earlier_models
    # A format 1 study has no such list, but each of its models says which one it replaced.
    number = earlier.pop() if earlier else models.read_record(work.folder, current)["replaces"]
    if number is None:
        raise EcoscapeError(f"Model {current} replaced none, so there is no undoing it.")
    _switch_to(work, fitting.existing(work, number))


def _switch_to(work: Work, number: int) -> None:
    applied, old = work.settings.applied, work.settings.model
    work.settings.model = number
    work.begin()
    label(work)
    propose_from_previous(work, old, number)
    work.settings.applied = applied
    work.save()
