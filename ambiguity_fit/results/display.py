"""How results show themselves: as text on a terminal, and as HTML in a notebook."""

import html
import textwrap
from collections.abc import Sequence
from typing import ClassVar

import pandas as pd


class Shown:
    """A result that shows itself as a `table` with `messages`."""

    table: pd.DataFrame
    messages: list[str]
    title: ClassVar[str]
    number: ClassVar[str] = "{:.3g}"

    def shown(self) -> pd.DataFrame:
        """Return the part of the table that suits a screen."""
        return self.table

    def __repr__(self) -> str:
        return as_text(self.shown(), self.messages, self.number)

    def _repr_html_(self) -> str:
        return as_html(self.title, [self.shown()], self.messages, self.number)


def bulleted(messages: Sequence[str]) -> str:
    return "\n".join(
        textwrap.fill(
            message, 100, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        for message in messages
    )


def as_text(table: pd.DataFrame, messages: Sequence[str] = (), number: str = "{:.3g}") -> str:
    shown = table.to_string(index=False, float_format=number.format, na_rep="")
    return "\n\n".join(filter(None, [shown if len(table) else "", bulleted(messages)]))


def as_html(
    title: str, tables: Sequence[pd.DataFrame], messages: Sequence[str], number: str = "{:.3g}"
) -> str:
    """Return HTML for a notebook. Text is escaped, and marked so that MathJax leaves it alone."""
    items = "".join(f"<li>{html.escape(message)}</li>" for message in messages)
    shown = (
        table.to_html(index=False, float_format=number.format, na_rep="")
        for table in tables
        if len(table)
    )
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{html.escape(title)}</strong></p>'
        f"<ul>{items}</ul>{''.join(shown)}</div>"
    )
