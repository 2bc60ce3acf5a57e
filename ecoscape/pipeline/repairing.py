"""Verify every stored file of a study and, if asked, mend it."""

from contextlib import ExitStack, suppress

from ecoscape.execution.runner import Runner
from ecoscape.pipeline.checks.lost_parts import mend_lost_parts
from ecoscape.pipeline.reconcile import mend_cube
from ecoscape.pipeline.work import working
from ecoscape.results.outputs import CheckResult, StoredFileProblem
from ecoscape.store.cube import Cube
from ecoscape.store.damage import FAULT_WORDS, Damaged, Outcome
from ecoscape.store.folder import Folder, Unwritable
from ecoscape.store.lock import run_lock
from ecoscape.store.migration import FORMAT_VERSION
from ecoscape.store.settings import read_settings
from ecoscape.store.upkeep.mending import mend_files
from ecoscape.store.upkeep.opening import enter_events
from ecoscape.store.upkeep.verifying import Findings, ignored_files, verify_study

_WHOLE_AGAIN = (Outcome.RESTORED, Outcome.MADE_AGAIN, Outcome.RESCUED, Outcome.REMOVED)


def check_study(folder: Folder, runner: Runner, *, repair: bool) -> CheckResult:
    with suppress(Damaged):
        read_settings(folder)  # Refuses a folder that is no study.
    found = _verified(folder)
    faults, outcomes = found.faults, dict[str, Outcome]()
    if repair and faults:
        outcomes = _repair(folder, runner, found)
        found = _verified(folder)
        # One damaged file can hide another.
        if found.faults.keys() - faults.keys():
            faults = found.faults | faults
            outcomes |= _repair(folder, runner, found)
            found = _verified(folder)
        faults = found.faults | faults
        outcomes = dict.fromkeys(faults, Outcome.MADE_AGAIN) | outcomes
        outcomes |= {n: Outcome.NOT_MENDED for n in found.faults if outcomes[n] in _WHOLE_AGAIN}
    settings, cube = found.settings, None
    with suppress(Damaged):
        cube = Cube.open(folder, settings) if settings else None
    return CheckResult(
        study=str(folder),
        ok=all(outcomes.get(name) in _WHOLE_AGAIN for name in faults),
        checked_files=len(found.files),
        has_checksums=settings is None or settings.format == FORMAT_VERSION,
        problems=[
            StoredFileProblem(
                file=name, fault=fault, reason=FAULT_WORDS[fault], outcome=outcomes.get(name)
            )
            for name, fault in sorted(faults.items())
        ],
        ignored_files=ignored_files(folder, cube),
    )


def _verified(folder: Folder) -> Findings:
    with ExitStack() as held:
        with suppress(Unwritable):  # Then no run can be changing it from here either.
            held.enter_context(run_lock(folder))
        return verify_study(folder)


def _repair(folder: Folder, runner: Runner, found: Findings) -> dict[str, Outcome]:
    with run_lock(folder):
        outcomes = mend_files(folder, found.faults)
    # What stops this is found again afterwards, and listed as not mended.
    with suppress(Damaged), working(folder, runner) as work:
        enter_events(folder, thorough=True)
        outcomes |= mend_lost_parts(work, decode=True, thorough=True, rescue=True)[1]
        mend_cube(work)
    return outcomes
