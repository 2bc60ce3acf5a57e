"""The report at the end of a run. The libraries that draw it are loaded only if it is outdated."""

from ecoscape.execution.progress import Progress
from ecoscape.results.runs import Reported
from ecoscape.results.status import Status
from ecoscape.shell import quoted
from ecoscape.store.folder import Folder
from ecoscape.store.inputs import REPORT
from ecoscape.store.report.last_report import heard_in_current_report, remember_report, report_basis


def report_of_run(
    folder: Folder, status: Status, errors: list[str], progress: Progress
) -> Reported:
    """Bring the report up to date, and give the `report` and `heard` of a run's result.

    `errors` are the run's. Audio that one of them calls absent can be pictured when it is back.
    """
    basis = report_basis(folder, status, errors)
    heard = heard_in_current_report(folder, basis)
    if heard is None:
        progress.say("Writing the report.")
        from ecoscape.app.heard_words import what_is_heard
        from ecoscape.app.report.writing import report_view, write_report

        view = report_view(folder, status)
        write_report(folder, view=view)
        heard = what_is_heard(view, quoted(folder))
        remember_report(folder, basis, heard)
    return {"report": folder.path(REPORT), "heard": heard}
