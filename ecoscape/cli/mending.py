"""Commands that correct a study without touching its audio."""

from typing import Any

import click

from ecoscape.app import check_wording, wording
from ecoscape.cli import options
from ecoscape.cli.help_pages import command
from ecoscape.cli.options import Printed, open_study, prints

on_a_span = options.together(options.study, options.span, options.execution)


def _in_pairs(
    _: click.Context, __: click.Parameter, names: tuple[str, ...]
) -> list[tuple[str, str]]:
    if len(names) % 2:
        raise click.BadParameter(f"{names[-1]!r} has no new name. Give the names in pairs.")
    return list(zip(names[::2], names[1::2], strict=True))


@command("correct STUDY --site Ridge --start 2024-03-10 --end 2024-04-02 --by +1h")
@on_a_span
@click.option("--by", required=True, metavar="SHIFT", help="Time to add: +5h, -1h30m, +19723d.")
@prints(wording.changed)
def correct(study: str, **given: Any) -> Printed:
    """Correct a recorder's clock. The span is in the times that its files give.

    The shift counts from those times too, so it replaces an earlier correction of the same files.
    """
    return open_study(study, given).correct(**given)


@command(
    "exclude STUDY --site Ridge --start 2024-04-02 --end 2024-04-03 --reason chainsaw",
    "exclude STUDY --doubtful",
)
@options.together(options.study, options.times, options.execution)
@click.option("--site", metavar="NAME", help="The site, or * for every site.")
@click.option("--reason", help="Why, for the record.")
@click.option("--doubtful", is_flag=True, help="Only the days whose microphone is in doubt.")
@prints(wording.changed)
def exclude(study: str, **given: Any) -> Printed:
    """Keep a span out of fits and rates, but keep its values.

    Give --site and --reason, or --doubtful.
    """
    return open_study(study, given).exclude(**given)


@command("drop STUDY --site Test")
@on_a_span
@click.option("--reason", default="", help="Why, for the record.")
@prints(wording.changed)
def drop(study: str, **given: Any) -> Printed:
    """Take a site or a span out of every result."""
    return open_study(study, given).drop(**given)


@command("channel STUDY --site Ridge --start 2024-05-01 --use 2")
@on_a_span
@click.option("--use", required=True, metavar="N|mix|none", help="The channel to trust.")
@prints(wording.changed)
def channel(study: str, **given: Any) -> Printed:
    """Choose the channel to use at a site."""
    return open_study(study, given).channel(**given)


@command("rename STUDY Plot1 Ridge", "rename STUDY --table renames.csv")
@options.study
@click.argument("pairs", nargs=-1, metavar="[OLD NEW]...", callback=_in_pairs)
@click.option("--table", metavar="FILE", help="A table with the columns old and new.")
@options.execution
@prints(wording.changed)
def rename(study: str, pairs: list[tuple[str, str]], table: str | None, **given: Any) -> Printed:
    """Rename sites, or join them. All the pairs apply at once, so sites can swap names."""
    return open_study(study, given).rename(pairs or None, table=table)


@command("refresh STUDY")
@options.together(options.study, options.execution)
@prints(wording.changed)
def refresh(study: str, **given: Any) -> Printed:
    """Apply edits to the study's tables, and finish an unfinished run."""
    return open_study(study, given).refresh()


@command("check STUDY", "check STUDY --repair")
@options.together(options.study, options.execution)
@click.option("--repair", is_flag=True, help="Also mend whatever the rest of the study allows.")
@prints(check_wording.check, succeeded=lambda result: result["ok"])
def check(study: str, repair: bool, **given: Any) -> Printed:
    """Verify every stored file by its checksum. The exit status is 1 if one is wrong."""
    return open_study(study, given).check(repair=repair)


@command("retire STUDY AUDIO")
@options.together(options.study, click.argument("source"))
@prints(lambda result: [f"Retired {result['retired']}. Its minutes stay in the study."])
def retire(study: str, source: str) -> Printed:
    """Stop expecting a folder of audio, and keep its minutes."""
    open_study(study, {}).retire(source)
    return {"retired": source}


@command("unlock s3://lab/study")
@options.study
@prints(lambda result: ["Cleared." if result["cleared"] else "There was no marker to clear."])
def unlock(study: str) -> Printed:
    """Clear the marker that a dead run left in a remote study."""
    return {"cleared": open_study(study, {}).unlock()}
