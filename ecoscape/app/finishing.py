"""How a command that changed a study ends: its status, the report, and the record of the run."""

from collections.abc import Callable, Mapping
from typing import TypeVar, cast

from ecoscape.app import run_report
from ecoscape.app.notebook import summarised
from ecoscape.errors import Incomplete
from ecoscape.pipeline.reconcile import mend_cube
from ecoscape.pipeline.status.study_status import build_status
from ecoscape.pipeline.work import Work
from ecoscape.results.runs import Reported, RunResult
from ecoscape.results.status import ScanResult, Status
from ecoscape.store.damage import DamagedChunk
from ecoscape.store.runs import record_run
from ecoscape.store.upkeep.opening import enter_events

Result = TypeVar("Result", bound=RunResult)
Checked = TypeVar("Checked", bound=RunResult | ScanResult)

_MUST_FIND_MINUTES = ("run", "index", "import")


def finish(
    command: str,
    work: Work,
    done: Mapping[str, object],
    describe: Callable[[Result], list[str]],
    report: bool = False,
) -> Result:
    """Add the study's status to what a run did, record it, and fail if nothing was usable."""
    status = build_status(work.folder, work.settings)
    result = cast(RunResult, {"errors": [], **status, **done})
    found = status["minutes"]["with_values"] + (0 if report else status["minutes"]["silent"])
    if command in _MUST_FIND_MINUTES and not found:
        result["errors"].append("Nothing usable was found, for the reasons listed.")
    elif report:
        from ecoscape.pipeline.naming.names import faulty_rows

        result.update(_report(work, status, result["errors"]))
        if notes := [f"The report leaves out a name. {row}" for row in faulty_rows(work.folder)]:
            result["notes"] = [*result.get("notes", []), *notes]
    record_run(work.folder, command, result)
    return raise_errors(summarised(cast(Result, result), describe))


def raise_errors(result: Checked) -> Checked:
    if result["errors"]:
        raise Incomplete("\n".join(result["errors"]), result)
    return result


def _report(work: Work, status: Status, errors: list[str]) -> Reported:
    work.runner.close()
    enter_events(work.folder)  # Their list tells whether the stored report is outdated.
    try:
        return run_report.report_of_run(work.folder, status, errors, work.runner.progress)
    except DamagedChunk:
        mend_cube(work)
        return run_report.report_of_run(work.folder, status, errors, work.runner.progress)
