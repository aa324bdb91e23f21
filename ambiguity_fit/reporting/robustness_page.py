"""The specification curve, and the page of a robustness study."""

from matplotlib.figure import Figure

from ambiguity_fit.figures import GREY, ORANGE, Target, grid, height_for, intervals, plain
from ambiguity_fit.reporting.finding import Verdict
from ambiguity_fit.reporting.fit_plots import chosen_name
from ambiguity_fit.reporting.naming import capitalised
from ambiguity_fit.reporting.page import Page, Picture, Section, Table
from ambiguity_fit.studies.robustness_tables import Robustness

_MOST_PICTURES = 12
_KEY = (
    "Each variant's median and 95% interval, in order. The dashed line is the fit's own. A hollow "
    "point is not determined, or did not converge. On the right, a variant that lies below 0 "
    "predicts worse than the fit."
)


def plot_robustness(
    result: Robustness, parameter: str | None = None, *, ax: Target = None
) -> Figure:
    """Draw a specification curve: one estimate under each variant, beside its predictive score.

    Args:
        result: The result of `robustness`.
        parameter: A `quantity` of its estimates. By default the first, which is the premium.
        ax: Two Matplotlib Axes to draw on, in place of a new figure.
    """
    name = chosen_name("quantity", parameter, result.estimates["quantity"])
    rows = result.estimates[result.estimates["quantity"] == name]
    own = rows["median"].iloc[0]
    rows = rows.merge(result.table[["variant", "converged", "elpd_diff", "se_diff"]])
    rows = rows.assign(determined=rows["determined"] & rows["converged"]).sort_values("median")
    figure, (left, right) = grid(2, height_for(len(rows)) + 0.3, ax=ax, width=3.4)
    intervals(left, rows, [plain(variant, 28) for variant in rows["variant"]])
    left.axvline(own, color=ORANGE, linestyle="--", lw=1, zorder=0)
    left.set(xlabel=capitalised(plain(name, 90)).replace(" on ", "\non "), ylabel="Variant")
    gain, margin = rows["elpd_diff"], 2 * rows["se_diff"]
    scores = rows.assign(median=gain, lower=gain - margin, upper=gain + margin)
    intervals(right, scores.assign(determined=rows["converged"]), [""] * len(rows))
    right.set(xlabel="elpd_loo less the fit's, with 2 SE")
    for panel in (left, right):
        panel.axvline(0, color=GREY, linestyle=":")
        panel.locator_params("x", nbins=5)
    return figure


def robustness_page(result: Robustness) -> Page:
    names = result.estimates["quantity"].unique()[:_MOST_PICTURES]
    pictures = [
        Picture(plot_robustness(result, name), _KEY, "" if position else "robustness")
        for position, name in enumerate(names)
    ]
    tables = [Table(result.shown()), Table(result.estimates, "Every estimate")]
    text = "Each variant changes one thing. A variant that predicts worse deserves less weight."
    verdict = Verdict("good", "Every variant was fitted, and converged.", [])
    if not result.sound:
        verdict = Verdict("warn", "Some variants failed, or did not converge.", [])
    how = f"The seed was {result.seed}, with ambiguity-fit {result.results.settings['version']}."
    sections = [Section("The variants", [text, how], pictures=pictures, tables=tables)]
    return Page(
        f"Robustness to {len(result.table) - 1} variants", verdict, result.messages, sections
    )
