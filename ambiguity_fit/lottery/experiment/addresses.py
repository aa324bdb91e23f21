"""The addresses to which a study sends results and people. A wrong one is found too late."""

import re
from urllib.parse import unquote

from ambiguity_fit.errors import InputError

DATAPIPE = "https://pipe.jspsych.org/api/data/"
# Labs try these. They redirect, need a login or a format of their own, or only serve pages.
_CANNOT_RECEIVE = re.compile(
    r"(^|\.)((script|docs|drive)\.google\.com|dropbox\.com|sharepoint\.com|1drv\.ms|osf\.io"
    r"|github\.(com|io)|pavlovia\.org|qualtrics\.com|gorilla\.sc|prolific\.com?)$"
)
_PLACEHOLDER = re.compile(r"\{+[^{}]*\}*|\}|<[^<>]*>|\[file\w*\]", re.IGNORECASE)


def checked_addresses(data: dict[str, str]) -> dict[str, str]:
    """Return the settings under [data], with DataPipe's address in full."""
    save = data["save"]
    found = re.match(r"https?://(?:[^/@]*@)?([^/:?#]*)", save)
    host = found[1].lower() if found else ""
    if save == "datapipe" or host == "pipe.jspsych.org":
        if not data["datapipe_id"]:
            raise InputError(
                "DataPipe needs the experiment ID that its dashboard shows. Under [data], write "
                'save = "datapipe" and datapipe_id = "YOUR_ID".'
            )
        save = DATAPIPE
    elif data["datapipe_id"] and not host:
        raise InputError(f'data.datapipe_id is set, but data.save is "{save}" and not "datapipe".')
    if _CANNOT_RECEIVE.search(host):
        raise InputError(
            f"{host} cannot receive the study's files. For data.save, use "
            '"datapipe", "jatos" or a server of your own.'
        )
    if odd := [word for word in _PLACEHOLDER.findall(save) if word != "{file}"] or [
        *_PLACEHOLDER.findall(unquote(save.replace("{file}", "")))
    ]:
        raise InputError(
            f"data.save has {odd[0]}, which is never filled in, so everybody's file would get one "
            "name. Write {file} for the file's name."
        )
    if odd := _PLACEHOLDER.findall(data["completion_url"]):
        raise InputError(f"data.completion_url has {odd[0]}, which is never filled in.")
    return data | {"save": save}
