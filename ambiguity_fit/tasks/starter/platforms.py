"""What the programs that run experiments are known to write, whatever the experiment is."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.tables.cells import parse_numbers
from ambiguity_fit.tables.formats.records import RESULT
from ambiguity_fit.tables.formats.sheets import Sheet
from ambiguity_fit.tables.formats.ztree import SESSION
from ambiguity_fit.tables.rows import PLACE
from ambiguity_fit.tasks.starter.text import distinct, key, quoted

_SIDES = "If sides were swapped between trials, add `same_as` to the rule for the answer."


@dataclass(frozen=True)
class Platform:
    """One export. Only `extra_header_rows`, `subject` and `ignore` are sure, and put in force.

    Attributes:
        about: What a user should know of this export, as lines of a comment.
        subject: The column that the program fills with one id for each person.
        ignore: The program's columns that identify a person, or would pass for misnamed trials.
        own: A regular expression for the program's own columns, which are not the task's.
        answers: The columns in which the program logs what was pressed.
        wide: Patterns for headers that hold a round's number, by the name of what they hold.
        filters: Conditions to consider under [keep] and [drop].
    """

    about: list[str] = field(default_factory=list)
    extra_header_rows: int = 0
    subject: str = ""
    ignore: list[str] = field(default_factory=list)
    own: str = "(?!)"
    answers: list[str] = field(default_factory=list)
    wide: dict[str, str] = field(default_factory=dict)
    filters: dict[str, list[str]] = field(default_factory=dict)


def platform_of(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform:
    return next(filter(None, (test(frame, sheets) for test in _PLATFORMS)), Platform())


def _fitting(pattern: str, frame: pd.DataFrame) -> list[str]:
    return [header for header in frame if re.fullmatch(pattern, header, re.IGNORECASE)]


def _qualtrics(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    """Text exports have the questions and their ImportIds under the header, workbooks the first."""
    top = sheets[0].rows.frame[sheets[0].rows.columns].head(2)
    # The older export names its own columns only in the second row.
    is_old = "V1" in top and top["V1"].iloc[0] == "ResponseID"
    is_extra = top.map(re.compile(r"\{.ImportId.*|Response ?ID|Start ?Date").fullmatch).any(axis=1)
    if is_new := {"ResponseId", "RecordedDate"} <= set(frame):  # in any language
        is_extra |= top["RecordedDate"].str.fullmatch(r"\D+") & ~top["ResponseId"].str.match("R_")
    extra = max((n for n, found in enumerate(is_extra, 1) if found), default=0)
    if not (extra or is_new):
        return None
    ids = ["V1"] if is_old else _fitting("ResponseId", frame)
    personal = r"IPAddress|Recipient\w+|Location(Latitude|Longitude)|ExternalReference"
    status = [
        'Status = ["Survey Preview", "Survey Test", "Spam", 1, 2, 8]  # previews, tests and spam'
    ]
    return Platform(
        ["This is a Qualtrics export. Its codes need not follow the order of choices on screen."],
        extra,
        "".join(ids[:1]),
        _fitting(personal + ("|V[3-6]" if is_old else ""), frame),
        r"(Start|End|Recorded)Date|Status|Progress|Finished|Duration.*|ResponseId|UserLanguage"
        r"|DistributionChannel|.*_DO(_.*)?"
        r"|.*[_ ](First.?Click|Last.?Click|Page.?Submit|Click.?Count)"
        + ("|V[1-9]|V10|LocationAccuracy" if is_old else ""),
        filters={
            "drop": (status if "Status" in frame else [])
            + (["Finished = 0  # those who did not reach the end"] if "Finished" in frame else [])
        },
    )


def _otree(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    """One app's file has a row for each round. The wide one has headers like app.1.player.x."""
    if "participant.code" not in frame:
        return None
    own = (
        r"(participant|session)\..*|(.*\.)?(player\.(id_in_group|role|payoff)"
        r"|group\.id_in_subsession|subsession\.round_number)"
    )
    apps = defaultdict(list)
    for header in frame:
        if (part := re.fullmatch(r"(\w+)\.2\.(\w+)\.(\w+)", header)) and not re.fullmatch(
            own, header
        ):
            apps[part[1]].append(part)
    fields = max(apps.values(), key=len, default=[])
    about = ["This is an oTree export."]
    if len(apps) > 1:
        about.append(f"These apps have several rounds: {listed(apps)}. Below is {fields[0][1]}.")
    numbered = (header for header in _fitting(own, frame) if re.match(r"\w+\.\d+\.", header))
    of_rounds = [f"*.{header.split('.', 2)[2]}" for header in numbered]
    unvisited = ['"participant.visited" = 0  # places in the session that nobody took']
    return Platform(
        about,
        subject="participant.code",
        ignore=_fitting(r"participant\.mturk_\w+", frame) + list(dict.fromkeys(of_rounds)),
        own=own,
        wide={part[3]: f"{part[1]}.{{round}}.{part[2]}.{part[3]}" for part in fields},
        filters={"drop": unvisited if "participant.visited" in frame else []},
    )


def _psychopy(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    loops = _fitting(r".+\.this(Trial)?N", frame)
    if not loops and "psychopyVersion" not in frame:
        return None
    # Whoever started the run typed the id, and may have left it blank or as it was.
    ids = frame.get("participant", pd.Series("", frame.index))
    runs = ids[ids != ""].groupby(frame[PLACE], sort=False).first()
    rows = {name.rsplit(".", 1)[0]: (name, int((frame[name] != "").sum())) for name in loops}
    return Platform(
        [
            "This is PsychoPy's output. It logs the key or button, and not what that stood for.",
            _SIDES,
        ],
        subject="participant" if len(runs) and runs.is_unique else "",
        own=r"(.*\.)?(this(Rep|Trial)?N|thisIndex|thisRow\.t|ran|order)|.*\.(started|stopped|rt|corr"
        r"|duration|time|x|y|\w+Button)|date|exp(Name|Start|Version)|psychopyVersion|frameRate|OS|notes",
        answers=_fitting(r".+\.(keys|response|clicked_name)", frame),
        filters={
            "drop": [
                f'{key(name)} = ""  # keeps only the {count:,} rows of the loop {quoted(loop)}'
                for loop, (name, count) in rows.items()
            ]
        },
    )


def _jspsych(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    if "trial_type" not in frame or not ({"trial_index", "time_elapsed", RESULT} & set(frame)):
        return None
    kinds = [name for name in ("trial_type", "task") if name in frame]
    return Platform(
        [
            "This is jsPsych's output, with a row for every screen. Its `response` is the key, or",
            "the button counted from 0, and not what that stood for.",
            _SIDES,
        ],
        own="trial_index|time_elapsed|internal_node_id|plugin_version|stimulus|view_history",
        answers=_fitting("response|button_pressed|key_press", frame),
        filters={
            "keep": [
                f"{name} = ?  # one of {listed(map(quoted, distinct(frame[name])))}"
                for name in kinds
            ]
        },
    )


def _ztree(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    if SESSION not in frame:
        return None
    kept = []
    if (parse_numbers(frame.get("Period", pd.Series(["1"])), ".") < 1).any():
        kept.append("Period = { above = 0 }  # leaves out practice periods")
    if len(treatments := distinct(frame["ztree.treatment"])) > 1:
        kept.append(f'"ztree.treatment" = ?  # one of {listed(treatments)}')
    return Platform(
        ["This is z-Tree's output. An entry that was never made may be logged as 0."],
        own=r"ztree\..*|Group|(Total)?Profit|Participate|Time\w+",
        filters={"keep": kept},
    )


def _bids(frame: pd.DataFrame, sheets: list[Sheet]) -> Platform | None:
    if not re.fullmatch(r"sub-.*_(beh|events)\.tsv", sheets[0].path.name if sheets[0].path else ""):
        return None
    about = ["These are BIDS files, whose names give the subject, session, task and run."]
    kinds = []
    if "trial_type" in frame:
        about.append(
            "If a trial has a row for each of its events, keep only the one with the answer."
        )
        kinds = [f"trial_type = ?  # one of {listed(map(quoted, distinct(frame['trial_type'])))}"]
    own = "onset|duration|response_time|stim_file|HED"
    return Platform(about, own=own, filters={"keep": kinds})


_PLATFORMS: list[Callable[[pd.DataFrame, list[Sheet]], Platform | None]] = [
    _qualtrics,
    _otree,
    _ztree,
    _bids,
    _psychopy,
    _jspsych,
]
