"""A finished table, written as Markdown, LaTeX or HTML. Text stays text in each."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass

_LONGEST_FLOAT = 32  # rows; a longer LaTeX table may run over several pages
_WRAP_ABOVE = 30  # characters
_LATEX = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ these would be read as its arguments
    **{"\\": r"\textbackslash{}", "~": r"$\sim$", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"},
    **{"\N{MINUS SIGN}": "$-$", "\N{DAGGER}": r"\dag{}", "\N{EN DASH}": "--"},
}


@dataclass(frozen=True)
class PaperTable:
    """Cells that are ready to print. `words` are set flush left, and then `numbers` flush right."""

    title: str
    words: dict[str, list[str]]
    numbers: dict[str, list[str]]
    note: str

    @property
    def rows(self) -> list[list[str]]:
        """The header, and then each row."""
        columns = ([name, *cells] for name, cells in (self.words | self.numbers).items())
        return [list(row) for row in zip(*columns, strict=True)]


def as_markdown(table: PaperTable) -> str:
    words = len(table.words)
    rows = [[*map(_markdown_text, row[:words]), *row[words:]] for row in table.rows]
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width if k < words else "-" * (width - 1) + ":" for k, width in enumerate(widths)]
    pads = [str.ljust] * words + [str.rjust] * len(table.numbers)
    lines = [
        "| " + " | ".join(pad(x, n) for pad, x, n in zip(pads, row, widths, strict=True)) + " |"
        for row in [rows[0], rule, *rows[1:]]
    ]
    title, note = _markdown_text(table.title), _markdown_text(table.note)
    return "\n".join([f"**{title}**", "", *lines, "", f"*Note.* {note}", ""])


def as_latex(table: PaperTable) -> str:
    words, rows = len(table.words), table.rows
    longest = [max(map(len, column)) for column in zip(*rows, strict=True)]
    # Long columns share the room that the others leave in a line of about 75 characters.
    wrapped = [size for size in longest[:words] if size > _WRAP_ABOVE]
    room = max(0.97 - (sum(longest) - sum(wrapped) + 3 * len(longest)) / 75, 0.3)
    layout = "".join(
        rf">{{\raggedright\arraybackslash}}p{{{room / len(wrapped):.2f}\linewidth}}"
        if size > _WRAP_ABOVE
        else "l"
        for size in longest[:words]
    ) + "r" * len(table.numbers)
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    caption, head = rf"\caption{{{latex_text(table.title)}}}", [r"\toprule", header, r"\midrule"]
    note = (
        rf"\par\smallskip{{\footnotesize\raggedright\emph{{Note.}} {latex_text(table.note)}\par}}"
    )
    is_long = len(body) > _LONGEST_FLOAT
    packages = "booktabs" + (",array" if wrapped else "") + (",longtable" if is_long else "")
    opening = [
        r"\begin{table}",
        r"\centering\small",
        caption,
        rf"\begin{{tabular}}{{{layout}}}",
        *head,
    ]
    closing = [r"\end{tabular}", note, r"\end{table}"]
    if is_long:
        opening = [r"{\small", rf"\begin{{longtable}}{{{layout}}}", caption + r" \\", *head]
        opening += [r"\endfirsthead", *head, r"\endhead"]
        closing = [r"\end{longtable}}", note]
    needs = rf"% In the preamble: \usepackage{{{packages}}}"
    return "\n".join([needs, *opening, *body, r"\bottomrule", *closing, ""])


def as_html(table: PaperTable) -> str:
    """Write a whole page. Each cell has its own style, as Word drops style sheets on pasting."""
    rule, rows, lines = "1px solid black", table.rows, []
    for position, row in enumerate(rows):
        tag, style = "td" if position else "th", "padding:2pt 6pt;vertical-align:top"
        style += f";border-top:{rule};font-weight:normal" if position == 0 else ""
        style += f";border-bottom:{rule}" if position in (0, len(rows) - 1) else ""
        sides = ["left"] * len(table.words) + ["right;white-space:nowrap"] * len(table.numbers)
        cells = (
            f'<{tag} style="{style};text-align:{side}">{html.escape(_one_line(cell))}</{tag}>'
            for cell, side in zip(row, sides, strict=True)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    title = html.escape(table.title)
    page = [
        '<!doctype html>\n<html lang="en">',
        f'<head><meta charset="utf-8"><title>{title}</title></head>',
        f"<body>\n<p><i>{title}</i></p>",
        '<table style="border-collapse:collapse">',
        f"<thead>{lines[0]}</thead>\n<tbody>",
        *lines[1:],
        "</tbody>\n</table>",
        f"<p><i>Note.</i> {html.escape(table.note)}</p>",
        "</body>\n</html>\n",
    ]
    # Character references survive a console or an editor that does not speak UTF-8.
    return "\n".join(page).encode("ascii", "xmlcharrefreplace").decode()


WRITERS: dict[str, Callable[[PaperTable], str]] = {
    "markdown": as_markdown,
    "latex": as_latex,
    "html": as_html,
}


def latex_text(text: str) -> str:
    apart = re.split("(?<=-)(?=-)", _one_line(text))  # LaTeX would join two hyphens into a dash
    return "{}".join("".join(_LATEX.get(sign, sign) for sign in part) for part in apart)


def _markdown_text(text: str) -> str:
    # Lone brackets, and an underscore inside a word, mark nothing. So they stay easy to read.
    escaped = re.sub(r"[\\`*|]|\](?=[(\[{])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text))
    # Not every dialect has a backslash for these. Those that are set off by spaces mark nothing.
    return re.sub(r"(?<! )[&<~^$@]|[&<~^$@](?! )", lambda sign: f"&#{ord(sign[0])};", escaped)


def _one_line(text: str) -> str:
    return " ".join(text.split())
