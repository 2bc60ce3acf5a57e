"""The `ecoscape` command."""

import io
import os
import signal
import sys

import click

import ecoscape
from ecoscape.cli import (
    building,
    comparing,
    events,
    finding,
    levels,
    listening,
    mending,
    results,
    sounds,
)
from ecoscape.cli.garbage import spare_libraries_from_collection
from ecoscape.cli.help_pages import GroupInSections
from ecoscape.errors import EcoscapeError, UsageError
from ecoscape.shell import refuse_runaway_quote
from ecoscape.windows import IS_WINDOWS

_COMMON_PATH = [
    "scan AUDIO            # check the sites and the times",
    "run AUDIO -o STUDY    # then open STUDY/report.html",
    "explore STUDY         # click a minute to hear it",
]
_SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [building.demo, building.scan, building.run, listening.explore, results.status],
    "Answer a question": [
        comparing.compare,
        events.events,
        results.plot,
        finding.similar,
        finding.unusual,
    ],
    "Save results": [results.report, results.summary, results.table, results.export],
    "Name what you hear": [listening.samples, listening.names, sounds.sounds],
    "Build a study step by step": [
        building.index,
        building.import_,
        building.cluster,
        building.tune,
        building.update,
    ],
    "Correct a study": [
        mending.correct,
        mending.exclude,
        mending.drop,
        mending.rename,
        mending.channel,
        levels.calibrate,
    ],
    "Look after a study": [mending.refresh, mending.check, mending.retire, mending.unlock],
}


class _Commands(GroupInSections):
    def invoke(self, ctx: click.Context) -> object:
        try:
            refuse_runaway_quote(ctx.args)
            return super().invoke(ctx)
        except EcoscapeError as error:
            click.echo(f"Error: {error}", err=True)
            raise click.exceptions.Exit(2 if isinstance(error, UsageError) else 1) from None
        except KeyboardInterrupt:
            click.echo("\nStopped. Finished work is kept: run it again to go on.", err=True)
            raise click.exceptions.Exit(130) from None


@click.group(
    cls=_Commands,
    examples=_COMMON_PATH,
    sections=_SECTIONS,
    epilog="`ecoscape COMMAND --help` gives the examples and options of a command.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(ecoscape.__version__, prog_name="ecoscape")
def commands() -> None:
    """Turn an archive of field recordings into labelled minutes, figures and a report."""


def main() -> None:
    spare_libraries_from_collection()
    # Windows would write a log file in a code page that has the letters of one region only.
    encoding = "utf-8" if IS_WINDOWS and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A console may lack the letters of a site's name.
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # Slurm, systemd and Kubernetes stop a job this way. It must free a remote study's marker.
    # SIGINT is set too, since a shell leaves it ignored in what it starts in the background.
    # SIGBREAK is Ctrl-Break on Windows.
    for stop in (signal.SIGTERM, signal.SIGINT, getattr(signal, "SIGBREAK", signal.SIGINT)):
        signal.signal(stop, signal.default_int_handler)
    # On Windows, click would take the * of a --pattern for files to look up.
    commands(prog_name="ecoscape", windows_expand_args=False)
