"""Sources of uncertainty, such as a vague expert or two who disagree: one for each option."""

import pandas as pd

from ambiguity_fit.errors import InputError, listed
from ambiguity_fit.lottery.columns import SIDES, is_masked, label
from ambiguity_fit.tables.cells import NO_LABEL, column_text, is_blank, name_key
from ambiguity_fit.tables.labels import natural_order
from ambiguity_fit.tables.rows import Rows
from ambiguity_fit.tables.schema import FILL_IN


def join_sources(rows: Rows) -> Rows:
    """Check the two columns. Without `ref_source`, `source` is a column like any other."""
    if "ref_source" not in rows:
        return rows
    header = next((name for name in rows.columns if name_key(name) == "source"), None)
    if header is None:
        raise InputError(
            f"{rows.file} has ref_source, so it needs the lottery's source too, in a column "
            "'source'. Name yours with --column source=YOURS, or give --set source=VALUE."
        )
    rows = rows.without(header).assign(source=rows[header])
    for side in SIDES:
        blank = is_blank(column_text(rows[f"{side}source"]), NO_LABEL)
        problem = f"Only an option whose chance is known may leave it blank. {FILL_IN}"
        rows.refuse(blank & is_masked(rows.frame, side), f"{side}source", problem)
    return rows


def rivals(
    fitted: pd.DataFrame, table: pd.DataFrame, stimuli: pd.DataFrame
) -> dict[str, pd.Series]:
    """Return the two sources of each choice that sets them against each other at the same odds."""
    if not {"source", "ref_source"} <= {*table} & {*fitted}:
        return {}
    text = table[["source", "ref_source"]].apply(column_text)
    meets = (stimuli["low"] == stimuli["ref_low"]) & (stimuli["high"] == stimuli["ref_high"])
    meets &= (text["source"] != text["ref_source"]) & ~text.apply(is_blank, args=[NO_LABEL]).any(
        axis=1
    )
    if not meets.any():
        return {}
    kind = pd.CategoricalDtype(["", *natural_order(set(text[meets].to_numpy().ravel()))])
    return {f"{side}rival": text[f"{side}source"].where(meets, "").astype(kind) for side in SIDES}


def sources(table: pd.DataFrame) -> pd.DataFrame:
    """Return each option's source, or a blank if no masked option has that one."""
    table = table.assign(**table.filter(["source", "ref_source"]).apply(column_text))
    text = pd.DataFrame({f"{side}source": label(table, f"{side}source") for side in SIDES})
    masked = pd.DataFrame({f"{side}source": is_masked(table, side) for side in SIDES})
    for name in text:
        if (blank := masked[name] & is_blank(text[name], NO_LABEL)).any():
            raise InputError(
                f"Rows {listed(table.index[blank] + 1)} have a mask but no {name}. Fill it in."
            )
    return text.where(text.isin(set(text.to_numpy()[masked.to_numpy()])), "")
