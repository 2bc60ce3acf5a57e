"""Why a file is skipped, left waiting or repaired. Codes are stored, and worded when printed."""

from enum import StrEnum
from typing import NamedTuple

RECOPY = "copy it from the card again, if you can"
_BETWEEN_VALUES = "\t"


class SkipReason(StrEnum):
    # The file itself cannot be used.
    EMPTY = "empty"
    HEADER_ONLY = "header_only"
    ZEROED_HEADER = "zeroed_header"
    DAMAGED_HEADER = "damaged_header"
    NOT_AUDIO = "not_audio"
    UNSUPPORTED_FORMAT = "unsupported_format"
    UNSUPPORTED_ENCODING = "unsupported_encoding"
    NEEDS_EXTRA = "needs_extra"
    RATE_LIMIT = "rate_limit"
    CHANNEL_LIMIT = "channel_limit"
    LENGTH_LIMIT = "length_limit"
    # It has no place in the study.
    NO_SITE = "no_site"
    NO_TIME = "no_time"
    COUNTER = "counter"
    CLOCK_UNSET = "clock_unset"
    IN_FUTURE = "in_future"
    SUMMER_TIME_GAP = "summer_time_gap"
    DROPPED = "dropped"
    COPY = "copy"
    # It is waiting, and the next run tries it again.
    UNREADABLE = "unreadable"
    ARRIVING = "arriving"
    CRASHED = "crashed"
    OFFLINE = "offline"
    NOT_MEASURED = "not_measured"
    SPOILT = "spoilt"
    FAILED_COPY = "failed_copy"


class Repair(StrEnum):
    WRONG_LENGTH = "wrong_length"
    NO_LENGTH = "no_length"
    DOUBLED_LENGTH = "doubled_length"
    FRAMES_COUNTED = "frames_counted"
    LEADING_BYTES = "leading_bytes"
    TIME_EXPANDED = "time_expanded"


class Disagreement(StrEnum):
    """How a header and a name that give different times were decided between."""

    HEADER_USED = "header_used"
    PATTERN_USED = "pattern_used"
    HEADER_UNSET = "header_unset"
    HEADER_SHARED = "header_shared"
    SAVED_LATER = "saved_later"
    FIRMWARE_FAULT = "firmware_fault"


_SENTENCES: dict[str, str] = {
    SkipReason.EMPTY: f"it is empty (0 bytes); {RECOPY}",
    SkipReason.HEADER_ONLY: (
        f"it has a header but no audio, as when a recorder loses power; {RECOPY}"
    ),
    SkipReason.ZEROED_HEADER: f"its header is zeroed, so its format and rate are unknown; {RECOPY}",
    SkipReason.DAMAGED_HEADER: "its header is damaged ({}); " + RECOPY,
    SkipReason.NOT_AUDIO: f"it is not audio in any supported format; {RECOPY}",
    SkipReason.UNSUPPORTED_FORMAT: (
        "the {} format is not supported; convert it to WAV or FLAC with {}"
    ),
    SkipReason.UNSUPPORTED_ENCODING: (
        "its header is damaged or its encoding is not supported ({}); "
        "if another program plays it, save it as WAV"
    ),
    SkipReason.NEEDS_EXTRA: (
        'the {} format needs an extra package; run `pip install "ecoscape[m4a]"`, then run again'
    ),
    SkipReason.RATE_LIMIT: (
        "its sample rate of {} Hz is beyond the limits of {} to {} Hz; "
        "if the rate is true, resample the file"
    ),
    SkipReason.CHANNEL_LIMIT: (
        "its {} channels are beyond the limit of {} at {} Hz; "
        "save the channel that you want as a file of its own"
    ),
    SkipReason.LENGTH_LIMIT: "its length of {} days is beyond the limit of {}; split the file",
    SkipReason.NO_SITE: "its path does not match the pattern; mend --pattern",
    SkipReason.NO_TIME: (
        "no start time in its header or name, or one that does not tell day from month; "
        "give --pattern, or put the time in its name"
    ),
    SkipReason.COUNTER: (
        "the number after the date in its name looks like a file counter, and no header gives a "
        "time; rename it with its true time or, if the number is hours and minutes, give a "
        'pattern such as --pattern "*%Y%m%d_%H%M*"'
    ),
    SkipReason.CLOCK_UNSET: (
        "the recorder's clock was not set; give the true time with `ecoscape correct`"
    ),
    SkipReason.IN_FUTURE: "its start is in the future; give the true time with `ecoscape correct`",
    SkipReason.SUMMER_TIME_GAP: (
        "its start is in the hour that the clock repeated or skipped for summer time; "
        "put the UTC offset in its name"
    ),
    SkipReason.DROPPED: "dropped from the study",
    SkipReason.COPY: "a copy of another file, counted once",
    SkipReason.UNREADABLE: "{}",
    SkipReason.ARRIVING: (
        "changed in the last few minutes; left for the next run (`ecoscape run` takes it at once)"
    ),
    SkipReason.CRASHED: "reading it crashed its worker; it is tried again on the next run",
    SkipReason.OFFLINE: "it is needed, and is not there; bring it back and run again",
    SkipReason.NOT_MEASURED: "not measured yet, because a run did not finish; run it again",
    SkipReason.SPOILT: "its earlier minutes are kept, but now: {}",
    SkipReason.FAILED_COPY: (
        "it now holds less audio than when it was measured, as after a failed copy, so its earlier "
        "minutes are kept; copy it again, or take it as it is with --recompute"
    ),
    Repair.WRONG_LENGTH: "its header gives a length of {}; the {} that the file holds is read",
    Repair.NO_LENGTH: "its header gives no length; the {} that the file holds is read",
    Repair.DOUBLED_LENGTH: (
        "its header gives twice its length, a known quirk of Frontier Labs firmware; "
        "the whole {} is read and nothing is lost"
    ),
    Repair.FRAMES_COUNTED: "it has a variable bit rate and no length; its frames were counted",
    Repair.LEADING_BYTES: "the {} bytes before its first frame are not audio",
    Repair.TIME_EXPANDED: "it was saved {} times slower than life; it is read at its true {} Hz",
    Disagreement.HEADER_USED: "the header is used",
    Disagreement.PATTERN_USED: "the name is used, as the pattern asks",
    Disagreement.HEADER_UNSET: "the name is used, because the recorder's clock was not set",
    Disagreement.HEADER_SHARED: "the name is used, because several pieces share this header",
    Disagreement.SAVED_LATER: "the name is used, because the header only says when it was saved",
    Disagreement.FIRMWARE_FAULT: (
        "the name is used, as UTC, because AudioMoth firmware 1.2.2 wrote wrong headers in zones "
        "that are not whole hours"
    ),
}


class Reason(NamedTuple):
    """A code, and the values that its sentence needs. `str` gives the sentence."""

    code: str
    detail: str = ""

    def __str__(self) -> str:
        sentence = _SENTENCES[self.code]
        return sentence.format(*self.detail.split(_BETWEEN_VALUES, sentence.count("{}") - 1))


def reason(code: SkipReason | Repair, *values: object) -> Reason:
    return Reason(code.value, _BETWEEN_VALUES.join(map(str, values)))


def worded(code: str, detail: str = "") -> str:
    """The sentence for a stored code; "" for no code."""
    return str(Reason(code, detail)) if code else ""
