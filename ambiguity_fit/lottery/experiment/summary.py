"""What the researcher is told about a study that has been written."""

from pathlib import Path
from typing import Any

import pandas as pd

from ambiguity_fit.errors import listed
from ambiguity_fit.lottery.columns import COLUMNS
from ambiguity_fit.lottery.experiment.addresses import DATAPIPE
from ambiguity_fit.lottery.experiment.amounts import payable
from ambiguity_fit.lottery.experiment.settings import DEFAULTS, still_english

_PLACES = {
    "download": "the participant's downloads, so set data.save for an online study",
    "jatos": "JATOS",
    DATAPIPE: "DataPipe",
}


def study_in_words(study: dict[str, Any], design: pd.DataFrame, page: Path, source: Path) -> str:
    """`source` is the file of settings that the same command would read again."""
    settings = study["settings"]
    payment, data = settings["payment"], settings["data"]
    picked = f", picked for each person from {len(design):,} candidates" if study["table"] else ""
    lines = [f"Wrote a study of {study['length']:,} trials{picked}. Open {page}."]
    if payment["enabled"]:
        amounts = payable(design, settings["default_prize"])
        bonuses = (study["endowment"] + amounts) * payment["rate"]
        low, high = (
            (payment["money"] or settings["money"]).replace("{amount}", f"{bonus:,.2f}")
            for bonus in (bonuses.min(), bonuses.max())
        )
        lines.append(f"It promises a bonus for one trial, of {low} to {high}.")
    lines.append(f"Results go to {_PLACES.get(data['save'], data['save'])}.")
    if not (data["save"] in _PLACES or data["datapipe_id"] or "{file}" in data["save"]):
        lines.append("That has no {file}, so your server must give each upload a name of its own.")
    lines += _departures(study, design)
    shown = {colour["name"] for colour in _colours(study)}
    if english := still_english(settings, shown):
        lines.append(
            f"Still in English: {listed(english, len(english))}. Their texts are in {DEFAULTS}."
        )
    lines.append(f"To change a setting or a text, edit {source} and run this again.")
    return "\n".join(lines)


def _departures(study: dict[str, Any], design: pd.DataFrame) -> list[str]:
    """Say where participants see something other than the design has."""
    known = set(map(str.casefold, study["settings"]["colours"]))
    lines = [
        f"The colour {colour['label']!r} is shown as {colour['name']}."
        for colour in _colours(study)
        if colour["label"].casefold() not in known
    ]
    asked = design.reindex(columns=["rounding"])["rounding"]
    lines += [
        f"A slider cannot reach its end in steps of {step:g}, so it has steps of {row['_step']:g}."
        for step, row in zip(asked, study["trials"], strict=True)
        if row["_step"] and row["_step"] < 0.99 * step
    ]
    used = {*COLUMNS, "response", "block", *(["source"] if "ref_source" in design else [])}
    used -= {"event", "ref_event"}
    if unseen := [name for name in design if name not in used]:
        lines.append(f"Saved with the answers, but never shown to participants: {listed(unseen)}.")
    if "ref_source" in design:
        lines.append("The text `sources` names your sources. Edit it to say what each of them is.")
    return list(dict.fromkeys(lines))


def _colours(study: dict[str, Any]) -> list[dict[str, str]]:
    pairs = (pair for urn in study["urns"] for pair in (urn["colours"], *urn["otherColours"]))
    return [colour for pair in pairs for colour in pair]
