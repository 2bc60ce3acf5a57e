"""Results in words, for the terminal and for notebooks."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from ecoscape.results.audio import UNUSED_AUDIO
from ecoscape.results.heard import Heard
from ecoscape.results.runs import ChangeResult, ImportResult, IndexResult, RunResult, TuningResult
from ecoscape.results.status import ScanResult, Status
from ecoscape.shell import quoted
from ecoscape.words import DOUBT_NAMES, counted

# For the parts that read several keys by name from a table.
Result = Mapping[str, Any]
_MOST_LISTED = 15
_FLAGGED = {
    "clipped": "clipped (labelled, not fitted)",
    "triggered": "triggered by sound (labelled, not fitted)",
    "excluded": "excluded",
    "faulty_microphone": "with a faulty microphone",
    "silent": "digitally silent",
    "damaged": "damaged",
    "outside_deployment": "outside deployment",
}
_OTHER_FILES = {
    "copies": "copies counted once",
    "dropped": "dropped",
    "skipped": "skipped",
    "waiting": "waiting",
}
_FILE_LISTS = {
    "skipped": "Skipped",
    "damaged": "Partly damaged",
    "repaired": "Repaired",
    "overlaps": "Overlapping",
    "disagreements": "Header and name disagree",
}


def scan(result: ScanResult) -> list[str]:
    lines = [_files(result) + f" Other files, not audio: {result['other_files']:,}."]
    for site in result["sites"]:
        lines += ["", *_site(site)]
    return lines + _lists(result, None) + _advice(result)


def status(result: Status, most: int | None = None) -> list[str]:
    if not result["indices"]:
        return [f"{result['study']} has imported events, but no measured minutes."]
    lines = [
        f"{result['study']}: profile {result['profile']}, indices {' '.join(result['indices'])}"
    ]
    if result["synthetic"]:
        lines.append("This study is synthesised.")
    if not result["finished"]:
        lines.append("A run is unfinished, or a table was edited: `ecoscape refresh` catches up.")
    lines += [_files(result)] if result["files"]["listed"] else []
    lines += [*_audio_use(result), _minutes(result), _model(result)]
    if result["files"]["used"]:
        check = result["microphone_check"]
        lines.append(
            f"Microphones: judged on {counted(check['judged_days'], 'day')}; "
            f"too little audio to judge on {check['unjudged_days']:,}."
        )
    sources = [f"{s['root']} (retired)" if s["retired"] else s["root"] for s in result["sources"]]
    lines += titled_list("Sources", sources, _MOST_LISTED)
    for site in result["sites"]:
        lines += ["", *_site(site)]
    return lines + _lists(result, most) + _advice(result)


def indexed(result: IndexResult) -> list[str]:
    done = [_decoded(result)]
    if result["moved_files"]:
        done.append(f"Found {counted(result['moved_files'], 'file')} in a new place.")
    done += [_files(result), *_audio_use(result)]
    if (events := result.get("events")) and "new_files" in events:
        done.append(f"Looked for sound events in {counted(events['new_files'], 'new file')}.")
    if (species := result.get("species")) and "new_files" in species:
        done.append(f"Looked for species in {counted(species['new_files'], 'new file')}.")
    return _run(result, done, _changed_labels(result) + _lists(result, _MOST_LISTED))


def imported(result: ImportResult) -> list[str]:
    done = f"Read {counted(result['rows'], 'row')}: {counted(result['new_minutes'], 'new minute')}."
    lists = titled_list(
        "Tables not imported", [table["reason"] for table in result["refused"]], None
    )
    return _run(result, [done], lists + _changed_labels(result) + _lists(result, _MOST_LISTED))


def changed(result: ChangeResult) -> list[str]:
    done = [_decoded(result), _files(result)] if result["decoded_files"] else []
    return _run(result, done, _changed_labels(result))


def clustered(result: RunResult) -> list[str]:
    return _run(result, [], [])


def _run(result: RunResult, done: list[str], lists: list[str]) -> list[str]:
    lines = ["This study is synthesised: none of its sound is real."] if result["synthetic"] else []
    lines += [*heard(result["heard"]), ""] if "heard" in result else []
    lines += [*done, _minutes(result), _model(result)]
    notes = result.get("notes", [])
    if result.get("fitted") and result["model"]:
        notes = notes + result["model"]["notes"]
    lines += [f"Note: {note}" for note in notes if note not in result["advice"]]
    return lines + lists + _advice(result) + ([] if result["errors"] else _next_steps(result))


def heard(result: Heard) -> list[str]:
    if not result["sounds"]:
        return result["notes"]
    sentences = result["sentences"] or ["No sound can be named with confidence."]
    limits = [*result["notes"], *result["accuracy"], result["how_to_check"]]
    return [
        "What is heard (model-labelled):",
        *(f"  {sentence}" for sentence in sentences),
        "",
        "How far to trust it:",
        *(f"  {sentence}" for sentence in limits),
    ]


def _decoded(result: ChangeResult) -> str:
    files, minutes = result["decoded_files"], result["new_minutes"]
    return f"Decoded {counted(files, 'file')}: {counted(minutes, 'new minute')}."


def _changed_labels(result: ChangeResult) -> list[str]:
    changes = [
        f"{c['site']} {c['day']}: {counted(c['minutes'], 'minute')} ({c['cause']})"
        for c in result["changed_labels"]
    ]
    return titled_list("Labels that changed", changes, _MOST_LISTED)


def tuning(result: TuningResult) -> list[str]:
    every_k1 = "`ecoscape plot STUDY tuning --to tuning.png` shows every k1"
    lines = [f"With k1 = {result['k1']:,} ({every_k1}):"]
    lines.append(f"{'k2':>5}{'I3DD':>11}{'Dunn':>11}{'silhouette':>11}")
    for score in (score for score in result["scores"] if score["k1"] == result["k1"]):
        values = (score["i3dd"], score["dunn"], score["silhouette"])
        cells = "".join(f"{'-' if value is None else f'{value:.3f}':>11}" for value in values)
        mark = "  <" if score["k2"] == result["k2"] else ""
        lines.append(f"{score['k2']:>5}{cells}{mark}")
    groups: dict[int, list[str]] = {}
    for day in result["days"]:
        groups.setdefault(day["group"], []).append(f"{day['site']} {day['day']}")
    lines += titled_list("Groups of days", [", ".join(days) for days in groups.values()], None)
    return [
        *lines,
        "",
        result["note"],
        f"Recommended: k1 {result['k1']}, k2 {result['k2']}. Adopt it with:",
        f"  {result['command']}",
    ]


def _files(result: Result) -> str:
    files = result["files"]
    counts = [f"{files['used']:,} usable"]
    counts += [f"{files[key]:,} {words}" for key, words in _OTHER_FILES.items() if files[key]]
    return f"Audio files: {', '.join(counts)}."


def _audio_use(result: Status) -> list[str]:
    def percent(share: float) -> str:
        if share < 0.001:
            return "under 0.1%"
        return f"{share:.0%}" if 0.02 <= share <= 0.98 else f"{share:.1%}"

    if not (audio := result["audio"]):
        return []
    length = _duration(audio["seconds"])
    if not audio["unused"]:
        return [f"All {length} of audio are used."]
    why = [f"{percent(part['share'])} {UNUSED_AUDIO[part['reason']]}" for part in audio["unused"]]
    return [f"Of {length} of audio, {percent(audio['unused_share'])} is unused: {'; '.join(why)}."]


def _minutes(result: Result) -> str:
    minutes, sites = result["minutes"], counted(len(result["sites"]), "site")
    flagged = [f"{minutes[key]:,} {words}" for key, words in _FLAGGED.items() if minutes[key]]
    total = (
        f"{counted(minutes['with_values'], 'minute')} at {sites}, {minutes['labelled']:,} labelled"
    )
    return f"The study has {'; '.join([total, *flagged])}."


def _model(result: Status) -> str:
    if not (model := result["model"]):
        return "There is no model yet."
    return (
        f"Model {model['number']}: {counted(model['k2'], 'cluster')} from "
        f"{counted(model['k1'], 'centroid')}, fitted on "
        f"{counted(model['fitted_minutes'], 'minute')} (seed {model['seed']})."
    )


def _site(site: Result) -> list[str]:
    first, last = (site[end][:16].replace("T", " ") for end in ("first", "last"))
    lines = [f"{site['site']}: {first} to {last} ({site['clock']})"]
    if site["files"]:
        length, period = site["usual_seconds"], site["usual_period"]
        duty = ""
        if period:
            duty = ", continuous" if period < length + 2 else f" every {_duration(period)}"
        rates = ", ".join(f"{rate:,}" for rate in site["sample_rates"])
        channels = "/".join(
            {1: "mono", 2: "stereo"}.get(n, f"{n} channels") for n in site["channels"]
        )
        sources = ", ".join(f"{name} ({count:,})" for name, count in site["time_from"].items())
        files = f"{counted(site['files'], 'file')} of {_duration(length)}{duty}"
        lines.append(f"  {files}; {rates} Hz; {channels}")
        lines.append(f"  times from: {sources}")
    details = []
    if site["recorders"]:
        details.append(f"recorder {', '.join(site['recorders'])}")
    if site["gains"]:
        details.append(f"gain {', '.join(site['gains'])}")
    if site["triggered_files"]:
        details.append(f"{site['triggered_files']:,} triggered by sound")
    if site["latitude"] is not None:
        details.append(f"at {site['latitude']:.4f}, {site['longitude']:.4f}")
    if details:
        lines.append(f"  {'; '.join(details)}")
    if minutes := site.get("minutes"):
        words = {"ok": "ordinary", **_FLAGGED, "not_recorded": "not recorded"}
        lines.append(
            "  minutes: " + ", ".join(f"{minutes[k]:,} {w}" for k, w in words.items() if minutes[k])
        )
    return lines


def _duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds >= 7200 else ("min", 60) if seconds >= 120 else ("s", 1)
    return f"{round(seconds / size, 1):g} {unit}"


def _lists(result: Result, most: int | None) -> list[str]:
    lines = []
    for key, title in _FILE_LISTS.items():
        lines += titled_list(
            title, [f"{n['file']}: {n['reason']}" for n in result.get(key, [])], most
        )
    folders = Counter(file.replace("\\", "/").rpartition("/")[0] for file in result["copies"])
    lines += titled_list("Copies", [f"{f}: {counted(n, 'file')}" for f, n in folders.items()], most)
    changes = [
        f"{c['site']} {c['day']}: {c['what']} {c['before']} to {c['after']}"
        for c in result["changes"]
    ]
    lines += titled_list(
        "Changes of equipment, which can look like changes in the sound", changes, most
    )
    faults = [
        f"{f['site']} {f['first_day']} to {f['last_day']}: channel {f['channel']} {f['fault']}"
        for f in result.get("health", [])
    ]
    lines += titled_list("Microphone faults", faults, most)
    doubts = [
        f"{d['site']} {d['first_day']} to {d['last_day']}: {DOUBT_NAMES[d['doubt']]}"
        for d in result.get("doubts", [])
    ]
    lines += titled_list("Days in doubt, which keep their clusters", doubts, most)
    silent = [
        f"{s['site']}: last usable audio {s['last_day'] or 'never'}"
        for s in result.get("silent_sites", [])
    ]
    if result.get("sources"):  # Of imported campaigns, most have simply ended.
        lines += titled_list("No usable audio in the study's last two days", silent, 5)
    return lines + titled_list(
        "In the sites file, with no recordings", result["sites_without_recordings"], 5
    )


def titled_list(title: str, entries: list[str], most: int | None) -> list[str]:
    shown = [f"  {entry}" for entry in entries[:most]]
    if len(shown) < len(entries):
        shown.append(f"  ... and {len(entries) - len(shown):,} more (--json has them all)")
    return ["", f"{title} ({len(entries):,}):", *shown] if entries else []


def _advice(result: Status | ScanResult) -> list[str]:
    return titled_list("Worth a look", result["advice"], _MOST_LISTED)


def _next_steps(result: RunResult) -> list[str]:
    study, steps = quoted(result["study"]), []
    if not result["indices"]:
        return ["", "Next:", f"  ecoscape events species {study}"]
    if "report" in result:
        steps.append(f"open {result['report']} in a browser")
    elif result["model"]:
        steps.append(f"ecoscape report {study}")
    else:
        steps.append(f"ecoscape cluster {study}")
    if result["model"] and result["sources"]:
        steps.append(f"ecoscape explore {study}    (listen, and name the clusters)")
    if any(site["latitude"] is None for site in result["sites"]):
        steps.append("give positions in the study's sites.csv, for sunrise and local time")
    return ["", "Next:", *(f"  {step}" for step in steps)]
