"""Rewords a refusal for a trial list, which is read with no options and no layout."""

import re

_IN_THE_FILE = {
    r"(?:add|use|give(?: one value with)?) --set (\w+)=VALUE": r"add a column \1",
    r"(?:add|use) --set (\w+)=([\d.]*\d)": r"add a column \1 that holds \2",
    r"Name (yours|it) with --column (\w+)=YOURS": r"Call \1 \2",
    r"add --column \"?(\w+)=[^.]*": r"rename it \1",
    r"add --ignore ('[^']*'|\w+)": r"delete or rename the column \1",
    r"(?<=\. )--ignore": "Delete",
    r"--ignore": "delete",
    r", or give the column a `default` in a layout": "",
    r", in a layout with .*?\}": "",
    r" with (\[drop\]|`divide_by`) in a layout": "",
    r"list it under `missing` in a layout": "leave it blank",
    r", as in --outcomes [^.]*\. A design file gives it": "",
    r"Choose one with --sheet[^.]*": "Save the trials in a file of their own",
    r"(?<=\.) [^.]*(--[a-z]|in a layout)[^.]*\.": "",
}


def for_a_trial_list(refusal: str) -> str:
    for option, change in _IN_THE_FILE.items():
        refusal = re.sub(option, change, refusal)
    return refusal
